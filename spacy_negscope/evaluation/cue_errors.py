"""Which cues were false or missed, and how well the scores rank them."""

from collections import Counter
from collections.abc import Iterator, Sequence

import numpy
from numpy.typing import NDArray

from ..core.records import Record
from .measures import Words, pair_up

Pairs = Sequence[Sequence[Record]]


def error_tables(pairs: Pairs, kind: str) -> dict[str, Counter[str]]:
    tables: dict[str, Counter[str]] = {"false": Counter(), "missed": Counter()}
    for gold, found in pairs:
        for truth, answer in pair_up(gold.of_kind(kind), found.of_kind(kind)):
            if (mark := truth or answer) and not (truth and answer):
                tables["missed" if truth else "false"][gold.words(mark.cue).lower()] += 1
    return tables


def _scored_words(pairs: Pairs, kind: str) -> Iterator[tuple[float, bool]]:
    for gold, found in pairs:
        words = Words.of(gold)
        cues = {token for mark in gold.of_kind(kind) for token in words(mark.cue)}
        scores = {
            t: 1.0 if m.score is None else m.score
            for m in found.of_kind(kind)
            for t in words(m.cue)
        }
        yield from ((scores.get(token, -1.0), token in cues) for token in range(len(words.grid)))


def roc(pairs: Pairs, kind: str) -> tuple[NDArray, NDArray, float]:
    """False and true positive rates over words, and the area. A word that is no cue ranks last."""
    table = numpy.array(sorted(_scored_words(pairs, kind), reverse=True)).reshape(-1, 2)
    last = numpy.flatnonzero(numpy.diff(table[:, 0], append=-2))
    hits, alarms = (numpy.append(0, numpy.cumsum(x)[last]) for x in (table[:, 1], 1 - table[:, 1]))
    hits, alarms = hits / max(hits[-1], 1), alarms / max(alarms[-1], 1)
    return alarms, hits, float(numpy.diff(alarms) @ (hits[1:] + hits[:-1]) / 2)
