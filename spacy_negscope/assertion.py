"""Whether a stretch of tokens is affirmed, negated or hedged, given the reaches of the cues."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import cached_property

from .records import HEDGE, NEGATION, Grid, Mark

AFFIRMED, NEGATED, HEDGED = "affirmed", "negated", "hedged"


class Index:
    """For each token, the marks that have it in their cue, scope and reach."""

    def __init__(self, marks: Sequence[Mark], grid: Grid):
        self.marks, self.grid = marks, grid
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

    def assertion(
        self, tokens: Sequence[int], is_word: Callable[[int], bool]
    ) -> tuple[str, list[Mark]]:
        """The assertion, and the marks that cause it. docs/assertions.md explains the vote."""
        if self.reach.keys().isdisjoint(tokens):
            return AFFIRMED, []
        voters = [token for token in tokens if token not in self.cue or token in self.reach]
        voters = [token for token in voters if is_word(token)] or voters
        holds_cue = any(token in self.cue for token in tokens)
        for assertion, kinds in (
            (HEDGED, {HEDGE}),
            (NEGATED, {NEGATION}),
            (HEDGED, {HEDGE, NEGATION}),
        ):
            reached = [
                token for token in voters if any(m.kind in kinds for m in self.reach.get(token, ()))
            ]
            lead = 2 * len(reached) - len(voters)
            # On a tie the last word, usually the head, decides; but not in "pain without fever".
            deciding = voters[0 if holds_cue else -1]
            if lead > 0 or (lead == 0 and deciding in reached):
                causes = {
                    mark
                    for token in reached
                    for mark in self.reach[token]
                    if assertion == HEDGED or mark.kind == NEGATION
                }
                return assertion, sorted(causes, key=lambda mark: mark.cue)
        return AFFIRMED, []
