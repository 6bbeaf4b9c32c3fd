"""A lookup table that tells which windows may hold a cue, so that the encoder can skip the rest."""

from collections.abc import Sequence
from io import BytesIO

import numpy
from numpy.typing import NDArray

from .pieces import Pieces

BUCKETS = 1 << 16


def table_rows(ids: NDArray) -> NDArray:
    """For each piece but the first and last: the rows of its left pair, right pair and itself."""
    pairs = (ids[:-1] * 40503 + ids[1:] * 9973 + (ids[:-1] >> 3)) % BUCKETS
    return numpy.stack([pairs[:-1], BUCKETS + pairs[1:], 2 * BUCKETS + ids[1:-1]], axis=1)


class Gate:
    """A piece's score is its own weight plus those of its two pairs. A positive one opens the gate.

    The table has a column for each slot, and rows for left pairs, right pairs and pieces.
    """

    def __init__(self, table: NDArray):
        self.table = table.astype("float32")

    def scores(self, ids: NDArray) -> NDArray:
        """(pieces,) -> (pieces less the two special ones, slots)"""
        return self.table.take(table_rows(ids).T, axis=0).sum(axis=0)

    def opens(self, pieces: Pieces, slots: Sequence[int]) -> NDArray:
        """For each window, whether it may hold a cue of these slots. A new slot opens all."""
        if max(slots, default=0) >= self.table.shape[1]:
            return numpy.ones(len(pieces), bool)
        flags = numpy.zeros(len(pieces.ids), bool)
        flags[1:-1] = (self.scores(pieces.ids)[:, slots] > 0).any(axis=1)
        flags[pieces.bounds[:-1]] = flags[pieces.bounds[1:] - 1] = False
        return numpy.logical_or.reduceat(flags, pieces.bounds[:-1])

    def admit(self, ids: NDArray, first: int, last: int, slots: Sequence[int]) -> None:
        """Make the cue ids[first:last] open the gate, through its rarest piece if it does not."""
        if first < last:
            scores = self.scores(ids)[first - 1 : last - 1]
            rarest = int(ids[first:last].argmax())  # vocabularies list frequent pieces first
            for slot in slots:
                if scores[:, slot].max() <= 0:
                    self.table[2 * BUCKETS + ids[first + rarest], slot] += 2 - scores[rarest, slot]

    def to_bytes(self) -> bytes:
        stream = BytesIO()
        numpy.save(stream, self.table.astype("float16"), allow_pickle=False)
        return stream.getvalue()

    @classmethod
    def from_bytes(cls, data: bytes) -> "Gate":
        return cls(numpy.load(BytesIO(data), allow_pickle=False))
