"""How well `assertion_score` finds the errors, on genres that it was not calibrated on."""

from pathlib import Path

import numpy
from numpy.typing import NDArray

from spacy_negscope.cli import run
from spacy_negscope.core.errors import require
from spacy_negscope.runtime.compact import BALANCED, MODES

from . import mention_sets, peers

_BINS = 10
_THRESHOLDS = (0.8, 0.9, 0.95, 0.98, 0.99)


def calibration_error(scores: NDArray, right: NDArray) -> float:
    """Over ten bins of equal width."""
    bins = (scores * _BINS).astype(int).clip(max=_BINS - 1)
    return float(abs(numpy.bincount(bins, scores - right)).sum() / len(scores))


def main(
    model: Path | None = None, split: str = "test", plot: Path | None = None, lang: str = "en"
) -> None:
    sets = mention_sets.labelled(split, lang)
    records = sets.get("genres") or [record for own in sets.values() for record in own]
    truths = [mention.assertion for record in records for mention in record.mentions]
    axes = require("matplotlib.figure", "plots").Figure((6, 3.4), layout="constrained").subplots()
    for mode, style in zip(MODES, (":", "-", "--"), strict=True):
        system = peers.ours(model, scores=True, mode=mode, lang=lang)
        answers = system.ask({"all": records})["all"]["answers"]
        scores = numpy.array([score for _, _, score in answers])
        right = numpy.array([a[0] == truth for a, truth in zip(answers, truths, strict=True)])
        errors = (~right[scores.argsort(kind="stable")]).cumsum()
        print(
            f"{mode}: {errors[-1]} errors in {len(right)}, of which the least sure tenth holds "
            f"{errors[len(right) // 10] / errors[-1]:.0%}; calibration error "
            f"{calibration_error(scores, right):.3f}"
        )
        for limit in _THRESHOLDS if mode == BALANCED else ():
            low = scores < limit
            print(
                f"  below {limit}: {low.mean():.1%} of mentions, "
                f"{(~right[low]).sum() / errors[-1]:.0%} of errors; "
                f"{right[~low].mean():.1%} of the rest are right"
            )
        reviewed = numpy.linspace(0, 100, len(errors))
        axes.plot(reviewed, 100 * (1 - errors / errors[-1]), style, label=mode)
    axes.set(xlim=(0, 50), ylim=(0, 100), ylabel="Errors left (%)")
    axes.set(xlabel="Mentions reviewed, the least sure first (%)")
    axes.grid(alpha=0.3)
    axes.legend()
    if plot:
        axes.figure.savefig(plot, dpi=100)


if __name__ == "__main__":
    run(main)
