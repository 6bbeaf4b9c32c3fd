"""What some windows should be scored as, given the gold over their text or a teacher."""

import random
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy
from numpy.typing import NDArray

from ..core.kinds import CUE, REACH, SCOPE, TASKS, Task, task_of
from ..core.ranges import Grid
from ..core.records import Mark, Record
from ..runtime import layout as tags
from ..runtime.cues import find_cues, place, tag_chances
from ..runtime.exchange import MAX_DISTANCE, Cue, Queries, Request, Scores, Stage
from ..runtime.layout import Layout
from ..runtime.windows import Windows

UNKNOWN = -1
_PARTIAL_WEIGHT = 0.5
# The share of a teacher's cues whose scopes are taught, under conventions other than the default.
_OTHER_CONVENTIONS = 0.3


@dataclass(frozen=True)
class Teacher:
    stage: Stage
    layout: Layout


@dataclass
class Advice:
    """A teacher's scores for the windows that have no gold."""

    layout: Layout
    rows: NDArray
    cues: NDArray
    scopes: NDArray  # for the last rows of the queries
    typed: NDArray  # which of `rows` are cues with a type


@dataclass
class Targets:
    """Class numbers, with UNKNOWN where nothing was annotated."""

    layout: Layout
    request: Request
    cues: dict[str, NDArray]  # by task, for the windows' rows, as are the next two
    sections: dict[str, NDArray]
    types: NDArray
    foreign: NDArray  # for each of those rows and each type, whether the cue's task lacks it
    scopes: NDArray  # for the queries' rows, as are the next two
    reaches: NDArray
    reach_weights: NDArray
    advice: Advice | None
    taught: dict[str, set[str]]  # the tasks whose cues are taught, with their types


def make_targets(
    windows: Windows,
    gold: Sequence[Record],
    layout: Layout,
    conventions: Mapping[str, str],
    *,
    find: bool = True,
    teacher: Teacher | None = None,
) -> Targets:
    """gold: A record for each Doc. find: Whether to teach the cues, or only their scopes."""
    size = len(windows.rows.tokens)
    cue_tags, sections = ({slot: numpy.full(size, UNKNOWN) for slot in layout.slots} for _ in "12")
    types = numpy.full(size, UNKNOWN)
    foreign = numpy.zeros((size, len(layout.labels)), bool)
    taught: dict[str, set[str]] = {}
    records = {}
    grids = [windows.grid(number) for number in range(len(windows))]
    firsts = windows.docs.searchsorted(numpy.arange(len(gold) + 1))
    for doc, record in enumerate(gold):
        own = {**conventions, **record.conventions}
        tasks = {kind: task_of(kind, own) for kind in record.kinds}
        tasks = {kind: task for kind, task in tasks.items() if task.name in layout.slots}
        complete = [kind for kind in tasks if CUE[kind] not in record.partial]
        for kind in complete:
            cue_tags[tasks[kind].name][slice(*windows.bounds[firsts[doc : doc + 2]])] = tags.OUTSIDE
        marks, governed = (
            [windows.texts.to_batch(doc, mark) for mark in some if mark.kind in tasks]
            for some in (record.marks, record.sections)
        )
        for kind in complete:
            seen = {mark.type for mark in marks if mark.kind == kind and mark.type in layout.labels}
            taught.setdefault(tasks[kind].name, set()).update(seen)
        for number in range(*firsts[doc : doc + 2]):
            grid, origin = grids[number], windows.bounds[number]
            for mark in marks:
                if positions := grid.touched(mark.cue):
                    rows, task = origin + numpy.array(positions), tasks[mark.kind]
                    if mark.kind in complete:
                        cue_tags[task.name][rows] = _cue_tags(
                            windows, grid, mark, positions, layout
                        )
                    if task.kind.open_types and mark.type in layout.labels:
                        types[rows] = layout.labels.index(mark.type)
                        met = {*layout.tasks.get(task.name, ()), *taught.get(task.name, ())}
                        foreign[rows] = [t not in met | {mark.type} for t in layout.labels]
            for section in governed:
                own_rows = sections[tasks[section.kind].name][origin:]
                own_rows[grid.touched(section.cue)] = 0
                own_rows[grid.touched(section.reach)] = 1
        for mark in marks:
            if {SCOPE.get(mark.kind), REACH.get(mark.kind)} & record.layers:
                records[mark] = record, tasks[mark.kind]
    placed = list(place(sorted(records, key=lambda mark: mark.cue), windows, layout, conventions))
    cues = [replace(cue, task=records[mark][1]) for mark, cue in placed]
    advice = None
    if teacher and (raw := [not gold[doc].layers for doc in windows.docs]) and any(raw):
        advice, found = _advice(teacher, windows, numpy.flatnonzero(raw), layout)
        cues += found
        for name, known in teacher.layout.tasks.items():
            taught.setdefault(name, set()).update(known)
    queries = Queries.of(cues, windows, layout)
    scopes, reaches = numpy.full((2, len(queries.rows)), UNKNOWN)
    weights = numpy.zeros(len(queries.rows))
    for number, (mark, cue) in enumerate(placed):
        cells = slice(*queries.bounds[number : number + 2])
        positions = queries.rows[cells] - windows.bounds[cue.window]
        is_cue = queries.distances[cells] == MAX_DISTANCE
        scope, reach, weights[cells] = _scope_tags(grids[cue.window], mark, *records[mark])
        scopes[cells] = numpy.where(is_cue & (scope[0] != UNKNOWN), tags.CUE_TAG, scope[positions])
        reaches[cells] = numpy.where(is_cue, UNKNOWN, reach[positions])
    taught = taught if find else {}
    return Targets(
        layout,
        Request(windows, queries, cues=bool(taught)),
        {task: cue_tags[task] for task in taught},
        {task: sections[task] for task in taught},
        types,
        foreign,
        scopes,
        reaches,
        weights,
        advice,
        taught,
    )


def _cue_tags(
    windows: Windows, grid: Grid, mark: Mark, positions: list[int], layout: Layout
) -> list[int]:
    """Where a sign is glued to a word that it reaches, that token stands for the whole cue."""
    partial = []
    for position in positions:
        start, end = grid.starts[position], grid.ends[position]
        word, profile = windows.text[start:end], layout.profile
        cut = not any(a <= start and end <= b for a, b in mark.cue)
        glued = grid.touched(mark.reach).count(position) and profile.split_sign(word)
        partial.append(cut and bool(glued or (len(positions) == 1 and profile.split_affix(word))))
    if any(partial):
        return [tags.PARTIAL if flag else tags.OUTSIDE for flag in partial]
    rest = [tags.INSIDE if step == 1 else tags.RESUME for step in numpy.diff(positions)]
    return [tags.OPEN if tags.RESUME in rest else tags.BEGIN, *rest]


def _scope_tags(grid: Grid, mark: Mark, gold: Record, task: Task) -> tuple[NDArray, NDArray, float]:
    """The scope and the reach of each token of the window, and the reach's weight."""
    scope = numpy.full(len(grid), UNKNOWN)
    if task.kind.scope in gold.layers:
        scope[:] = tags.OUT
        scope[grid.touched(mark.scope)] = tags.IN
    partial = task.kind.reach in gold.partial
    reach = numpy.full(len(grid), UNKNOWN if partial else 0)
    if task.kind.reach not in gold.layers:
        reach[scope == tags.IN] = 1
        return scope, reach, task.convention.stand_in
    reach[grid.touched(mark.reach)] = 1
    return scope, reach, _PARTIAL_WEIGHT if partial else 1.0


def _advice(
    teacher: Teacher, windows: Windows, numbers: NDArray, layout: Layout
) -> tuple[Advice, list[Cue]]:
    """The teacher's scores, and the cues for which it gave scope scores."""
    part, origins = windows.take(numbers)
    scores: Scores = teacher.stage.predict(Request(part))
    assert scores.cues is not None
    cues, typed = [], numpy.zeros(len(origins), bool)
    for task in (TASKS[name] for name in teacher.layout.tasks if name in layout.slots):
        chances = tag_chances(scores.cues, teacher.layout, task)
        share = 1 if task.convention is task.kind.conventions[0] else _OTHER_CONVENTIONS
        for cue in find_cues(part, scores.cues, chances, teacher.layout, task):
            typed[cue.rows] |= task.kind.open_types
            if task.kind.reach and random.random() < share:
                cues.append(cue)
    queries = Queries.of(cues, part, layout)
    scopes = teacher.stage.predict(Request(part, queries, False, scores.vectors)).scopes
    scopes = numpy.zeros((0, tags.N_SCOPE_SCORES)) if scopes is None else scopes
    moved = [replace(c, window=numbers[c.window], rows=origins[c.rows].tolist()) for c in cues]
    return Advice(teacher.layout, origins, scores.cues, scopes, typed), moved
