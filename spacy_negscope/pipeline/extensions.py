"""The `._` attributes. Each is a getter over the span groups, and stores nothing."""

from collections.abc import Collection
from weakref import WeakKeyDictionary

from spacy.tokens import Doc, Span, Token

from ..annotation import Scope, make_scope, read_marks, token_grid
from ..assertion import Index
from ..errors import NegscopeError
from ..records import CUE, HEDGE, LAYERS, NEGATION, REACH, SCOPE, Grid, Mark

# Indexes hold numbers and span groups, neither of which keeps its Doc alive.
_INDEXES: WeakKeyDictionary[Doc, tuple[list, list, Index]] = WeakKeyDictionary()


def _fits(grid: Grid, part: Doc | Span | Token) -> bool:
    """Whether these tokens are where they were. A merge and a split may leave their count alone."""
    if isinstance(part, Token):
        return (grid.starts[part.i], grid.ends[part.i]) == (part.idx, part.idx + len(part))
    if isinstance(part, Span):
        edges = part.start_char, part.end_char
        return not len(part) or (grid.starts[part.start], grid.ends[part.end - 1]) == edges
    return grid.starts == token_grid(part).starts


def _index(part: Doc | Span | Token, *needs: Collection[str]) -> Index:
    """The index of the part's Doc, rebuilt when its groups or tokens have changed.

    Of each collection in `needs`, the Doc must have at least one group.
    """
    doc = part.doc
    present = doc.spans.data
    for layers in needs:
        if present.keys().isdisjoint(layers):
            raise NegscopeError(
                f"This Doc has no span group {' or '.join(map(repr, layers))}. Add the component "
                "with nlp.add_pipe('negation_scope') and run it on the Doc (again, after "
                "Span.as_doc), or store gold with spacy_negscope.set_scopes (for assertions: both "
                "kinds, reach=True)."
            )
    groups = [present[layer] for layer in LAYERS if layer in present]
    state = [len(doc), *map(id, groups), *map(len, groups)]
    cached = _INDEXES.get(doc)
    if cached is None or cached[0] != state or not _fits(cached[2].grid, part):
        cached = _INDEXES[doc] = state, groups, Index(read_marks(doc), token_grid(doc))
    return cached[2]


def scopes(doc: Doc) -> tuple[Scope, ...]:
    index = _index(doc, CUE.values())
    return tuple(make_scope(doc, index.grid, mark) for mark in index.marks)


def _cue_of(token: Token) -> Mark | None:
    marks = _index(token, CUE.values()).cue.get(token.i, ())
    return min(marks, key=lambda mark: mark.kind != NEGATION, default=None)


def cue_type(token: Token) -> str | None:
    mark = _cue_of(token)
    return mark.type if mark else None


def cue_form(token: Token) -> str | None:
    if not (mark := _cue_of(token)):
        return None
    start, end = mark.cue[0]
    if len(mark.cue) > 1:
        return "multiword"
    first, last = _index(token, CUE.values()).grid.bounds(start, end)
    span = token.doc[first:last]
    text, start, end = span.text, start - span.start_char, end - span.start_char
    if len(text[start:end].split()) > 1:
        return "multiword"
    return "affix" if any(map(str.isalpha, text[:start] + text[end:])) else "word"


def _in_scope(token: Token, kind: str) -> bool:
    marks = _index(token, [SCOPE[kind]]).scope.get(token.i, ())
    return any(mark.kind == kind for mark in marks)


def in_neg_scope(token: Token) -> bool:
    return _in_scope(token, NEGATION)


def in_hedge_scope(token: Token) -> bool:
    return _in_scope(token, HEDGE)


def _judge(span: Span) -> tuple[str, list[Mark]]:
    doc = span.doc
    # Without both groups, "affirmed" would be a guess.
    return _index(span, [REACH[HEDGE]], [REACH[NEGATION]]).assertion(
        range(span.start, span.end), lambda i: not (doc[i].is_punct or doc[i].is_space)
    )


def assertion(span: Span) -> str:
    return _judge(span)[0]


def assertion_cues(span: Span) -> tuple[Span, ...]:
    grid = _index(span, REACH.values()).grid
    return tuple(cue for mark in _judge(span)[1] for cue in make_scope(span.doc, grid, mark).cue)


def register() -> None:
    Doc.set_extension("scopes", getter=scopes, force=True)
    for getter in (cue_type, cue_form, in_neg_scope, in_hedge_scope):
        Token.set_extension(getter.__name__, getter=getter, force=True)
    Span.set_extension("assertion", getter=assertion, force=True)
    Span.set_extension("assertion_cues", getter=assertion_cues, force=True)
