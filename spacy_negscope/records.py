"""Annotations as character ranges over a text, free of any tokenisation."""

import unicodedata
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

Range = tuple[int, int]
Ranges = tuple[Range, ...]

NEGATION = "negation"
HEDGE = "hedge"
KINDS = (NEGATION, HEDGE)
# The span group of each layer of annotation, by kind.
CUE = {NEGATION: "neg_cue", HEDGE: "hedge_cue"}
SCOPE = {NEGATION: "neg_scope", HEDGE: "hedge_scope"}
REACH = {NEGATION: "negated", HEDGE: "hedged"}
LAYERS = (*CUE.values(), *SCOPE.values(), *REACH.values())
_TYPE_NAMES = {"neg": NEGATION, NEGATION: NEGATION, HEDGE: HEDGE, "speculation": HEDGE}


@dataclass(frozen=True)
class Mark:
    """One cue, its scope, and its reach: the stretches that it denies or doubts."""

    type: str
    cue: Ranges
    scope: Ranges = ()
    reach: Ranges = ()
    score: float | None = None

    @property
    def kind(self) -> str:
        return NEGATION if self.type == NEGATION else HEDGE

    @property
    def extent(self) -> Range:
        ranges = self.cue + self.scope + self.reach
        return min(start for start, _ in ranges), max(end for _, end in ranges)

    def map(self, change: Callable[[Ranges], Iterable[Range]]) -> "Mark":
        cue, scope, reach = change(self.cue), change(self.scope), change(self.reach)
        return Mark(self.type, tuple(cue), tuple(scope), tuple(reach), self.score)

    def shift(self, by: int) -> "Mark":
        return self.map(lambda ranges: ((start + by, end + by) for start, end in ranges))


@dataclass
class Record:
    """A text and its marks.

    `layers` names the span groups that are annotated: an empty layer means "none here", a missing
    one "unknown". A `partial` layer is right where it marks something, and unknown elsewhere.
    """

    text: str
    marks: list[Mark] = field(default_factory=list)
    id: str = ""
    layers: frozenset[str] = frozenset(LAYERS)
    partial: frozenset[str] = frozenset()
    conventions: dict[str, str] = field(default_factory=dict)
    sentences: list[Range] = field(default_factory=list)
    mentions: list[tuple[int, int, str]] = field(default_factory=list)
    meta: dict[str, Any] = field(default_factory=dict)

    @property
    def kinds(self) -> tuple[str, ...]:
        return tuple(kind for kind in KINDS if CUE[kind] in self.layers)

    def of_kind(self, kind: str) -> list[Mark]:
        return [mark for mark in self.marks if mark.kind == kind]

    def words(self, ranges: Ranges) -> str:
        return " … ".join(self.text[start:end] for start, end in ranges)

    def whole_sentences(self) -> list[Range]:
        """The sentences, merged wherever a mark spans several."""
        ranges: list[Range] = []
        sentences = self.sentences or [(0, len(self.text))]
        for start, end in sorted([*sentences, *(mark.extent for mark in self.marks)]):
            if ranges and start < ranges[-1][1]:
                ranges[-1] = ranges[-1][0], max(end, ranges[-1][1])
            else:
                ranges.append((start, end))
        return ranges

    def split(self, ranges: Sequence[Range] = ()) -> Iterator["Record"]:
        """One record per sentence, or per range if no mark crosses any."""
        marks = sorted(self.marks, key=lambda mark: mark.cue)
        starts = [mark.cue[0][0] for mark in marks]
        for start, end in ranges or self.whole_sentences():
            inside = marks[bisect_left(starts, start) : bisect_left(starts, end)]
            yield replace(
                self,
                text=self.text[start:end],
                marks=[mark.shift(-start) for mark in inside],
                sentences=[],
                mentions=[
                    (a - start, b - start, label)
                    for a, b, label in self.mentions
                    if start <= a and b <= end
                ],
                meta={},
            )


def layers_of(kinds: Iterable[str], *tables: dict[str, str]) -> frozenset[str]:
    return frozenset(table[kind] for kind in kinds for table in tables)


def layers_used(marks: Sequence[Mark]) -> frozenset[str]:
    """The layers that must exist to hold these marks."""
    return frozenset(
        table[mark.kind]
        for mark in marks
        for table, ranges in ((CUE, mark.cue), (SCOPE, mark.scope), (REACH, mark.reach))
        if ranges
    )


def type_named(label: str) -> str:
    """A cue's type, from its label in a user's file. Any unknown label is a type of hedge."""
    label = unicodedata.normalize("NFKC", label).strip(" .")
    return _TYPE_NAMES.get(label.lower().removesuffix("_cue"), label)


def join(records: Sequence[Record], gaps: Iterable[str]) -> Record:
    """One record whose sentences are `records`, each followed by its gap."""
    joined = replace(records[0], marks=[], sentences=[], mentions=[], meta={})
    texts, offset = [], 0
    for record, gap in zip(records, gaps, strict=False):
        joined.marks += [mark.shift(offset) for mark in record.marks]
        joined.mentions += [(a + offset, b + offset, label) for a, b, label in record.mentions]
        joined.sentences.append((offset, offset + len(record.text)))
        texts += [record.text, gap]
        offset += len(record.text) + len(gap)
    joined.text = "".join(texts[:-1])
    return joined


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
