"""Precision, recall and F1 from tallies, with bootstrap intervals."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from statistics import fmean, harmonic_mean
from typing import Any

import numpy
from spacy.training import Example

from ..core.alignment import align
from ..core.kinds import (
    ASSERTION_KINDS,
    CUE,
    REACH,
    SCOPE,
)
from ..core.records import Record
from ..pipeline.storage import read_record
from .measures import OUTSIDE, Tally, count

Scores = dict[str, dict[str, Any]]


def total(tallies: Iterable[Tally]) -> Tally:
    summed: Tally = Counter()
    for tally in tallies:
        summed.update(tally)
    return summed


def summarize(tally: Mapping[tuple[str, str], float]) -> Scores:
    """P, R and F of every measure with counts, and the macro average of each "name/class"."""
    scores: Scores = {}
    classes = defaultdict(list)
    for name in sorted({name for (name, _), value in tally.items() if value}):
        tp, fp, fn = (tally.get((name, outcome), 0) for outcome in ("tp", "fp", "fn"))
        scores[name] = {
            "p": tp / max(tp + fp, 1),
            "r": tp / max(tp + fn, 1),
            "f": 2 * tp / (2 * tp + fp + fn),
            "gold": tp + fn,
        }
        if "/" in name:
            classes[name.partition("/")[0]].append(name)
    for group, names in classes.items():
        cues = [name for name in names if not name.endswith(f"/{OUTSIDE}")]
        if gold := sum(scores[name]["gold"] for name in cues):
            scores[group] = {key: fmean(scores[n][key] for n in names) for key in "prf"}
            scores[group]["gold"] = gold
            if group.startswith("kim") and group != "kim_scope":
                means = {key: harmonic_mean([scores[n][key] for n in cues]) for key in "prf"}
                scores[f"{group}_harmonic"] = {**means, "gold": gold}
    return dict(sorted(scores.items()))


def with_intervals(tallies: Sequence[Tally], samples: int, seed: int = 0) -> Scores:
    """Adds to each measure the 95% interval of its F1, from resampling the sentences."""
    summed = total(tallies)
    scores = summarize(summed)
    if not (samples and scores):
        return scores
    keys = list(summed)
    table = numpy.array([[tally[key] for key in keys] for tally in tallies], float)
    rng = numpy.random.default_rng(seed)
    draws = defaultdict(list)
    for _ in range(samples):
        weights = numpy.bincount(rng.integers(len(table), size=len(table)), minlength=len(table))
        for name, score in summarize(
            dict(zip(keys, (weights @ table).tolist(), strict=True))
        ).items():
            draws[name].append(score["f"])
    for name, score in scores.items():
        score["interval"] = numpy.percentile(draws[name] or [score["f"]], [2.5, 97.5]).tolist()
    return scores


def score_pairs(pairs: Iterable[Sequence[Record]], bootstrap: int = 0) -> Scores:
    """The scores of (gold, predicted) records, for the kinds that both annotate."""
    pairs = list(pairs)
    kinds = [kind for kind in REACH if any(kind in found.kinds for _, found in pairs)]
    tallies = [tally for gold, found in pairs for tally in count(gold, found, kinds)]
    return with_intervals(tallies, bootstrap)


def score_examples(
    examples: Iterable[Example], *, conventions: Mapping[str, str] | None = None, **kwargs: Any
) -> dict[str, Any]:
    """The component's scores. Gold under another convention than the component's is left out."""
    conventions = conventions or {}
    tallies, contexts = [], set()
    for example in examples:
        found = read_record(example.predicted)
        gold = align(read_record(example.reference), found.text)
        kinds = [
            kind
            for kind in REACH
            if (kind in ASSERTION_KINDS or kind in found.kinds)
            and (not conventions or gold.conventions.get(kind) in (None, conventions.get(kind)))
        ]
        contexts |= set(found.kinds)
        tallies += count(gold, found, kinds)
    scores = summarize(total(tallies))
    reaches = [REACH[kind] for kind in REACH if kind in ASSERTION_KINDS or kind in contexts]
    for name in reaches:  # where the gold has reaches and no mentions, their words count
        scores.setdefault(name, scores.get(f"{name}_words", {}))
    names = [table[kind] for table in (CUE, SCOPE) for kind in ASSERTION_KINDS]
    names += [*reaches, "hedge_type", *(f"{SCOPE[kind]}_exact" for kind in ASSERTION_KINDS)]
    result: dict[str, Any] = {
        f"{name}_{key}": scores.get(name, {}).get(key) for name in names for key in "prf"
    }
    # Of a component's own scores, `spacy evaluate` prints only this table.
    result["spans_sc_per_type"] = {
        name: {key: scores[name][key] for key in "prf"} for name in names if scores.get(name)
    }
    return result
