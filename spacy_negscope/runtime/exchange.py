"""What the component and its architectures exchange: flat arrays in, and scores out."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy
from numpy.typing import NDArray
from spacy.tokens import Doc
from thinc.api import Model

from ..core.kinds import Task
from ..core.ranges import Ranges
from .confidence import UNCALIBRATED
from .flat import bounds_of, spread
from .layout import Layout
from .windows import Windows, make_windows

MAX_DISTANCE = 24
# Where a window has more cues of one task than this, each sees only as far as its neighbours.
_CROWD, _NEIGHBOURS, _MARGIN = 12, 2, 16


@dataclass(slots=True)
class Cue:
    """A cue in a window. Its ranges count the characters of the batch's text."""

    task: Task
    type: str
    window: int
    rows: list[int]
    chars: Ranges
    stem: Ranges = ()  # the rest of a token that is only partly a cue
    affix: bool = False  # whether that part is an affix, and not a glued sign
    chance: float = 1.0  # below one half it is no answer, and only lowers the confidence
    fixed: bool = False  # whether the user gave it


@dataclass(frozen=True)
class Queries:
    """For each cue whose scope is wanted, the rows that it sees, laid end to end."""

    windows: NDArray
    slots: NDArray
    bounds: NDArray
    rows: NDArray
    distances: NDArray  # signed, to the cue; clipped, and shifted to start at zero

    def __len__(self) -> int:
        return len(self.slots)

    @property
    def lengths(self) -> NDArray:
        return self.bounds[1:] - self.bounds[:-1]

    @classmethod
    def of(cls, cues: Sequence[Cue], windows: Windows, layout: Layout) -> "Queries":
        columns = [(c.window, layout.scope_slot(c.task), c.rows[0], c.rows[-1]) for c in cues]
        numbers, slots, first, last = numpy.array(columns, "int64").reshape(-1, 4).T
        starts, ends = windows.bounds[numbers], windows.bounds[numbers + 1]
        if layout.edition > 1 and len(cues) > _CROWD and numpy.bincount(numbers).max() > _CROWD:
            _narrow(cues, starts, ends)
        lengths = ends - starts
        rows, bounds = spread(starts, lengths), bounds_of(lengths)
        distances = rows - rows.clip(first.repeat(lengths), last.repeat(lengths))
        for number, cue in enumerate(cues):
            if cue.rows[-1] - cue.rows[0] >= len(cue.rows):  # it has a gap
                own = slice(bounds[number], bounds[number + 1])
                offsets = rows[own, None] - numpy.array(cue.rows)
                distances[own] = offsets[range(len(offsets)), abs(offsets).argmin(axis=1)]
        distances = distances.clip(-MAX_DISTANCE, MAX_DISTANCE) + MAX_DISTANCE
        return cls(numbers, slots, bounds, rows, distances)


def _narrow(cues: Sequence[Cue], starts: NDArray, ends: NDArray) -> None:
    groups = defaultdict(list)
    for number, cue in enumerate(cues):
        groups[cue.window, cue.task].append(number)
    for group in (group for group in groups.values() if len(group) > _CROWD):
        group.sort(key=lambda number: cues[number].rows)
        for place, number in enumerate(group):
            own = cues[number].rows
            left = own[0] - _MARGIN
            if place >= _NEIGHBOURS:
                left = cues[group[place - _NEIGHBOURS]].rows[0]
            starts[number] = max(starts[number], left)
            if place + _NEIGHBOURS < len(group):
                ends[number] = max(own[-1], cues[group[place + _NEIGHBOURS]].rows[-1]) + 1


@dataclass(frozen=True)
class Request:
    windows: Windows
    queries: Queries | None = None
    cues: bool = True  # whether cue scores are wanted
    vectors: Any = None  # from the scores of the same windows, so that they are encoded once
    checked: bool = True  # whether it is an error that a shared encoder has not run


@dataclass
class Scores:
    """A model's answer to a request, or its gradient."""

    cues: NDArray | None = None  # (the windows' rows, the layout's width)
    scopes: NDArray | None = None  # (the queries' rows, N_SCOPE_SCORES)
    vectors: Any = None


@dataclass(frozen=True)
class Doubt:
    """When a stage passes a window on to the next. All are probabilities."""

    no_cue: float  # a token is surely no cue below this,
    cue: float  # and surely one above this
    reach: float  # the least by which a word must be in a reach, or out of it
    scope: float  # and the same for a scope


@dataclass(frozen=True)
class Stage:
    """One of the networks that read a text in turn."""

    predict: Callable[[Request], Scores]
    doubt: Doubt | None = None  # None in the last
    gate: Callable[[Windows, list[int]], NDArray] | None = None  # which windows it need read
    rows_at_once: float = numpy.inf  # finite where it need not see whole Docs


class ScopeModel(Model):
    """The model of a negation_scope component: from a Request to Scores."""

    @property
    def calibration(self) -> Sequence[float]:
        """The weights of the evidence for the confidence."""
        return UNCALIBRATED

    @property
    def has_weights(self) -> bool:
        raise NotImplementedError

    def stages(self) -> list[Stage]:
        return [Stage(self.predict)]


class TrainableModel(ScopeModel):
    def prepare(self, layout: Layout, files: Mapping[str, bytes] | None = None) -> None:
        """Set what `initialize` makes room for, and take the weights of an exported model."""
        raise NotImplementedError

    def save_weights(self, folder: Path) -> bytes:
        """Write the large arrays to files, without copying them, and return all else."""
        raise NotImplementedError

    def load_weights(self, folder: Path) -> None:
        raise NotImplementedError


def as_request(given: Request | Sequence[Doc]) -> Request:
    """`spacy debug model` hands Docs to every model, and runs no shared encoder on them."""
    return given if isinstance(given, Request) else Request(make_windows(given), checked=False)
