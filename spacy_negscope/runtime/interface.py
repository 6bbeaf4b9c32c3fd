"""What the component and its architectures exchange: `Model[Job, list[Reading]]`."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

import numpy
from numpy.typing import NDArray
from spacy.tokens import Doc

from ..records import HEDGE, NEGATION, Mark
from .windows import Window

# A task is a kind of cue under one convention. The order is part of every stored model.
TASKS = ((NEGATION, "bioscope"), (NEGATION, "sherlock"), (HEDGE, "bioscope"), (HEDGE, "szeged"))
SHERLOCK = 1

# Cue tags. OPEN begins a cue that goes on after a gap, and RESUME begins its next part.
OUTSIDE, BEGIN, INSIDE, OPEN, RESUME, AFFIX = range(6)
N_TAGS = 6
# A token's cue scores are the tags of each task, and then the hedge types.
TYPES = slice(len(TASKS) * N_TAGS, None)

# A token's scores for one cue are those of four classifiers.
SCOPE_HEAD, START_HEAD, END_HEAD, REACH_HEAD = slice(0, 3), slice(3, 6), slice(6, 9), slice(9, 11)
N_SCOPE_SCORES = 11
OUT, IN, CUE_TAG = range(3)
LEFT, RIGHT, BOUNDARY = range(3)
MAX_DISTANCE = 24


def tags_of(task: int) -> slice:
    return slice(task * N_TAGS, (task + 1) * N_TAGS)


@dataclass(frozen=True)
class Query:
    """A cue whose scope is wanted."""

    mark: Mark
    task: int
    positions: Sequence[int]  # of the cue's tokens in the window


@dataclass
class Job:
    """A batch. A model scores the cues that are wanted, asks for queries, and scores scopes."""

    docs: list[Doc]
    windows: list[Window]
    tasks: list[tuple[int, ...]]  # for each window, the tasks whose cues are wanted
    ask: Callable[[int, NDArray | None], list[Query]]  # window number, cue scores
    # Takes a window's number, a query's place in it, the query and its scope scores. An exported
    # model calls it from any thread as soon as it has those scores, and keeps none.
    answer: Callable[[int, int, Query, NDArray], None] = lambda *_: None


@dataclass
class Reading:
    """A model's scores for one window, or their gradient."""

    cues: NDArray | None = None  # (tokens, cue scores); None if they were not computed
    queries: list[Query] = field(default_factory=list)
    scopes: NDArray | None = None  # (queries, tokens, N_SCOPE_SCORES)


def distances(query: Query, length: int) -> NDArray:
    """Each token's signed distance to the cue, clipped and shifted to start at zero."""
    if len(query.positions) == 1:
        nearest = numpy.arange(length) - query.positions[0]
    else:
        offsets = numpy.arange(length)[:, None] - numpy.asarray(query.positions)
        nearest = offsets[numpy.arange(length), numpy.abs(offsets).argmin(axis=1)]
    return numpy.minimum(numpy.maximum(nearest, -MAX_DISTANCE), MAX_DISTANCE) + MAX_DISTANCE


def softmax(scores: NDArray) -> NDArray:
    powers = numpy.exp(scores - scores.max(axis=-1, keepdims=True))
    return powers / powers.sum(axis=-1, keepdims=True)
