"""From a model's cue scores, or from marks that are given, to cues in windows."""

import math
from bisect import bisect_left
from collections.abc import Iterable, Iterator, Mapping, Sequence

import numpy
from numpy.typing import NDArray

from ..core.kinds import Task, task_of
from ..core.ranges import Range, Ranges
from ..core.records import Mark
from . import layout as tags
from .exchange import Cue
from .layout import Layout, softmax
from .windows import Windows

# A cue that is less likely than this does not get a reach, even for the confidence.
FAINT = 0.03


def tag_chances(scores: NDArray, layout: Layout, task: Task) -> NDArray:
    """(rows, the layout's width) -> (tags, rows)"""
    return softmax(numpy.ascontiguousarray(scores[:, layout.tags(task.name)].T), axis=0)


def find_cues(
    windows: Windows, scores: NDArray, chances: NDArray, layout: Layout, task: Task
) -> list[Cue]:
    """The cues that the tags show, and after them the faint ones."""
    outside = chances[tags.OUTSIDE]
    rows = (outside < 1 - FAINT).nonzero()[0]
    if not len(rows):
        return []
    own = windows.rows
    best = (chances[1:, rows].argmax(axis=0) + 1).tolist()
    columns = windows.of_row, outside, own.starts, own.ends, own.owned
    values = zip(best, *(column[rows].tolist() for column in columns), strict=True)
    table = dict(zip(rows.tolist(), values, strict=True))
    types = _types(layout, task)
    cues = []
    for likely in (True, False):
        chosen = ((row, *facts[:2]) for row, facts in table.items() if (facts[2] < 0.5) == likely)
        for group in _group(chosen):
            tag, window, _, start, end, owned = table[group[0]]
            if not owned:
                continue
            chars = _ranges(group, [table[row][3:5] for row in group])
            cue = Cue(task, task.kind.name, window, group, chars)
            if tag == tags.PARTIAL and len(group) == 1:
                affix = task.convention.affixes or layout.edition == 1
                sign = () if affix else _split(windows.text, (start, end), layout, affix=False)
                if parts := sign or _split(windows.text, (start, end), layout, affix=True):
                    cue.chars, cue.stem, cue.affix = parts[:1], parts[1:], not sign
                elif affix:
                    continue
            if types:
                sums = scores[group, layout.types].sum(axis=0).tolist()
                cue.type = layout.labels[max(types, key=sums.__getitem__)]
            cue.chance = 1 - math.fsum(table[row][2] for row in group) / len(group)
            cues.append(cue)
    return cues


def _types(layout: Layout, task: Task) -> list[int]:
    known = layout.tasks.get(task.name) or layout.labels
    return [i for i, label in enumerate(layout.labels) if task.kind.open_types and label in known]


def _group(tagged: Iterable[tuple[int, int, int]]) -> list[list[int]]:
    """Rows with their tags and windows -> the rows of each cue."""
    groups: list[list[int]] = []
    current: list[int] = []
    waiting, previous = None, -1
    for row, tag, window in tagged:
        if window != previous:
            current, waiting, previous = [], None, window
        if tag == tags.RESUME and waiting:
            current = waiting
        elif not (tag == tags.INSIDE and current and current[-1] == row - 1):
            current = []
            groups.append(current)
            if tag == tags.OPEN:
                waiting = current
        current.append(row)
    return groups


def _ranges(rows: Sequence[int], edges: Sequence[Sequence[int]]) -> Ranges:
    ranges: list[Range] = []
    for number, (start, end) in enumerate(edges):
        joined = number and rows[number - 1] == rows[number] - 1
        ranges.append((ranges.pop()[0] if joined else start, end))
    return tuple(ranges)


def _split(text: str, token: Range, layout: Layout, affix: bool) -> Ranges:
    """The affix or glued sign of a token and its stem, or nothing if it has no such form."""
    start, end = token
    split = layout.profile.split_affix if affix else layout.profile.split_sign
    return tuple((start + a, start + b) for a, b in split(text[start:end]) or ())


def place(
    marks: Sequence[Mark], windows: Windows, layout: Layout, conventions: Mapping[str, str]
) -> Iterator[tuple[Mark, Cue]]:
    """Each of the sorted marks that starts in one of the windows, with its cue there."""
    if not marks:
        return
    owned = windows.rows.owned.nonzero()[0]
    ends = windows.rows.ends[owned].tolist()
    for mark in marks:
        first = bisect_left(ends, mark.cue[0][0] + 1)
        if first == len(ends) or windows.rows.starts[owned[first]] >= mark.cue[0][1]:
            continue
        window = int(windows.of_row[owned[first]])
        grid, task = windows.grid(window), task_of(mark.kind, conventions)
        positions = grid.touched(mark.cue)
        rows = [int(windows.bounds[window]) + position for position in positions]
        cue = Cue(task, mark.type, window, rows, mark.cue, fixed=True)
        for affix in (True, False)[: layout.edition] if len(rows) == 1 else ():
            parts = _split(windows.text, grid.ranges(positions)[0], layout, affix)
            if parts[:1] == mark.cue[:1]:
                cue.stem, cue.affix = parts[1:], affix
        yield mark, cue
