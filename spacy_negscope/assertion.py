"""Whether a stretch of tokens is affirmed, negated or hedged, given the reaches of the cues."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence

from .records import HEDGE, NEGATION, Grid, Mark

AFFIRMED, NEGATED, HEDGED = "affirmed", "negated", "hedged"


class Index:
    """For each token, the marks that have it in their cue, scope and reach."""

    def __init__(self, marks: Sequence[Mark], grid: Grid):
        self.marks, self.grid = marks, grid
        self.cue: dict[int, list[Mark]] = defaultdict(list)
        self.scope: dict[int, list[Mark]] = defaultdict(list)
        self.reach: dict[int, list[Mark]] = defaultdict(list)
        for mark in marks:
            for name in ("cue", "scope", "reach"):
                for token in grid.touched(getattr(mark, name)):
                    getattr(self, name)[token].append(mark)

    def assertion(
        self, tokens: Iterable[int], is_word: Callable[[int], bool]
    ) -> tuple[str, list[Mark]]:
        """The assertion, and the marks that cause it. docs/assertions.md explains the vote."""
        tokens = list(tokens)
        if not any(token in self.reach for token in tokens):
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
