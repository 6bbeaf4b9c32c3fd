"""A lookup table that tells which windows may hold a cue, so that the encoder can skip the rest."""

from collections.abc import Sequence
from io import BytesIO

import numpy
from numpy.typing import NDArray

BUCKETS = 1 << 16


def pairs(ids: NDArray) -> NDArray:
    """A bucket for each pair of neighbouring pieces."""
    return (ids[:-1] * 40503 + ids[1:] * 9973 + (ids[:-1] >> 3)) % BUCKETS


class Gate:
    """A piece's score is its own weight plus those of its two pairs. A positive one opens the gate.

    The table has a column for each task, and rows for left pairs, right pairs and pieces.
    """

    def __init__(self, table: NDArray):
        self.table = table.astype("float32")

    def scores(self, ids: NDArray) -> NDArray:
        """(pieces,) -> (pieces less the two special ones, tasks)"""
        buckets, table = pairs(ids), self.table
        return table[buckets[:-1]] + table[BUCKETS + buckets[1:]] + table[2 * BUCKETS + ids[1:-1]]

    def opens(self, ids: NDArray, tasks: Sequence[int]) -> bool:
        if len(ids) < 3:
            return False
        best = self.scores(ids).max(axis=0)
        return any(best[task] > 0 for task in tasks)

    def admit(self, ids: NDArray, first: int, last: int, tasks: Sequence[int]) -> None:
        """Make the cue ids[first:last] open the gate, through its rarest piece if it does not."""
        if first < last:
            scores = self.scores(ids)[first - 1 : last - 1]
            rarest = int(ids[first:last].argmax())  # vocabularies list frequent pieces first
            for task in tasks:
                if scores[:, task].max() <= 0:
                    self.table[2 * BUCKETS + ids[first + rarest], task] += 2 - scores[rarest, task]

    def to_bytes(self) -> bytes:
        stream = BytesIO()
        numpy.save(stream, self.table.astype("float16"), allow_pickle=False)
        return stream.getvalue()

    @classmethod
    def from_bytes(cls, data: bytes) -> "Gate":
        return cls(numpy.load(BytesIO(data), allow_pickle=False))
