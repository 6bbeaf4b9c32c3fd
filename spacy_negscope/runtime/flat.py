"""Index arithmetic for sequences that lie end to end in one array."""

from collections.abc import Iterator, Sequence

import numpy
from numpy.typing import NDArray


def bounds_of(lengths: Sequence[int] | NDArray) -> NDArray:
    """Where each sequence starts, and where the last one ends."""
    bounds = numpy.zeros(len(lengths) + 1, "int64")
    numpy.cumsum(lengths, out=bounds[1:])
    return bounds


def spread(starts: NDArray, lengths: NDArray) -> NDArray:
    """The numbers of several ranges, one after another."""
    bounds = bounds_of(lengths)
    return numpy.arange(bounds[-1]) + (starts - bounds[:-1]).repeat(lengths)


def steps(values: NDArray) -> NDArray:
    """Each value less the one before. It spares a short array the overhead of numpy.diff."""
    result = values.copy()
    result[1:] -= values[:-1]
    return result


def runs(lengths: Sequence[int] | NDArray, size: float) -> Iterator[slice]:
    """The sequences in order, cut whenever their lengths add up to `size`."""
    bounds, start = bounds_of(lengths), 0
    while start < len(lengths):
        stop = min(int(bounds.searchsorted(bounds[start] + size)), len(lengths))
        yield slice(start, stop)
        start = stop


def equal_lengths(lengths: NDArray, size: int) -> list[NDArray]:
    """Batches of the numbers of equally long sequences, so that nothing needs padding."""
    groups: dict[int, list[int]] = {}
    for number, length in enumerate(lengths.tolist()):
        groups.setdefault(length, []).append(number)
    return [
        numpy.array(numbers[start : start + count])
        for length, numbers in sorted(groups.items(), reverse=True)
        for count in [-(-size // length)]
        for start in range(0, len(numbers), count)
    ]
