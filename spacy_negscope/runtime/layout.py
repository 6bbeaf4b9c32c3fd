"""What a model knows, and which of its scores mean what."""

from collections.abc import Iterable, Mapping
from dataclasses import asdict, dataclass, field, replace
from typing import Any

import numpy
from numpy.typing import NDArray

from ..core.kinds import TASKS, Task, task_name
from ..lang import Profile, profile_of

# Cue tags. OPEN begins a cue that goes on after a gap, and RESUME begins its next part. PARTIAL is
# a token of which only an affix or a glued sign is the cue.
OUTSIDE, BEGIN, INSIDE, OPEN, RESUME, PARTIAL = range(6)
N_TAGS = 6

# A token's scores for one cue are those of four classifiers.
SCOPE_HEAD, START_HEAD, END_HEAD, REACH_HEAD = slice(0, 3), slice(3, 6), slice(6, 9), slice(9, 11)
N_SCOPE_SCORES = 11
OUT, IN, CUE_TAG = range(3)
LEFT, RIGHT, BOUNDARY = range(3)

# A model is read by the edition of the rules that it was trained with. The second finds hidden
# stops, mends cuts in unfinished sentences, follows lists and sections, and mends scopes' edges.
EDITION = 2
FIRST_SLOTS = ("negation/bioscope", "negation/sherlock", "hedge/bioscope", "hedge/szeged")


@dataclass(frozen=True)
class Layout:
    """A token's cue scores are the tags of each slot, then the types, then a section score a slot.

    A section score says whether a heading of that slot's kind would reach the token.
    """

    slots: tuple[str, ...] = ()  # the tasks that the weights have room for
    labels: tuple[str, ...] = ()  # the types of the open kinds
    # The tasks whose cues were learned, each with the types that it was seen with.
    tasks: Mapping[str, list[str]] = field(default_factory=dict)
    language: str = "en"
    edition: int = EDITION
    boundary: str = "shift"  # the loss's setting
    trained: bool = False

    @classmethod
    def from_dict(cls, stored: Mapping[str, Any]) -> "Layout":
        """From a pipeline's cfg or a model's meta. The first release knew tasks by number."""
        labels = tuple(stored["labels"])
        others = {key: stored[key] for key in ("boundary", "trained") if key in stored}
        if "slots" not in stored:
            tasks = {FIRST_SLOTS[number]: list(labels) for number in stored["tasks"]}
            return cls(FIRST_SLOTS, labels, tasks, edition=1, **others)
        slots, language, edition = tuple(stored["slots"]), stored["language"], stored["edition"]
        return cls(slots, labels, stored["tasks"], language, edition, **others)

    def to_dict(self) -> dict[str, Any]:
        return {**asdict(self), "slots": list(self.slots), "labels": list(self.labels)}

    def grown(self, labels: Iterable[str] = ()) -> "Layout":
        """With room for every task and these types, after those that it has."""
        return replace(
            self,
            slots=tuple(dict.fromkeys([*self.slots, *TASKS])),
            labels=tuple(dict.fromkeys([*self.labels, *labels])),
            edition=EDITION,
        )

    @property
    def profile(self) -> Profile:
        return profile_of(self.language)

    def tags(self, task: str) -> slice:
        start = self.slots.index(task) * N_TAGS
        return slice(start, start + N_TAGS)

    @property
    def types(self) -> slice:
        start = len(self.slots) * N_TAGS
        return slice(start, start + max(len(self.labels), 1))

    def section(self, task: str) -> int:
        return self.types.stop + self.slots.index(task)

    @property
    def width(self) -> int:
        return self.types.stop + len(self.slots) * (self.edition > 1)

    def scope_slot(self, task: Task) -> int:
        lender = task.convention.scopes_of
        return self.slots.index(task_name(task.kind.name, lender) if lender else task.name)

    def shared_columns(self, other: "Layout") -> tuple[list[int], list[int]]:
        """The cue scores that mean the same in both: their numbers here, and there."""
        own, theirs = self._column_names(), other._column_names()
        shared = [name for name in own if name in theirs]
        return [own[name] for name in shared], [theirs[name] for name in shared]

    def _column_names(self) -> dict[tuple[str, object], int]:
        names: list[tuple[str, object]] = [(s, tag) for s in self.slots for tag in range(N_TAGS)]
        names += [("", label) for label in self.labels or [""]]
        names += [(slot, "section") for slot in self.slots]
        return {name: number for number, name in enumerate(names[: self.width])}


def softmax(scores: NDArray, axis: int = -1) -> NDArray:
    powers = numpy.exp(scores - scores.max(axis=axis, keepdims=True))
    return powers / powers.sum(axis=axis, keepdims=True)


def sigmoid(odds: NDArray) -> NDArray:
    return 0.5 + 0.5 * numpy.tanh(odds / 2)
