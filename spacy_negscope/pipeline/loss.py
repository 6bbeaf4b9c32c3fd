"""Cross entropy over all heads, with Wu and Sun's boundary shift loss for the scopes."""

from dataclasses import dataclass
from typing import Any

import numpy
from numpy.typing import NDArray

from ..core.errors import NegscopeError, check_choice
from ..core.kinds import CONTEXT, TASKS
from ..runtime import layout as tags
from ..runtime.exchange import Scores
from ..runtime.layout import sigmoid, softmax
from .targets import UNKNOWN, Advice, Targets

BOUNDARY_TARGETS = ("shift", "labels", "none", "only")
_SECTION_WEIGHT = 0.4
_NEVER = -1e4  # as log-odds
# A teacher's scores are softened by this, and weighed by head.
_TEMPERATURE = 2.0
_CUE_ADVICE, _SECTION_ADVICE = 0.75, 0.05
_SCOPE_ADVICE = (
    (tags.SCOPE_HEAD, 0.4),
    (tags.START_HEAD, 0.2),
    (tags.END_HEAD, 0.2),
    (tags.REACH_HEAD, 0.5),
)


def shift_maps(inside: NDArray) -> tuple[NDArray, NDArray]:
    """For starts and for ends: is a token a boundary, or is the nearest to its LEFT or RIGHT?"""
    edges = numpy.diff(inside.astype(int), prepend=0, append=0)
    return _shift_map(edges[:-1] == 1), _shift_map(edges[1:] == -1)


def _shift_map(is_boundary: NDArray) -> NDArray:
    if not is_boundary.any():
        return numpy.full(len(is_boundary), UNKNOWN)
    positions = numpy.arange(len(is_boundary))
    # Searching from the right settles ties to the right.
    offsets = numpy.flatnonzero(is_boundary)[::-1] - positions[:, None]
    nearest = offsets[positions, numpy.abs(offsets).argmin(axis=1)]
    return numpy.where(is_boundary, tags.BOUNDARY, numpy.where(nearest > 0, tags.RIGHT, tags.LEFT))


@dataclass(frozen=True)
class Loss:
    """The settings are described in docs/training.md."""

    alpha: float
    warmup_epochs: int
    boundary: str
    class_weights: bool
    cue_weight: float
    reach_weight: float

    def __post_init__(self) -> None:
        check_choice("loss.boundary", self.boundary, BOUNDARY_TARGETS)
        if not 0 <= self.alpha <= 1:
            raise NegscopeError(f"loss.alpha cannot be {self.alpha}. Use a value from 0 to 1.")

    def __call__(self, scores: Scores, targets: Targets, epoch: int | None) -> tuple[float, Scores]:
        """The mean over the windows, and its gradient."""
        layout, queries = targets.layout, targets.request.queries
        cues, scopes = _Sum(_own_types(scores.cues, targets)), _Sum(scores.scopes)
        classes = self._class_weights(targets)
        for task, gold in targets.cues.items():
            cues.classes(layout.tags(task), gold, self.cue_weight * classes[gold])
            if len(rows := (targets.sections[task] != UNKNOWN).nonzero()[0]):
                cues.binary(
                    rows, layout.section(task), targets.sections[task][rows], _SECTION_WEIGHT
                )
        if targets.cues:
            cues.classes(layout.types, targets.types, 1.0)
        if queries:
            scope_weight, boundary_weight = self._scope_weights(epoch)
            scopes.classes(tags.SCOPE_HEAD, targets.scopes, scope_weight)
            scopes.classes(
                tags.REACH_HEAD, targets.reaches, self.reach_weight * targets.reach_weights
            )
            if boundary_weight:
                each = map(
                    self._boundary_targets, numpy.split(targets.scopes, queries.bounds[1:-1])
                )
                starts, ends = map(numpy.concatenate, zip(*each, strict=True))
                scopes.classes(tags.START_HEAD, starts, boundary_weight)
                scopes.classes(tags.END_HEAD, ends, boundary_weight)
        if targets.advice:
            _follow(targets.advice, targets, cues, scopes)
        share = 1 / len(targets.request.windows)
        return (cues.total + scopes.total) * share, Scores(
            cues.gradient * share, scopes.gradient * share
        )

    def _scope_weights(self, epoch: int | None) -> tuple[float, float]:
        if self.boundary == "only":
            return 0.0, 0.5
        if self.boundary == "none" or (epoch is not None and epoch < self.warmup_epochs):
            return 1.0, 0.0
        return self.alpha, (1 - self.alpha) / 2

    def _boundary_targets(self, scope: NDArray) -> tuple[NDArray, NDArray]:
        starts, ends = shift_maps(scope == tags.IN)
        if self.boundary == "labels":  # one class for all that is not a boundary
            starts[starts == tags.RIGHT] = tags.LEFT
            ends[ends == tags.RIGHT] = tags.LEFT
        return starts, ends

    def _class_weights(self, targets: Targets) -> NDArray:
        """Kim's weights for the cue tags: the inverse of their frequency, here in the batch."""
        gold = [cues[cues != UNKNOWN] for cues in targets.cues.values()]
        if not (self.class_weights and gold):
            return numpy.ones(tags.N_TAGS)
        counts = numpy.bincount(numpy.concatenate(gold), minlength=tags.N_TAGS)
        return counts.sum() / (numpy.count_nonzero(counts) * numpy.maximum(counts, 1))


def _own_types(scores: NDArray | None, targets: Targets) -> NDArray | None:
    """Conventions share the type scores, so one that lacks a type must not teach against it."""
    if scores is None or not targets.cues:
        return scores
    scores, layout = scores.copy(), targets.layout
    types = scores[:, layout.types]
    types[:, : len(layout.labels)][targets.foreign] = _NEVER
    if advice := targets.advice:
        unknown = [i for i, label in enumerate(layout.labels) if label not in advice.layout.labels]
        types[numpy.ix_(advice.rows[advice.typed], unknown)] = _NEVER
    return scores


class _Sum:
    """The cross entropy of one array of scores, and its gradient, added up head by head."""

    def __init__(self, scores: NDArray | None):
        self.scores = numpy.zeros((0, 0), "float32") if scores is None else scores
        self.gradient, self.total = numpy.zeros_like(self.scores), 0.0

    def classes(self, head: slice, gold: NDArray, weight: float | NDArray) -> None:
        rows = (gold != UNKNOWN).nonzero()[0]
        wanted = numpy.eye(head.stop - head.start, dtype="float32")[gold[rows]]
        self.soft(rows, head, wanted, numpy.broadcast_to(weight, gold.shape)[rows, None])

    def soft(
        self, rows: Any, head: slice, wanted: NDArray, weight: Any, temperature: float = 1
    ) -> None:
        chances = softmax(self.scores[rows, head] / temperature)
        surprise = numpy.log(wanted + 1e-12) - numpy.log(chances + 1e-12)
        self.total += float((weight * wanted * surprise).sum()) * temperature**2
        self.gradient[rows, head] += weight * temperature * (chances - wanted)

    def binary(self, rows: NDArray, column: int, wanted: NDArray, weight: float) -> None:
        odds = self.scores[rows, column]
        self.total += weight * float((numpy.logaddexp(0, odds) - wanted * odds).sum())
        self.gradient[rows, column] += weight * (sigmoid(odds) - wanted)


def _follow(advice: Advice, targets: Targets, cues: _Sum, scopes: _Sum) -> None:
    own, theirs, rows = targets.layout, advice.layout, advice.rows

    def imitate(total: _Sum, cells: Any, head: slice, wanted: NDArray, weight: float) -> None:
        total.soft(cells, head, softmax(wanted / _TEMPERATURE), weight, _TEMPERATURE)

    for task in targets.cues.keys() & theirs.tasks.keys():
        imitate(cues, rows, own.tags(task), advice.cues[:, theirs.tags(task)], _CUE_ADVICE)
        if TASKS[task].kind.role == CONTEXT:
            wanted = sigmoid(advice.cues[:, theirs.section(task)])
            cues.binary(rows, own.section(task), wanted, _SECTION_ADVICE)
    if targets.cues:
        types = numpy.full((advice.typed.sum(), own.width), _NEVER, "float32")
        here, there = own.shared_columns(theirs)
        types[:, here] = advice.cues[advice.typed][:, there]
        imitate(cues, rows[advice.typed], own.types, types[:, own.types], 1.0)
    for head, weight in _SCOPE_ADVICE if len(advice.scopes) else ():
        imitate(scopes, slice(-len(advice.scopes), None), head, advice.scopes[:, head], weight)
