"""The `._` attributes. Each is a getter over the span groups, and stores nothing."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from typing import Any
from weakref import WeakKeyDictionary

from spacy.tokens import Doc, Span, Token

from ..core.assertion import Index, assertion_of, context_of
from ..core.errors import NegscopeError
from ..core.kinds import (
    ASSERTION,
    ASSERTION_KINDS,
    CONTEXT,
    CONTEXT_KINDS,
    CUE,
    HEDGE,
    NEGATION,
    REACH,
    SCOPE,
    layers_of,
    ordered_layers,
)
from ..core.ranges import Grid
from ..core.records import Mark
from ..lang import profile_of
from ..runtime.confidence import from_byte
from .scope import Scope, make_scope
from .storage import read_confidence, read_marks, token_grid, unread_stretches

_RUN_IT = (
    "Add the component with nlp.add_pipe('negation_scope') and run it on the Doc (again, after "
    "Span.as_doc), or store gold with spacy_negscope.set_scopes (for assertions: both kinds, "
    "reach=True)."
)
_NO_CONTEXTS = (
    "This Doc has no contexts. Add the component with "
    "nlp.add_pipe('negation_scope', config={'context': True}), and run it on the Doc."
)


@dataclass
class _Cached:
    """It holds numbers and span groups, neither of which keeps its Doc alive."""

    layers: list[str]
    groups: list[Any]
    sizes: list[int]
    index: Index
    unread: Grid

    def is_fresh(self, part: Doc | Span | Token) -> bool:
        doc, grid = part.doc, self.index.grid
        present = doc.spans.data
        for layer, group, size in zip(self.layers, self.groups, self.sizes, strict=True):
            if present.get(layer) is not group or (group is not None and len(group) != size):
                return False
        if len(doc) != len(grid):
            return False
        # A merge and a split may leave the count of tokens alone.
        if isinstance(part, Span):
            edges = part.start_char, part.end_char
            return not len(part) or (grid.starts[part.start], grid.ends[part.end - 1]) == edges
        if isinstance(part, Token):
            return (grid.starts[part.i], grid.ends[part.i]) == (part.idx, part.idx + len(part))
        return grid.starts == token_grid(part).starts


_CACHES: dict[str, WeakKeyDictionary[Doc, _Cached]] = {
    role: WeakKeyDictionary() for role in (ASSERTION, CONTEXT)
}


def _index(part: Doc | Span | Token, *needs: Collection[str], role: str = ASSERTION) -> Index:
    """The index of the part's Doc, rebuilt when its groups or tokens have changed.

    Of each collection in `needs`, the Doc must have at least one group.
    """
    doc = part.doc
    present = doc.spans.data
    for layers in needs:
        if present.keys().isdisjoint(layers):
            names = " or ".join(map(repr, sorted(layers)))
            problem = f"This Doc has no span group {names}. {_RUN_IT}"
            raise NegscopeError(_NO_CONTEXTS if role == CONTEXT else problem)
    cached = _CACHES[role].get(doc)
    if cached is None or not cached.is_fresh(part):
        names_of_role, marks = ordered_layers([role]), read_marks(doc, [role])
        groups = [present.get(layer) for layer in names_of_role]
        sizes = [len(group or ()) for group in groups]
        index = Index(marks, token_grid(doc), profile_of(doc.lang_).head_ends)
        cached = _Cached(names_of_role, groups, sizes, index, unread_stretches(doc, marks))
        _CACHES[role][doc] = cached
    if cached.unread.starts and not isinstance(part, Doc):
        span = part if isinstance(part, Span) else doc[part.i : part.i + 1]
        if cached.unread.touched([(span.start_char, span.end_char)]):
            raise NegscopeError(
                f"{span.text[:40]!r} comes from a Doc on which negation_scope did not run. "
                "Run the component on the joined Doc. If it did run, a DocBin dropped the proof: "
                "save with store_user_data=True."
            )
    return cached.index


def _cue_index(part: Doc | Token) -> Index:
    return _index(part, layers_of(ASSERTION_KINDS, CUE))


def scopes(doc: Doc) -> tuple[Scope, ...]:
    index = _cue_index(doc)
    return tuple(make_scope(doc, index.grid, mark) for mark in index.marks)


def _cue_of(token: Token) -> Mark | None:
    marks = _cue_index(token).cue.get(token.i, ())
    return min(marks, key=lambda mark: ASSERTION_KINDS.index(mark.kind), default=None)


def cue_type(token: Token) -> str | None:
    mark = _cue_of(token)
    return mark.type if mark else None


def cue_form(token: Token) -> str | None:
    if not (mark := _cue_of(token)):
        return None
    start, end = mark.cue[0]
    if len(mark.cue) > 1:
        return "multiword"
    first, last = _cue_index(token).grid.bounds(start, end)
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


# Without both groups, "affirmed" would be a guess.
_BOTH_REACHES = [[REACH[kind]] for kind in (HEDGE, NEGATION)]


def _speller(span: Span) -> Callable[[int], str]:
    doc = span.doc
    return lambda number: doc[number].text


def _causes(span: Span, index: Index) -> Sequence[Mark]:
    return index.causes(range(span.start, span.end), _speller(span))


def _cues(span: Span, index: Index) -> tuple[Span, ...]:
    return tuple(
        Span(span.doc, *index.grid.bounds(*chars), label=mark.type)
        for mark in _causes(span, index)
        for chars in mark.cue
    )


def assertion(span: Span) -> str:
    return assertion_of(_causes(span, _index(span, *_BOTH_REACHES)))


def assertion_cues(span: Span) -> tuple[Span, ...]:
    return _cues(span, _index(span, *_BOTH_REACHES))


def head_of(span: Span) -> int:
    """The number of the token that answers for a span that is not empty."""
    return _index(span, *_BOTH_REACHES).head(range(span.start, span.end), _speller(span))


def assertion_score(span: Span) -> float | None:
    _index(span, *_BOTH_REACHES)
    confidence = read_confidence(span.doc)
    if not (confidence and len(span)) or len(confidence) != len(span.doc):  # or retokenized
        return None
    return from_byte(confidence[head_of(span)])


def _context_index(span: Span) -> Index:
    return _index(span, layers_of(CONTEXT_KINDS, CUE), role=CONTEXT)


def context(span: Span) -> tuple[str, ...]:
    return context_of(_causes(span, _context_index(span)))


def context_cues(span: Span) -> tuple[Span, ...]:
    return _cues(span, _context_index(span))


_GETTERS: dict[Any, tuple[Callable, ...]] = {
    Doc: (scopes,),
    Token: (cue_type, cue_form, in_neg_scope, in_hedge_scope),
    Span: (assertion, assertion_cues, assertion_score, context, context_cues),
}


def register() -> list[str]:
    """Add the attributes whose names are free, and return the names that others have taken."""
    taken = []
    for holder, getters in _GETTERS.items():
        for getter in getters:
            if not holder.has_extension(getter.__name__):
                holder.set_extension(getter.__name__, getter=getter)
            elif holder.get_extension(getter.__name__)[2] is not getter:
                taken.append(f"{holder.__name__}._.{getter.__name__}")
    return taken
