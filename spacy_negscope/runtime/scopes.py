"""From a model's scope scores to marks. All the cues of a batch are resolved at once."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy
from numpy.typing import NDArray

from ..core.ranges import Ranges, subtract, tidy
from ..core.records import Mark
from . import layout as tags
from .brackets import balanced
from .exchange import MAX_DISTANCE, Cue, Queries
from .flat import steps
from .layout import Layout, sigmoid
from .windows import Windows


@dataclass(frozen=True)
class Resolved:
    marks: list[Mark]
    reached: NDArray  # for each row of the queries, the probability that its cue reaches it
    reach_sureness: NDArray  # for each cue, that of its least certain word
    scope_sureness: NDArray


def resolve(
    windows: Windows,
    cues: Sequence[Cue],
    queries: Queries,
    scores: NDArray,
    layout: Layout,
    *,
    include_cue: bool,
) -> Resolved:
    rows, firsts = windows.rows, queries.bounds[:-1]
    is_cue = queries.distances == MAX_DISTANCE
    free, words = ~is_cue, ~rows.punct[queries.rows]
    odds = (scores[:, tags.IN] - scores[:, tags.OUT]) * free
    reach_odds = scores[:, tags.REACH_HEAD.stop - 1] - scores[:, tags.REACH_HEAD.start]
    if layout.boundary == "only":
        inside = numpy.concatenate([between_boundaries(s) for s in numpy.split(scores, firsts[1:])])
    else:
        inside = _best_scopes(cues, queries, scores, odds, layout.boundary != "none")
    # Only a reach may cross a sentence start that the Doc declares.
    sentences = rows.sentences[[cue.rows[0] for cue in cues]].repeat(queries.lengths)
    inside &= rows.sentences[queries.rows] == sentences

    def runs(flags: NDArray, kept: NDArray) -> list[Ranges]:
        return parts(
            flags, kept, rows.starts[queries.rows], rows.ends[queries.rows], queries.bounds
        )

    scopes, reaches = runs(inside & free, words), runs((reach_odds > 0) & free, words)
    if include_cue or any(cue.stem for cue in cues):
        wholes = runs(inside | is_cue, words | is_cue)
    scope_sureness, reach_sureness = (
        sigmoid(
            numpy.minimum.reduceat(
                numpy.where(free & words, abs(x), numpy.inf), firsts, dtype=float
            )
        )
        for x in (odds, reach_odds)
    )
    marks, reached = [], sigmoid(reach_odds) * free
    for number, (cue, sureness) in enumerate(zip(cues, scope_sureness.tolist(), strict=True)):
        scope, reach, kind = scopes[number], reaches[number], cue.task.kind
        if include_cue:
            scope = tidy(windows.text, wholes[number])
        if cue.stem:
            token = ((min(cue.chars[0] + cue.stem[0]), int(rows.ends[cue.rows[0]])),)
            if not include_cue:
                scope = tidy(windows.text, subtract(wholes[number], subtract(token, cue.stem)))
            own = slice(*queries.bounds[number : number + 2])
            if cue.affix:
                # A word with an affix names a state that holds, so it denies no mention.
                reach, reached[own] = (), 0
            else:
                reach = tidy(windows.text, reach + cue.stem)
                reached[own] += is_cue[own]
        if not kind.scope:
            scope, sureness = (), reach_sureness[number]
        elif scope and layout.edition > 1:
            first, last = windows.bounds[cue.window : cue.window + 2]
            window = int(rows.starts[first]), int(rows.ends[last - 1])
            scope = balanced(windows.text, window, cue.chars, scope)
        marks.append(Mark(kind.name, cue.type, cue.chars, scope, reach, sureness * cue.chance))
    return Resolved(marks, reached, reach_sureness, scope_sureness)


def _best_scopes(
    cues: Sequence[Cue], queries: Queries, scores: NDArray, odds: NDArray, use_edges: bool
) -> NDArray:
    """The best unbroken stretch round each cue, unless the tokens clearly favour gaps."""
    lengths, is_cue = queries.lengths[:, None], queries.distances == MAX_DISTANCE
    columns = numpy.arange(lengths.max())
    present = columns < lengths

    def padded(values: NDArray) -> NDArray:
        table = numpy.zeros(present.shape)
        table[present] = values
        return table

    def best(table: NDArray, start: NDArray | int, end: NDArray) -> NDArray:
        return numpy.where((columns >= start) & (columns < end) & present, table, -numpy.inf)

    settings = [(c.task.convention.bias, c.task.convention.gap_cost) for c in cues]
    bias, gap_cost = numpy.array(settings).T
    biased = padded(odds + bias.repeat(queries.lengths) * ~is_cue)
    origins = queries.rows[queries.bounds[:-1], None]
    edges = numpy.array([(cue.rows[0], cue.rows[-1] + 1) for cue in cues]) - origins
    first, last, each = edges[:, :1], edges[:, 1:], numpy.arange(len(cues))[:, None]
    through = biased.cumsum(axis=1)
    # What a stretch gains by starting at a token, and by ending at one.
    opening, closing = best(biased - through, 0, first + 1), best(through, last - 1, lengths)
    unbroken = biased.clip(0).sum(axis=1) - opening.max(axis=1) - closing.max(axis=1) < gap_cost
    if use_edges:
        starts, ends = (
            padded(scores[:, head][:, tags.BOUNDARY] - _log_sum(scores[:, head]))
            for head in (tags.START_HEAD, tags.END_HEAD)
        )
        # The cue is no part of the scope, so a stretch that stops at it has its edge beyond it.
        starts[each, first] = best(starts, first, last + 1).max(axis=1, keepdims=True)
        ends[each, last - 1] = best(ends, first - 1, last).max(axis=1, keepdims=True)
        opening, closing = opening + starts, closing + ends
    stretch = (columns >= opening.argmax(axis=1)[:, None]) & (
        columns <= closing.argmax(axis=1)[:, None]
    )
    return numpy.where(unbroken[:, None], stretch, biased > 0)[present]


def _log_sum(scores: NDArray) -> NDArray:
    columns = numpy.ascontiguousarray(scores.T)
    top = columns.max(axis=0)
    return top + numpy.log(numpy.exp(columns - top).sum(axis=0))


def between_boundaries(scores: NDArray) -> NDArray:
    """Each predicted start of one cue's scope, up to the next predicted end."""
    starts, ends = (
        numpy.flatnonzero(scores[:, head].argmax(axis=1) == tags.BOUNDARY)
        for head in (tags.START_HEAD, tags.END_HEAD)
    )
    inside = numpy.zeros(len(scores), bool)
    for start, following in zip(starts, numpy.searchsorted(ends, starts), strict=True):
        if following < len(ends):
            inside[start : ends[following] + 1] = True
    return inside


def parts(
    inside: NDArray, words: NDArray, starts: NDArray, ends: NDArray, bounds: NDArray
) -> list[Ranges]:
    """For each sequence, the runs of `inside` as characters, trimmed to words at their edges."""
    breaks = ~inside
    breaks[bounds[:-1]] = True
    kept = (inside & words).nonzero()[0]
    opens = steps(breaks.cumsum()[kept]).nonzero()[0]
    first, last = kept[opens], kept[numpy.roll(opens, -1) - 1]
    ranges = tuple(zip(starts[first].tolist(), ends[last].tolist(), strict=True))
    cuts = first.searchsorted(bounds).tolist()
    return [ranges[a:b] for a, b in zip(cuts, cuts[1:], strict=False)]
