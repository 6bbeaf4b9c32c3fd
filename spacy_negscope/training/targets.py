"""What a window should be scored as, given the gold marks over its text."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy
from numpy.typing import NDArray

from ..records import CUE, HEDGE, REACH, SCOPE, Mark, Record
from ..runtime import interface as tags
from ..runtime.decode import split_affix
from ..runtime.interface import Query
from ..runtime.windows import Window

UNKNOWN = -1
# Where a corpus has no reaches, its scopes stand in for them at this weight. Sherlock's take in
# the subject, which is seldom what is denied.
_STAND_IN_WEIGHT = {"bioscope": 0.15, "szeged": 0.15, "sherlock": 0.02}
_PARTIAL_WEIGHT = 0.5


@dataclass
class Target:
    """Class numbers for each token, with UNKNOWN where nothing was annotated."""

    types: NDArray
    cues: dict[int, NDArray] = field(default_factory=dict)  # by task
    queries: list[Query] = field(default_factory=list)
    scopes: list[NDArray] = field(default_factory=list)  # by query, as are the next two
    reaches: list[NDArray] = field(default_factory=list)
    reach_weights: list[float] = field(default_factory=list)


def make_target(
    window: Window, gold: Record, conventions: Mapping[str, str], labels: Sequence[str]
) -> Target:
    target = Target(numpy.full(len(window), UNKNOWN))
    for kind in gold.kinds:
        convention = gold.conventions.get(kind, conventions[kind])
        task = tags.TASKS.index((kind, convention))
        cue_tags = numpy.full(len(window), tags.OUTSIDE)
        if CUE[kind] not in gold.partial:
            target.cues[task] = cue_tags
        for mark in gold.of_kind(kind):
            if not (positions := window.grid.touched(mark.cue)):
                continue
            cue_tags[positions] = _cue_tags(window, mark, positions)
            if kind == HEDGE and mark.type in labels:
                target.types[positions] = labels.index(mark.type)
            if window.owns(mark.cue[0][0]) and {SCOPE[kind], REACH[kind]} & gold.layers:
                _add_query(target, window, gold, Query(mark, task, positions))
    return target


def _cue_tags(window: Window, mark: Mark, positions: list[int]) -> list[int]:
    if len(positions) == 1:
        start, end = window.grid.ranges(positions)[0]
        split = split_affix(window.doc_text[start:end])
        return [tags.AFFIX if split and mark.cue[0] != (start, end) else tags.BEGIN]
    rest = [tags.INSIDE if step == 1 else tags.RESUME for step in numpy.diff(positions)]
    return [tags.OPEN if tags.RESUME in rest else tags.BEGIN, *rest]


def _add_query(target: Target, window: Window, gold: Record, query: Query) -> None:
    mark, cue = query.mark, list(query.positions)
    scope = numpy.full(len(window), UNKNOWN)
    if SCOPE[mark.kind] in gold.layers:
        scope[:] = tags.OUT
        scope[window.grid.touched(mark.scope)] = tags.IN
        scope[cue] = tags.CUE_TAG
    partial = REACH[mark.kind] in gold.partial
    reach = numpy.full(len(window), UNKNOWN if partial else 0)
    if REACH[mark.kind] in gold.layers:
        reach[window.grid.touched(mark.reach)] = 1
        weight = _PARTIAL_WEIGHT if partial else 1.0
    else:
        reach[scope == tags.IN] = 1
        weight = _STAND_IN_WEIGHT[tags.TASKS[query.task][1]]
    reach[cue] = UNKNOWN
    target.queries.append(query)
    target.scopes.append(scope)
    target.reaches.append(reach)
    target.reach_weights.append(weight)
