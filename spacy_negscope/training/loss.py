"""Cross entropy over all heads, with Wu and Sun's boundary shift loss for the scopes."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy
from numpy.typing import NDArray

from ..errors import NegscopeError, check_choice
from ..runtime import interface as tags
from ..runtime.interface import Reading, softmax
from .targets import UNKNOWN, Target

BOUNDARY_TARGETS = ("shift", "labels", "none", "only")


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

    def __call__(
        self, readings: Sequence[Reading], targets: Sequence[Target], epoch: int | None
    ) -> tuple[float, list[Reading]]:
        scope_weight, boundary_weight = self._scope_weights(epoch)
        cue_classes = self._class_weights(targets)
        total, gradients = 0.0, []

        def add(
            gradient: NDArray, scores: NDArray, head: slice, gold: NDArray, weight: float | NDArray
        ) -> None:
            nonlocal total
            weights = (gold != UNKNOWN) * weight / len(readings)
            if weights.any():
                probs = softmax(scores[:, head])
                rows = numpy.arange(len(gold))
                total -= float(weights @ numpy.log(probs[rows, gold] + 1e-12))
                probs[rows, gold] -= 1
                gradient[:, head] = probs * weights[:, None]

        for reading, target in zip(readings, targets, strict=True):
            d = Reading(queries=reading.queries)
            if reading.cues is not None:
                d.cues = numpy.zeros_like(reading.cues)
                for task, gold in target.cues.items():
                    weights = self.cue_weight * cue_classes[gold]
                    add(d.cues, reading.cues, tags.tags_of(task), gold, weights)
                add(d.cues, reading.cues, tags.TYPES, target.types, 1.0)
            if reading.scopes is not None:
                d.scopes = numpy.zeros_like(reading.scopes)
                for i, (d_scores, scores) in enumerate(zip(d.scopes, reading.scopes, strict=True)):
                    add(d_scores, scores, tags.SCOPE_HEAD, target.scopes[i], scope_weight)
                    reach_weight = self.reach_weight * target.reach_weights[i]
                    add(d_scores, scores, tags.REACH_HEAD, target.reaches[i], reach_weight)
                    if boundary_weight:
                        starts, ends = self._boundary_targets(target.scopes[i])
                        add(d_scores, scores, tags.START_HEAD, starts, boundary_weight)
                        add(d_scores, scores, tags.END_HEAD, ends, boundary_weight)
            gradients.append(d)
        return total, gradients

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

    def _class_weights(self, targets: Sequence[Target]) -> NDArray:
        """Kim's weights for the cue tags: the inverse of their frequency, here in the batch."""
        gold = [cues for target in targets for cues in target.cues.values()]
        if not (self.class_weights and gold):
            return numpy.ones(tags.N_TAGS)
        counts = numpy.bincount(numpy.concatenate(gold), minlength=tags.N_TAGS)
        return counts.sum() / (numpy.count_nonzero(counts) * numpy.maximum(counts, 1))
