"""Annotations as character ranges over a text, free of any tokenisation."""

from bisect import bisect_left
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

from .kinds import ASSERTION_KINDS, CUE, REACH, SCOPE, kinds_in, layers_of
from .ranges import Range, Ranges


@dataclass(frozen=True, slots=True)
class Mark:
    """One cue, its scope, and its reach: the stretches whose mentions it qualifies."""

    kind: str
    type: str
    cue: Ranges
    scope: Ranges = ()
    reach: Ranges = ()
    score: float | None = None

    @property
    def extent(self) -> Range:
        ranges = self.cue + self.scope + self.reach
        return min(start for start, _ in ranges), max(end for _, end in ranges)

    def map(self, change: Callable[[Ranges], Iterable[Range]]) -> "Mark":
        cue, scope, reach = change(self.cue), change(self.scope), change(self.reach)
        return Mark(self.kind, self.type, tuple(cue), tuple(scope), tuple(reach), self.score)

    def shift(self, by: int) -> "Mark":
        return self.map(lambda ranges: [(start + by, end + by) for start, end in ranges])


class Mention(NamedTuple):
    """A stretch that someone asks about, and its answers. None is unknown."""

    start: int
    end: int
    assertion: str | None = None
    context: tuple[str, ...] | None = None
    label: str = ""

    def shift(self, by: int) -> "Mention":
        return self._replace(start=self.start + by, end=self.end + by)


@dataclass
class Record:
    """A text and its marks.

    `layers` names the span groups that are annotated: an empty layer means "none here", a missing
    one "unknown". A `partial` layer is right where it marks something, and unknown elsewhere.
    `sections` is for sentences that were cut from under a heading: the `cue` of each is the
    stretch that the heading governs. `language` is that of the pipeline that predicted the marks,
    and decides which word heads a mention. No format stores it.
    """

    text: str
    marks: list[Mark] = field(default_factory=list)
    id: str = ""
    layers: frozenset[str] = layers_of(ASSERTION_KINDS)
    partial: frozenset[str] = frozenset()
    conventions: dict[str, str] = field(default_factory=dict)
    sentences: list[Range] = field(default_factory=list)
    mentions: list[Mention] = field(default_factory=list)
    meta: dict[str, Any] = field(default_factory=dict)
    sections: list[Mark] = field(default_factory=list)
    language: str = "en"

    @property
    def kinds(self) -> tuple[str, ...]:
        return kinds_in(self.layers)

    def of_kind(self, *kinds: str) -> list[Mark]:
        return [mark for mark in self.marks if mark.kind in kinds]

    def only(self, kinds: Iterable[str]) -> "Record":
        """The record with all other kinds unknown."""
        kinds = list(kinds)
        return replace(
            self,
            marks=self.of_kind(*kinds),
            layers=self.layers & layers_of(kinds),
            sections=[section for section in self.sections if section.kind in kinds],
        )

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
        marks, sections = (sorted(own, key=_start) for own in (self.marks, self.sections))
        mentions = sorted(self.mentions, key=_start)
        for start, end in ranges or self.whole_sentences():
            yield replace(
                self,
                text=self.text[start:end],
                marks=_within(marks, start, end),
                sections=_within(sections, start, end),
                sentences=[],
                mentions=[m for m in _within(mentions, start, end) if m.end <= end - start],
                meta={},
            )


def _start(item: Mark | Mention) -> int:
    return item.start if isinstance(item, Mention) else item.cue[0][0]


def _within(items: Sequence[Any], start: int, end: int) -> list[Any]:
    first, last = (bisect_left(items, edge, key=_start) for edge in (start, end))
    return [item.shift(-start) for item in items[first:last]]


def layers_used(marks: Sequence[Mark]) -> frozenset[str]:
    """The layers that must exist to hold these marks."""
    return frozenset(
        table[mark.kind]
        for mark in marks
        for table, needed in (
            (CUE, True),
            (SCOPE, mark.scope),
            (REACH, mark.reach or mark.kind not in SCOPE),
        )
        if needed and mark.kind in table
    )


def join(records: Sequence[Record], gaps: Iterable[str]) -> Record:
    """One record whose sentences are `records`, each followed by its gap."""
    joined = replace(records[0], marks=[], sentences=[], mentions=[], meta={}, sections=[])
    texts, offset = [], 0
    for record, gap in zip(records, gaps, strict=False):
        joined.marks += [mark.shift(offset) for mark in record.marks]
        joined.sections += [section.shift(offset) for section in record.sections]
        joined.mentions += [mention.shift(offset) for mention in record.mentions]
        joined.sentences.append((offset, offset + len(record.text)))
        texts += [record.text, gap]
        offset += len(record.text) + len(gap)
    joined.text = "".join(texts[:-1])
    return joined
