"""Reaches that leave their window: over the rest of a list, and over a heading's section."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence

import numpy
from numpy.typing import NDArray

from ..core.ranges import Grid, Range, Ranges, overlap, tidy
from ..core.records import Mark
from ..lang import Profile
from .scopes import parts
from .windows import Windows

_BULLET = r"[-–—*•·▪◦‣]|\(?(?:\d\d?|[a-z])[.)]"
# From a cue to the first item of the list below it.
_LIST_START = re.compile(
    rf"[^\n.:]{{0,80}}(?::[ \t\r]*\n\s*(?P<bullet>{_BULLET})?|\n\s*(?P<bare>{_BULLET}))"
)
_ITEM = r"[ \t]*(?P<item>(?:[^\s:]+[ \t]+){0,%d}[^\s:]+)[ \t\r]*(?=\n)"
_NEXT_BULLET = re.compile(rf"[ \t\r.;,]*\n\s*(?P<bullet>{_BULLET}){_ITEM % 9}")
_NEXT_LINE = re.compile(rf"[ \t\r.;,]*\n{_ITEM % 3}")
_ITEM_OF_A_SENTENCE = re.compile(r"[^,;/\n]*[,;/\n]?")
_LONGEST_ITEM = 6  # in words
_ITEMS_REACHED = 3  # after the first
_ALONE = re.compile(r"[ \t\r]*[:\n]")


def rest_of_list(windows: Windows, window: int, mark: Mark, limit: int, profile: Profile) -> Ranges:
    """The items before `limit` that go on a list which the mark reaches to its window's end."""
    rows, text = windows.rows, windows.text
    last = windows.bounds[window + 1] - 1
    start, end = mark.reach[-1][1], int(rows.ends[last])
    if start < mark.cue[-1][1] or any(map(str.isalnum, text[start:end])):
        return ()
    items: list[Range] = []
    if not rows.owned[last]:  # the sentence goes on
        final = rows.sentences.searchsorted(rows.sentences[last], "right") - 1
        stop = min(limit, int(rows.ends[final]))
        for match in _ITEM_OF_A_SENTENCE.finditer(text, start, stop):
            if _ends_a_list(match[0], profile):
                return tidy(text, items, ".,;")
            items.append(match.span())
        start = stop
    head = _LIST_START.match(text, mark.cue[-1][1])
    if head and head.end() < start:
        items += _lines(text, start, limit, head["bullet"] or head["bare"])
    return tidy(text, items, ".,;")


def long_list(text: str, mark: Mark, limit: int, profile: Profile) -> Ranges:
    """The bulleted items below a cue that reaches the first few, where a model may tire of them."""
    head = _LIST_START.match(text, mark.cue[-1][1])
    if not (head and (bullet := head["bullet"] or head["bare"])):
        return ()
    items = []
    for start, end in _lines(text, text.find("\n", head.end()), limit, bullet):
        if _ends_a_list(text[start:end], profile):
            break
        items.append((start, end))
    is_reached = all(overlap([item], mark.reach) for item in items[:_ITEMS_REACHED])
    return tidy(text, items[_ITEMS_REACHED:], ".,;") if is_reached else ()


def _ends_a_list(item: str, profile: Profile) -> bool:
    words = item.lower().split()
    return len(words) > _LONGEST_ITEM or not profile.list_ends.isdisjoint(words)


def _lines(text: str, start: int, limit: int, bullet: str | None) -> Iterator[Range]:
    pattern = _NEXT_BULLET if bullet else _NEXT_LINE
    while (match := pattern.match(text, start)) and match.end() <= limit:
        if bullet and match["bullet"][-1] != bullet[-1]:
            return
        yield match.span("item")
        start = match.end()


def stands_as_heading(text: str, cue: Range) -> bool:
    """Whether it starts a line, and is all of that line or is followed by a colon."""
    before = text[max(cue[0] - 20, 0) : cue[0]].rstrip(" \t")
    return before.endswith("\n") and bool(_ALONE.match(text, cue[1]))


class Sections:
    """The stretches between headings. A Doc's end closes its last one."""

    def __init__(self, windows: Windows, headings: Sequence[Range]):
        self.windows, self.headings = windows, Grid.of(sorted(set(headings)))
        self.owned = windows.rows.owned.nonzero()[0]
        self.starts = windows.rows.starts[self.owned]

    def rows_under(self, mark: Mark) -> NDArray | None:
        """The rows that a mark governs, or None if its cue is no heading."""
        own = self.headings.touched(mark.cue)
        if not own:
            return None
        offsets, start = self.windows.texts.offsets, self.headings.ends[own[-1]]
        following = bisect_left(self.headings.starts, start)
        end = offsets[bisect_right(offsets, start)]
        end = min([end, *self.headings.starts[following : following + 1]])
        return self.owned[slice(*self.starts.searchsorted([max(start, mark.cue[-1][1]), end]))]

    def turned_away(self, rows: NDArray, turn: re.Pattern[str], cues: Sequence[int]) -> NDArray:
        """Flags a section's rows from each turn to its sentence's end, or to the next cue."""
        windows, flags = self.windows, numpy.zeros(len(rows), bool)
        starts, ends = windows.rows.starts[rows], windows.rows.ends[rows]
        sentences = windows.rows.sentences[rows]
        for match in turn.finditer(windows.text, starts[0], ends[-1]) if len(rows) else ():
            first, cue = ends.searchsorted(match.start(), "right"), bisect_left(cues, match.start())
            last = sentences.searchsorted(sentences[first], "right")
            flags[first : min([last, *starts.searchsorted(cues[cue : cue + 1])])] = True
        return flags

    def reach(self, rows: NDArray, odds: NDArray) -> Ranges:
        if not len(rows):
            return ()
        own, bounds = self.windows.rows, numpy.array([0, len(rows)])
        words = ~own.punct[rows]
        # Punctuation parts no reach.
        return parts((odds > 0) | ~words, words, own.starts[rows], own.ends[rows], bounds)[0]
