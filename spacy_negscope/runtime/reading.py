"""The one way in which any model reads Docs: each stage answers, or passes a window on."""

from bisect import bisect_right
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import pairwise

import numpy
from numpy.typing import NDArray

from ..core.assertion import PRECEDENCE
from ..core.kinds import ASSERTION, CONTEXT, FAMILY, HEADING, KINDS, Task
from ..core.ranges import Grid, Ranges, tidy
from ..core.records import Mark
from . import confidence, structure
from .cues import FAINT, find_cues, place, tag_chances
from .exchange import Cue, Queries, Request, Stage
from .flat import bounds_of, runs, spread
from .layout import OUTSIDE, Layout, sigmoid
from .scopes import resolve
from .windows import Windows

# Assertions and contexts are passed on apart, so that asking for contexts changes no assertion.
_ASSERTIONS, _CONTEXTS = range(2)
_QUERY_ROWS = 20_000  # at once
# The share of a window's tokens that a cue too faint to be resolved is taken to reach.
_FAINT_REACH = 0.3
_LIST_CHANCE = 0.97
# A window with more cues than this, in more than this share of its tokens, is not passed on.
_PACKED_CUES, _PACKED_SHARE = 12, 0.4


@dataclass(frozen=True)
class Plan:
    """What to read in some windows. Its ranges count the characters of the batch's text."""

    layout: Layout
    tasks: Sequence[Task]  # whose cue scores to read
    conventions: Mapping[str, str] = field(default_factory=dict)
    fixed: Sequence[Mark] = ()  # cues that the user gave, in text order
    ignored: Grid = Grid([], [])
    include_cue: bool = False
    find: bool = True  # if not, the only cues to find are the headings that end sections
    faint: bool = True  # whether unlikely cues get reaches too, for the confidence


@dataclass(frozen=True)
class Reading:
    """The answer for one Doc."""

    marks: list[Mark]
    evidence: NDArray  # for the confidence: (4, tokens)


def read(stages: Sequence[Stage], windows: Windows, plan: Plan) -> list[Reading]:
    reader = _Reader(windows, plan)
    for stage in stages:
        reader.run(stage)
    reader.follow_sections()
    if plan.layout.edition > 1:
        reader.follow_lists()
    return reader.readings()


def _side(kind: str) -> int:
    return _ASSERTIONS if KINDS[kind].role == ASSERTION else _CONTEXTS


@dataclass(slots=True)
class _Found:
    window: int
    mark: Mark
    fixed: bool


class _Reader:
    def __init__(self, windows: Windows, plan: Plan):
        self.windows, self.plan, self.layout = windows, plan, plan.layout
        size = len(windows.rows.tokens)
        self.found: list[_Found] = []
        self.waiting = numpy.zeros((2, len(windows)), bool)
        self.waiting[[_side(task.kind.name) for task in plan.tasks]] = True
        self.given = numpy.zeros_like(self.waiting)
        self.placed = set()
        for mark, cue in place(plan.fixed, windows, self.layout, plan.conventions):
            self.given[_side(mark.kind), cue.window] = True
            self.placed.add(mark)
        self.waiting |= self.given
        self.unsure = numpy.zeros_like(self.waiting)
        # For each row, the probability that a kind reaches it, and that its heading would.
        self.chances = {kind: numpy.zeros(size, "float32") for kind in PRECEDENCE}
        self.first_chances = self.chances
        self.section_odds = {
            task.kind.name: numpy.zeros(size, "float32")
            for task in plan.tasks
            if task.kind.role == CONTEXT
        }

    def run(self, stage: Stage) -> None:
        if stage.gate and self.waiting.any():
            # A section holds sentences without any cue, so contexts pass no gate.
            tasks = [task for task in self.plan.tasks if task.kind.role == ASSERTION]
            opens = stage.gate(self.windows, [self.layout.slots.index(t.name) for t in tasks])
            self.waiting[_ASSERTIONS] &= self.given[_ASSERTIONS] | opens
        self.found = [f for f in self.found if not self.waiting[_side(f.mark.kind), f.window]]
        self.unsure = numpy.zeros_like(self.waiting)
        numbers = numpy.flatnonzero(self.waiting.any(axis=0))
        for some in runs(self.windows.lengths[numbers], stage.rows_at_once):
            self._read(stage, numbers[some])
        if stage.doubt:
            self._doubt_sections(stage.doubt.reach)
            if stage.doubt.cue < 1:
                self.first_chances = {kind: own.copy() for kind, own in self.chances.items()}
                self.unsure[_ASSERTIONS] &= ~self._packed()
        self.waiting = self.waiting & self.unsure

    def _packed(self) -> NDArray:
        """The windows in which cues stand so close that each has only a word or so to reach."""
        numbers = [found.window for found in self.found if found.mark.kind in self.chances]
        counts = numpy.bincount(numpy.array(numbers, "int64"), minlength=len(self.windows))
        windows = self.windows
        sizes = numpy.bincount(windows.of_row[windows.rows.owned], minlength=len(windows))
        return (counts > _PACKED_CUES) & (counts > _PACKED_SHARE * sizes)

    def _read(self, stage: Stage, numbers: NDArray) -> None:
        part, origins = self.windows.take(numbers)
        waiting, plan, doubt = self.waiting[:, numbers], self.plan, stage.doubt
        scores = stage.predict(Request(part, cues=bool(plan.tasks)))
        cues = [cue for _, cue in place(plan.fixed, part, self.layout, plan.conventions)]
        taken = Grid.of([chars for cue in cues for chars in cue.chars])
        only_gates = bool(doubt and doubt.cue >= 1)
        for task in plan.tasks:
            assert scores.cues is not None
            kind, side = task.kind.name, _side(task.kind.name)
            asked = waiting[side].repeat(part.lengths)
            tags = tag_chances(scores.cues, self.layout, task)
            chances = 1 - tags[OUTSIDE]
            find = plan.find or kind == HEADING
            if doubt and find:
                unsure = (chances > doubt.no_cue) & (chances <= doubt.cue)
                self.unsure[side, numbers] |= part.any(unsure)
            if kind in self.chances:
                faint = numpy.maximum.reduceat(chances * (chances <= FAINT), part.bounds[:-1])
                self.chances[kind][origins[asked]] = (
                    _FAINT_REACH * faint.repeat(part.lengths)[asked]
                )
            elif kind in self.section_odds:
                odds = scores.cues[asked, self.layout.section(task.name)]
                self.section_odds[kind][origins[asked]] = odds
            if find and (not only_gates or side == _CONTEXTS):
                cues += [
                    cue
                    for cue in find_cues(part, scores.cues, tags, self.layout, task)
                    if (cue.chance > 0.5 or (side == _ASSERTIONS and self.plan.faint))
                    and not self._barred(cue, taken)
                ]
        cues = [cue for cue in cues if waiting[_side(cue.task.kind.name), cue.window]]
        if only_gates:
            self.unsure |= self.given
        resolvable = [bool(cue.task.kind.reach) and not only_gates for cue in cues]
        self.found += [
            _Found(numbers[c.window], Mark(c.task.kind.name, c.type, c.chars), c.fixed)
            for c, wanted in zip(cues, resolvable, strict=True)
            if not wanted
        ]
        cues = sorted(
            (c for c, w in zip(cues, resolvable, strict=True) if w), key=lambda c: c.window
        )
        for some in _whole_windows(cues, part):
            self._resolve(stage, part, numbers, origins, some, scores.vectors)

    def _barred(self, cue: Cue, taken: Grid) -> bool:
        """Whether the user's own cues or exceptions overrule it. Headings always end sections."""
        ignored = self.plan.ignored
        if not (len(taken) or len(ignored)) or cue.task.kind.name == HEADING:
            return False
        return bool(ignored.touched(cue.chars) or taken.touched(cue.chars))

    def _resolve(
        self,
        stage: Stage,
        part: Windows,
        numbers: NDArray,
        origins: NDArray,
        cues: list[Cue],
        vectors: object,
    ) -> None:
        queries = Queries.of(cues, part, self.layout)
        scores = stage.predict(Request(part, queries, cues=False, vectors=vectors)).scopes
        assert scores is not None
        result = resolve(
            part, cues, queries, scores, self.layout, include_cue=self.plan.include_cue
        )
        kinds = numpy.array([cue.task.kind.name for cue in cues])
        chances = numpy.array([cue.chance for cue in cues], "float32")
        reached = result.reached * chances.repeat(queries.lengths)
        for kind, table in self.chances.items():
            own = (kinds == kind).repeat(queries.lengths)
            numpy.maximum.at(table, origins[queries.rows[own]], reached[own])
        windows = numbers[queries.windows].tolist()
        for number, (cue, mark) in enumerate(zip(cues, result.marks, strict=True)):
            if cue.chance <= 0.5:
                continue
            self.found.append(_Found(windows[number], mark, cue.fixed))
            if stage.doubt and (
                result.reach_sureness[number] < stage.doubt.reach
                or (cue.task.kind.scope and result.scope_sureness[number] < stage.doubt.scope)
            ):
                self.unsure[_side(mark.kind), windows[number]] = True

    def _governed(self) -> list[tuple[_Found, NDArray, structure.Sections]]:
        """The context cues that are headings, each with the rows of its section."""
        cues = [found for found in self.found if found.mark.kind in self.section_odds]
        if not cues:
            return []
        text = self.windows.text
        headings = [found.mark.extent for found in self.found if found.mark.kind == HEADING]
        headings += [
            found.mark.cue[0]
            for found in cues
            if found.fixed and structure.stands_as_heading(text, found.mark.cue[0])
        ]
        sections = structure.Sections(self.windows, headings)
        under = ((found, sections.rows_under(found.mark)) for found in cues)
        return [(found, rows, sections) for found, rows in under if rows is not None]

    def _doubt_sections(self, least: float) -> None:
        for found, rows, _ in self._governed():
            rows = rows[~self.windows.rows.punct[rows]]
            unsure = sigmoid(abs(self.section_odds[found.mark.kind][rows])) <= least
            self.unsure[_CONTEXTS, self.windows.of_row[rows[unsure]]] = True

    def follow_sections(self) -> None:
        relatives = sorted(f.mark.cue[0][0] for f in self.found if f.mark.kind == FAMILY)
        for found, rows, sections in self._governed():
            odds = self.section_odds[found.mark.kind][rows]
            if found.mark.kind == FAMILY:
                odds[sections.turned_away(rows, self.layout.profile.own_subject, relatives)] = -1
            found.mark = replace(found.mark, reach=sections.reach(rows, odds))

    def follow_lists(self) -> None:
        windows = self.windows
        own = sorted(
            (found for found in self.found if found.mark.kind in self.chances),
            key=lambda found: found.mark.cue,
        )
        starts = numpy.array([found.mark.cue[0][0] for found in own] + [len(windows.text)])
        ends = windows.rows.ends[windows.bounds[1:] - 1].tolist()
        text, profile = windows.text, self.layout.profile

        def limit(window: int, place: int) -> int:
            doc_end = windows.texts.offsets[windows.docs[window] + 1]
            return min(doc_end, int(starts[starts.searchsorted(place)]))

        for found in own:
            mark, window = found.mark, found.window
            if not mark.reach:
                continue
            rest: Ranges = ()
            if text.find("\n", mark.cue[-1][1], mark.reach[-1][1]) >= 0:
                rest = structure.long_list(text, mark, limit(window, mark.cue[-1][1]), profile)
            if mark.reach[-1][1] >= (end := ends[window]) - 3:
                rest += structure.rest_of_list(windows, window, mark, limit(window, end), profile)
            if rest:
                found.mark = replace(mark, reach=tidy(windows.text, mark.reach + rest))
                for chances in (self.chances, self.first_chances):
                    chances[mark.kind][self._rows(rest)] = _LIST_CHANCE

    def _rows(self, ranges: Sequence[tuple[int, int]]) -> NDArray:
        """The owned rows that some ranges touch."""
        owned, starts, ends = self._owned
        edges = numpy.array(ranges, "int64").reshape(-1, 2)
        first = ends.searchsorted(edges[:, 0], "right")
        return owned[spread(first, starts.searchsorted(edges[:, 1]) - first)]

    @cached_property
    def _owned(self) -> tuple[NDArray, NDArray, NDArray]:
        rows = self.windows.rows
        owned = rows.owned.nonzero()[0]
        return owned, rows.starts[owned], rows.ends[owned]

    def readings(self) -> list[Reading]:
        windows, texts = self.windows, self.windows.texts
        marks = [found.mark for found in self.found if found.mark.kind != HEADING]
        marks += [mark for mark in self.plan.fixed if mark not in self.placed]  # on whitespace
        reached = {kind: numpy.zeros(len(own), bool) for kind, own in self.chances.items()}
        for kind, flags in reached.items():
            flags[self._rows([r for mark in marks if mark.kind == kind for r in mark.reach])] = True
        owned, bounds = self._owned[0], bounds_of([len(doc) for doc in texts.docs])
        table = numpy.zeros((4, bounds[-1]), "float32")
        tokens = windows.token_numbers[owned]
        table[:, tokens] = confidence.evidence(self.chances, self.first_chances, reached)[:, owned]
        readings = [Reading([], table[:, a:b]) for a, b in pairwise(bounds.tolist())]
        for mark in marks:
            doc = bisect_right(texts.offsets, mark.cue[0][0]) - 1
            readings[doc].marks.append(texts.to_doc(doc, mark))
        return readings


def _whole_windows(cues: list[Cue], windows: Windows) -> list[list[Cue]]:
    """Cues in window order, in groups of bounded size that part no window's cues."""
    if not cues:
        return []
    counts = numpy.bincount([cue.window for cue in cues], minlength=len(windows))
    firsts = bounds_of(counts)
    groups = runs(counts * windows.lengths, _QUERY_ROWS)
    return [own for some in groups if (own := cues[firsts[some.start] : firsts[some.stop]])]
