"""Change a record's text, and move its marks with it."""

import random
import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import partial

from ..core.ranges import Range, Ranges, tidy
from ..core.records import Record

Edit = tuple[int, int, str]


def edit(record: Record, edits: Iterable[Edit]) -> Record:
    """Replace stretches of text that do not overlap, and move the marks with them."""
    text, marks = record.text, record.marks + record.sections
    for start, end, new in sorted(edits, reverse=True):
        text = text[:start] + new + text[end:]
        marks = [mark.map(partial(_move, start, end, len(new))) for mark in marks]
    if text == record.text:
        return record
    marks = [mark.map(lambda ranges: tidy(text, ranges)) for mark in marks]
    if not text.strip() or not all(mark.cue for mark in marks):
        return record
    count = len(record.marks)
    return replace(record, text=text, marks=marks[:count], sections=marks[count:], mentions=[])


def _move(start: int, end: int, length: int, ranges: Ranges) -> Iterator[Range]:
    growth = length - (end - start)
    for a, b in ranges:
        left = a + growth if a >= end else min(a, start)
        yield left, b if b <= start else max(b + growth, start + length)


def matches(record: Record, pattern: str, new: str, chance: float = 1.0) -> list[Edit]:
    found = re.finditer(pattern, record.text)
    return [(*match.span(), match.expand(new)) for match in found if random.random() < chance]
