"""Cut an annotated document into the sentences that training draws, each with its section."""

from bisect import bisect_left
from collections.abc import Iterator
from dataclasses import replace

from ..core.kinds import CONTEXT_KINDS, HEADING
from ..core.ranges import Grid, Range, intersect, tidy
from ..core.records import Mark, Record
from ..formats.tokens import english, sentences_of


def training_sentences(record: Record) -> Iterator[Record]:
    """A record without contexts is split as it stands. In others, reaches are cut apart."""
    if record.sections or set(CONTEXT_KINDS).isdisjoint(record.kinds):
        return record.split()
    sentences = record.sentences or sentences_of(english().tokenizer(record.text))
    cues = [replace(mark, reach=()) for mark in record.marks]
    grid = Grid.of(replace(record, sentences=sentences, marks=cues).whole_sentences())
    headings = Grid.of(sorted(mark.extent for mark in record.of_kind(HEADING)))
    marks, sections = [], []
    for mark in record.marks:
        own = grid.ranges(grid.touched(mark.cue))
        marks.append(replace(mark, reach=tidy(record.text, intersect(mark.reach, own))))
        if mark.kind in CONTEXT_KINDS and (governed := _section(record, mark, own[-1], headings)):
            for number in grid.touched([governed]):
                stretch = tidy(record.text, intersect(grid.ranges([number]), [governed]))
                reach = tidy(record.text, intersect(mark.reach, stretch))
                sections += [Mark(mark.kind, mark.kind, stretch, reach=reach)] * bool(stretch)
    ranges = list(zip(grid.starts, grid.ends, strict=True))
    return replace(record, marks=marks, sections=sections).split(ranges)


def _section(record: Record, mark: Mark, sentence: Range, headings: Grid) -> Range | None:
    """Up to the next heading; or, where headings are not marked, as far as the cue reaches."""
    start = mark.cue[-1][1]
    if headings.touched(mark.cue):
        following = bisect_left(headings.starts, start)
        return start, min([len(record.text), *headings.starts[following : following + 1]])
    if mark.reach and mark.reach[-1][1] > sentence[1] and HEADING not in record.kinds:
        return start, mark.reach[-1][1]
    return None
