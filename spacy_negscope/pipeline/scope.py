"""Scope: a cue and what it governs, as users see it."""

from collections.abc import Iterable
from dataclasses import dataclass

from spacy.tokens import Doc, Span

from ..core.errors import NegscopeError, check_choice
from ..core.kinds import ASSERTION_KINDS, CONTEXT_KINDS, CUE, REACH, SCOPE, layers_of, may_have_type
from ..core.ranges import Grid, Range, Ranges
from ..core.records import Mark
from .storage import write_marks


@dataclass(frozen=True)
class Scope:
    """One cue and what it governs. Character ranges default to those of the spans."""

    kind: str
    type: str
    cue: tuple[Span, ...]
    parts: tuple[Span, ...] = ()
    cue_chars: Ranges = ()
    part_chars: Ranges = ()
    score: float | None = None
    reach: tuple[Span, ...] = ()

    def __post_init__(self) -> None:
        check_choice("A Scope's kind", self.kind, (*ASSERTION_KINDS, *CONTEXT_KINDS))
        if not may_have_type(self.kind, self.type):
            raise NegscopeError(
                f"A {self.kind} cannot have the type {self.type!r}. "
                "A hedge may have any type but 'negation', and other kinds have their own name."
            )
        if not self.cue:
            raise NegscopeError("A Scope needs a cue. Pass a tuple of at least one Span.")
        for name in ("cue", "parts", "reach"):
            value = getattr(self, name)
            object.__setattr__(self, name, (value,) if isinstance(value, Span) else tuple(value))
        for name, spans in (("cue_chars", self.cue), ("part_chars", self.parts)):
            chars = tuple(getattr(self, name)) or _chars(spans)
            if len(chars) != len(spans) or not all(map(_fits, chars, spans)):
                raise NegscopeError(
                    f"The offsets in {name} do not fit the spans. After changing the spans, "
                    f"pass {name}=() to take theirs."
                )
            object.__setattr__(self, name, chars)


def set_scopes(
    doc: Doc,
    scopes: Iterable[Scope],
    *,
    kinds: Iterable[str] = ("negation", "hedge"),
    reach: bool = False,
) -> None:
    """Replace the scopes of a Doc, or its contexts, or both.

    kinds: The kinds that were annotated. Training treats the others as unknown, not as absent.
    reach: Whether each `Scope.reach` was annotated. It is implied when any of them is not empty.
    """
    kinds = (kinds,) if isinstance(kinds, str) else tuple(kinds)
    for kind in kinds:
        check_choice("A kind", kind, (*ASSERTION_KINDS, *CONTEXT_KINDS))
    marks = [
        Mark(s.kind, s.type, s.cue_chars, s.part_chars, _chars(s.reach), s.score) for s in scopes
    ]
    layers = layers_of(kinds, CUE, SCOPE) | layers_of(set(kinds) - SCOPE.keys(), REACH)
    if reach or any(mark.reach for mark in marks if mark.kind in SCOPE):
        layers |= layers_of(kinds, REACH)
    write_marks(doc, marks, layers)


def make_scope(doc: Doc, grid: Grid, mark: Mark) -> Scope:
    cue, parts, reach = (
        tuple(Span(doc, *grid.bounds(*chars), label=mark.type) for chars in ranges)
        for ranges in (mark.cue, mark.scope, mark.reach)
    )
    return Scope(mark.kind, mark.type, cue, parts, mark.cue, mark.scope, mark.score, reach)


def _fits(chars: Range, span: Span) -> bool:
    """Whether the range starts at the span's first token, and ends at its last."""
    if not len(span):
        return False
    first, last = span[0], span[-1]
    return (
        first.idx - 1 <= chars[0] < first.idx + len(first)
        and last.idx < chars[1] <= span.end_char + 1
    )


def _chars(spans: Iterable[Span]) -> Ranges:
    return tuple((span.start_char, span.end_char) for span in spans)
