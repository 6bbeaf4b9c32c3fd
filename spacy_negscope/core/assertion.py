"""What the reaches of a text's cues say of a stretch of its tokens."""

from collections import defaultdict
from collections.abc import Callable, Collection, Sequence
from functools import cached_property

from .kinds import CONTEXT_KINDS, HEDGE, NEGATION, REACH
from .ranges import Grid
from .records import Mark

AFFIRMED, NEGATED, HEDGED = ANSWERS = "affirmed", REACH[NEGATION], REACH[HEDGE]
# A hedged denial, as in "probably no effusion", is hedged.
PRECEDENCE = (HEDGE, NEGATION)


class Index:
    """For each token, the marks that have it in their cue, scope and reach.

    head_ends: The words, in lower case, that follow the head of a phrase.
    """

    def __init__(self, marks: Sequence[Mark], grid: Grid, head_ends: Collection[str]):
        self.marks, self.grid, self.head_ends = marks, grid, head_ends
        self.cue, self.reach = self._by_token("cue"), self._by_token("reach")

    @cached_property
    def scope(self) -> dict[int, list[Mark]]:
        return self._by_token("scope")

    def _by_token(self, name: str) -> dict[int, list[Mark]]:
        found = defaultdict(list)
        for mark in self.marks:
            for token in self.grid.touched(getattr(mark, name)):
                found[token].append(mark)
        return found

    def head(self, tokens: Sequence[int], spell: Callable[[int], str]) -> int:
        """The last word before a preposition, article, auxiliary or cue. `tokens` is not empty."""
        head = None
        for token in tokens if len(tokens) > 1 else ():
            word = spell(token).lower()
            if word in self.head_ends or (token in self.cue and token not in self.reach):
                if head is not None:
                    break
            elif any(map(str.isalnum, word)):
                head = token
        return tokens[-1] if head is None else head

    def causes(self, tokens: Sequence[int], spell: Callable[[int], str]) -> Sequence[Mark]:
        """The marks that reach the head of these tokens, in text order."""
        if self.reach.keys().isdisjoint(tokens):
            return ()
        return self.reach.get(self.head(tokens, spell), ())


def assertion_of(causes: Sequence[Mark]) -> str:
    kinds = {mark.kind for mark in causes}
    return next((REACH[kind] for kind in PRECEDENCE if kind in kinds), AFFIRMED)


def context_of(causes: Sequence[Mark]) -> tuple[str, ...]:
    kinds = {mark.kind for mark in causes}
    return tuple(kind for kind in CONTEXT_KINDS if kind in kinds)
