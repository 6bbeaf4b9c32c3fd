"""From a model's scores to cues, scopes and reaches."""

import math
import re
from collections.abc import Sequence

import numpy
from numpy.typing import NDArray

from ..records import HEDGE, NEGATION, Mark, Range, Ranges, subtract, tidy
from . import interface as tags
from .interface import Query, softmax
from .windows import Window

_AFFIX = re.compile(
    r"\w{2,}?(?P<suffix>less)(?:ly|ness)?|(?P<prefix>un|non|dis|in|im|il|ir|a)[\w-]{2,}", re.I
)
_RUN = re.compile(b"\x01+")  # of true values, in the bytes of an array
# The log-odds by which a scope with gaps must beat the best unbroken one.
_GAP_COST = {"bioscope": 12.0, "szeged": 12.0, "sherlock": 4.0}
# Added to each token's log-odds: on dev, Sherlock's long scopes come out too short without it.
_BIAS = {"bioscope": 0.0, "szeged": 0.0, "sherlock": 1.5}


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
    own = scores[:, tags.tags_of(task)]
    likely = own[:, tags.OUTSIDE] < numpy.logaddexp.reduce(own[:, tags.BEGIN :], axis=1)
    if not likely.any():
        return []
    probs = softmax(own)
    cues: list[list[int]] = []
    affixes = set()
    waiting: list[list[int]] = []
    current: list[int] = []
    for position in likely.nonzero()[0].tolist():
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
        score = 1 - math.fsum(probs[positions, tags.OUTSIDE]) / len(positions)
        queries.append(Query(Mark(type, chars, score=score), task, positions))
    return queries


def resolve(
    window: Window, query: Query, scores: NDArray, *, include_cue: bool, boundary: str
) -> Mark:
    """The query's mark, with its scope, reach and confidence. `boundary` is the loss's setting."""
    cue = numpy.zeros(len(window), bool)
    cue[list(query.positions)] = True
    free = ~cue
    scope_scores = scores[:, tags.SCOPE_HEAD]
    odds = (scope_scores[:, tags.IN] - scope_scores[:, tags.OUT]) * free
    convention = tags.TASKS[query.task][1]
    if boundary == "only":
        inside = _between_boundaries(scores)
    else:
        edges = _edges(scores) if boundary != "none" else numpy.zeros((2, len(window)))
        biased = odds + _BIAS[convention] * free
        inside = _best_scope(biased, edges, query.positions, _GAP_COST[convention])
    scope = _parts(window, inside & free)
    stem = _stem(window, query)
    if stem or include_cue:
        whole = _parts(window, inside | cue, keep=cue)
        token = window.grid.ranges(query.positions)
        scope = whole if include_cue else subtract(whole, subtract(token, stem))
        scope = tidy(window.doc_text, scope)
    reach_scores = scores[:, tags.REACH_HEAD]
    # A word with an affix names a state that holds, so it denies no mention.
    reach = () if stem else _parts(window, (reach_scores[:, 1] > reach_scores[:, 0]) & free)
    margins = numpy.abs(odds[free & ~window.punct])
    sureness = 1 / (1 + math.exp(-margins.min())) if len(margins) else 1.0
    score = sureness * (1.0 if query.mark.score is None else query.mark.score)
    return Mark(query.mark.type, query.mark.cue, scope, reach, score)


def _stem(window: Window, query: Query) -> Ranges:
    """The stem beside an affix cue, which is always in scope."""
    start, end = window.grid.ranges(query.positions)[0]
    if len(query.positions) > 1 or query.mark.cue[0] == (start, end):
        return ()
    split = split_affix(window.doc_text[start:end])
    if not split or query.mark.cue[0] != (start + split[0][0], start + split[0][1]):
        return ()
    return ((start + split[1][0], start + split[1][1]),)


def _edges(scores: NDArray) -> NDArray:
    """Two rows: each token's log-probability of starting the scope, and of ending it."""
    heads = scores[:, tags.START_HEAD.start : tags.END_HEAD.stop].reshape(len(scores), 2, -1)
    return (heads[..., tags.BOUNDARY] - numpy.logaddexp.reduce(heads, axis=2)).T


def _best_scope(
    odds: NDArray, edges: NDArray, positions: Sequence[int], gap_cost: float
) -> NDArray:
    """The best unbroken stretch round the cue, unless the tokens clearly favour gaps."""
    totals = numpy.concatenate([[0], odds.cumsum()])
    first, last = positions[0], positions[-1] + 1
    before, after = totals[: first + 1], totals[last:]
    inside = odds > 0
    if odds[inside].sum() - (after.max() - before.min()) < gap_cost:
        starts, ends = edges[0, : first + 1].copy(), edges[1, last - 1 :].copy()
        # The cue is no part of the scope, so a stretch that stops at it has its edge beyond it.
        starts[-1], ends[0] = (
            edges[0, first : last + 1].max(),
            edges[1, max(first - 1, 0) : last].max(),
        )
        inside[:] = False
        inside[(starts - before).argmax() : last + (ends + after).argmax()] = True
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
    words = (inside & (~window.punct if keep is None else keep | ~window.punct)).tobytes()
    starts, ends = window.grid.starts, window.grid.ends
    return tuple(
        (starts[first], ends[words.rfind(1, *run.span())])
        for run in _RUN.finditer(inside.tobytes())
        if (first := words.find(1, *run.span())) >= 0
    )
