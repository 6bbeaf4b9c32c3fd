"""From a model's scores to cues, scopes and reaches."""

import re
from collections.abc import Sequence
from dataclasses import replace

import numpy
from numpy.typing import NDArray

from ..records import HEDGE, NEGATION, Mark, Range, Ranges, subtract, tidy
from . import interface as tags
from .interface import Query, softmax
from .windows import Window

_AFFIX = re.compile(
    r"\w{2,}?(?P<suffix>less)(?:ly|ness)?|(?P<prefix>un|non|dis|in|im|il|ir|a)[\w-]{2,}", re.I
)
# The log-odds by which a scope with gaps must beat the best unbroken one.
_GAP_COST = {"bioscope": 12.0, "szeged": 12.0, "sherlock": 4.0}
# Added to each token's log-odds: on dev, Sherlock's long scopes come out too short without it.
_BIAS = {"bioscope": 0.0, "szeged": 0.0, "sherlock": 3.0}


def split_affix(word: str) -> tuple[Range, Range] | None:
    """The negating affix of a word and its stem, if it has that form."""
    match = _AFFIX.fullmatch(word) if len(word) < 50 else None
    if not match:
        return None
    if match["suffix"]:
        return match.span("suffix"), (0, match.start("suffix"))
    end = match.end("prefix")
    return (0, end), (end + (word[end] == "-"), len(word))


def find_cues(window: Window, scores: NDArray, task: int, labels: Sequence[str]) -> list[Query]:
    probs = softmax(scores[:, tags.tags_of(task)])
    cues: list[list[int]] = []
    affixes = set()
    waiting: list[list[int]] = []
    current: list[int] = []
    for position in numpy.flatnonzero(probs[:, tags.OUTSIDE] < 0.5).tolist():
        tag = 1 + int(probs[position, 1:].argmax())
        if tag == tags.RESUME and waiting:
            current = waiting[-1]
        elif not (tag == tags.INSIDE and current and current[-1] == position - 1):
            current = []
            cues.append(current)
            if tag == tags.OPEN:
                waiting.append(current)
            elif tag == tags.AFFIX:
                affixes.add(position)
        current.append(position)
    queries = []
    for positions in cues:
        if positions[0] not in window.owned:
            continue
        chars = window.grid.ranges(positions)
        if positions[0] in affixes and len(positions) == 1:
            start, end = chars[0]
            if not (split := split_affix(window.doc_text[start:end])):
                continue
            chars = ((start + split[0][0], start + split[0][1]),)
        type = NEGATION
        if tags.TASKS[task][0] == HEDGE:
            type = labels[scores[positions, tags.TYPES].sum(axis=0).argmax()] if labels else HEDGE
        score = 1 - float(probs[positions, tags.OUTSIDE].mean())
        queries.append(Query(Mark(type, chars, score=score), task, positions))
    return queries


def resolve(
    window: Window, query: Query, scores: NDArray, *, include_cue: bool, from_boundaries: bool
) -> Mark:
    """The query's mark, with its scope, reach and confidence."""
    cue = numpy.zeros(len(window), bool)
    cue[list(query.positions)] = True
    scope_scores = scores[:, tags.SCOPE_HEAD]
    odds = numpy.where(cue, 0, scope_scores[:, tags.IN] - scope_scores[:, tags.OUT])
    convention = tags.TASKS[query.task][1]
    if from_boundaries:
        inside = _between_boundaries(scores)
    else:
        inside = _best_scope(
            odds + _BIAS[convention] * ~cue, query.positions, _GAP_COST[convention]
        )
    scope = _parts(window, inside & ~cue)
    stem = _stem(window, query)
    if stem or include_cue:
        whole = _parts(window, inside | cue, keep=cue)
        token = window.grid.ranges(query.positions)
        scope = whole if include_cue else subtract(whole, subtract(token, stem))
        scope = tidy(window.doc_text, scope)
    reach_scores = scores[:, tags.REACH_HEAD]
    # A word with an affix names a state that holds, so it denies no mention.
    reach = () if stem else _parts(window, (reach_scores[:, 1] > reach_scores[:, 0]) & ~cue)
    margins = numpy.abs(odds[~cue & ~window.punct])
    sureness = float(1 / (1 + numpy.exp(-margins.min()))) if len(margins) else 1.0
    score = sureness * (1.0 if query.mark.score is None else query.mark.score)
    return replace(query.mark, scope=scope, reach=reach, score=score)


def _stem(window: Window, query: Query) -> Ranges:
    """The stem beside an affix cue, which is always in scope."""
    start, end = window.grid.ranges(query.positions)[0]
    if len(query.positions) > 1 or query.mark.cue[0] == (start, end):
        return ()
    split = split_affix(window.doc_text[start:end])
    if not split or query.mark.cue[0] != (start + split[0][0], start + split[0][1]):
        return ()
    return ((start + split[1][0], start + split[1][1]),)


def _best_scope(odds: NDArray, positions: Sequence[int], gap_cost: float) -> NDArray:
    """The best unbroken stretch round the cue, unless the tokens clearly favour gaps."""
    totals = numpy.concatenate([[0], numpy.cumsum(odds)])
    first, last = positions[0], positions[-1] + 1
    start, end = totals[: first + 1].argmin(), last + totals[last:].argmax()
    inside = odds > 0
    if odds[inside].sum() - (totals[end] - totals[start]) < gap_cost:
        inside[:] = False
        inside[start:end] = True
    return inside


def _between_boundaries(scores: NDArray) -> NDArray:
    """Each predicted start, up to the next predicted end."""
    starts, ends = (
        numpy.flatnonzero(scores[:, head].argmax(axis=1) == tags.BOUNDARY)
        for head in (tags.START_HEAD, tags.END_HEAD)
    )
    inside = numpy.zeros(len(scores), bool)
    for start, following in zip(starts, numpy.searchsorted(ends, starts), strict=True):
        if following < len(ends):
            inside[start : ends[following] + 1] = True
    return inside


def _parts(window: Window, inside: NDArray, keep: NDArray | None = None) -> Ranges:
    """The runs of `inside`, less the punctuation at their edges."""
    words = numpy.flatnonzero(inside & (~window.punct if keep is None else keep | ~window.punct))
    if not len(words):
        return ()
    runs = numpy.cumsum(~inside)[words]
    last = numpy.append(runs[1:] != runs[:-1], True)
    first = numpy.append(True, last[:-1])
    return tuple(
        zip(window.starts[words[first]].tolist(), window.ends[words[last]].tolist(), strict=True)
    )
