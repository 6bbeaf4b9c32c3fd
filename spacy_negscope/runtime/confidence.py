"""How likely each token's assertion is to be right, and the byte that stores it."""

import math
from collections.abc import Mapping, Sequence

import numpy
from numpy.typing import NDArray

from ..core.assertion import PRECEDENCE

# A byte holds the log-odds in steps of 1/_STEPS, from _LOWEST on.
_STEPS, _LOWEST = 20, -4
_TINY = 1e-6
UNCALIBRATED = 1.0, 0.0, 0.0, 0.0  # the weights that take the scores as they are


def evidence(
    last: Mapping[str, NDArray], first: Mapping[str, NDArray], reached: Mapping[str, NDArray]
) -> NDArray:
    """Four rows with a value for each token, which a model's calibration weighs.

    They are the log-odds of the token's answer by the stage that gave it, the same by the first
    stage, whether the answer is other than affirmed, and one. The arguments have, for each kind,
    the probability that it reaches each token by those two stages, and whether it does.
    """
    size = len(reached[PRECEDENCE[0]])
    table = numpy.ones((4, size), "float32")
    decided = numpy.zeros(size, bool)
    for kind in PRECEDENCE:
        for row, chances in zip(table, (last, first), strict=False):
            row *= numpy.where(
                decided, 1, numpy.where(reached[kind], chances[kind], 1 - chances[kind])
            )
        decided |= reached[kind]
    right = table[:2].clip(_TINY, 1 - _TINY)
    table[:2], table[2] = numpy.log(right / (1 - right)), decided
    return table


def to_bytes(table: NDArray, calibration: Sequence[float]) -> bytes:
    odds = sum(weight * row for weight, row in zip(calibration, table, strict=True))
    return numpy.rint((odds - _LOWEST) * _STEPS).clip(0, 255).astype("uint8").tobytes()


def from_byte(byte: int) -> float:
    return 1 / (1 + math.exp(-byte / _STEPS - _LOWEST))
