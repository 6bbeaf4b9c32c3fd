"""Arithmetic on character ranges."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Sequence

Range = tuple[int, int]
Ranges = tuple[Range, ...]


def overlap(first: Iterable[Range], second: Sequence[Range]) -> bool:
    return any(a < d and c < b for a, b in first for c, d in second)


def intersect(first: Iterable[Range], second: Sequence[Range]) -> Ranges:
    return tuple((max(a, c), min(b, d)) for a, b in first for c, d in second if a < d and c < b)


def subtract(ranges: Iterable[Range], holes: Iterable[Range]) -> Ranges:
    kept = list(ranges)
    for c, d in holes:
        pieces = (piece for a, b in kept for piece in ((a, min(b, c)), (max(a, d), b)))
        kept = [(a, b) for a, b in pieces if a < b]
    return tuple(kept)


def tidy(text: str, ranges: Iterable[Range], edge: str = "") -> Ranges:
    """Sort ranges, join those that only whitespace parts, and strip whitespace and `edge`."""
    joined: list[Range] = []
    for start, end in sorted(ranges):
        if joined and not text[joined[-1][1] : start].strip():
            joined[-1] = (joined[-1][0], max(end, joined[-1][1]))
        else:
            joined.append((start, end))
    stripped = []
    for start, end in joined:
        while start < end and (text[start].isspace() or text[start] in edge):
            start += 1
        while start < end and (text[end - 1].isspace() or text[end - 1] in edge):
            end -= 1
        if start < end:
            stripped.append((start, end))
    return tuple(stripped)


class Grid:
    """Tokens as character ranges, to look up which of them other ranges touch."""

    def __init__(self, starts: Sequence[int], ends: Sequence[int]):
        self.starts, self.ends = starts, ends

    @classmethod
    def of(cls, tokens: Sequence[Range]) -> "Grid":
        return cls([token[0] for token in tokens], [token[1] for token in tokens])

    def __len__(self) -> int:
        return len(self.starts)

    def bounds(self, start: int, end: int) -> Range:
        return bisect_right(self.ends, start), bisect_left(self.starts, end)

    def touched(self, ranges: Iterable[Range]) -> list[int]:
        return sorted({i for start, end in ranges for i in range(*self.bounds(start, end))})

    def ranges(self, tokens: Iterable[int]) -> Ranges:
        """One range for each run of neighbours among ascending token numbers."""
        runs: list[Range] = []
        previous = -2
        for i in tokens:
            runs.append((runs.pop()[0] if i == previous + 1 else self.starts[i], self.ends[i]))
            previous = i
        return tuple(runs)
