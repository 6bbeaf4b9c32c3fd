"""The papers' comparisons, with the small encoder. Each finished run is kept, and not repeated."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from statistics import fmean, stdev
from typing import Any

from spacy_negscope.cli import run
from spacy_negscope.cli.options import GpuId
from spacy_negscope.core.errors import check_choice
from spacy_negscope.core.kinds import (
    HEDGE,
)
from spacy_negscope.registry import SMALL_ENCODER

from .experiment import once
from .recipes import BENCHMARKS, COMPONENT, Benchmark

FOLDER = Path("training") / "studies"
LOSS = COMPONENT + "loss."
SMALL = {
    COMPONENT + "model.name": SMALL_ENCODER,
    COMPONENT + "model.lr_scale": 5.0,
    "training.optimizer.learn_rate": 2.5e-4,
}
SHERLOCK = replace(BENCHMARKS["sherlock"], epochs=5)
PAPERS = replace(BENCHMARKS["bioscope_hedge"], epochs=3)
ABLATIONS: dict[str, dict[str, Any]] = {
    "shift": {},
    "none": {LOSS + "boundary": "none"},
    "labels": {LOSS + "boundary": "labels"},
    "only": {LOSS + "boundary": "only"},
    "no_warmup": {LOSS + "warmup_epochs": 0},
}
KIM: dict[str, dict[str, Any]] = {
    "1_to_1": {},
    "first_piece": {COMPONENT + "model.pooling": "first"},
    "class_weights": {LOSS + "class_weights": True},
    "1_to_2": {"vars.cueless": 2},
    "1_to_4": {"vars.cueless": 4},
}
DOMAINS = ("bioscope_full", "wiki", "sfu")
SCOPES = ("neg_scope", "neg_scope_exact")
_PAIRS, _STUDENTS_T = 5, 2.776  # for a 95% interval with four degrees of freedom


def _row(
    gpu_id: int | None,
    benchmark: Benchmark,
    name: str,
    settings: dict[str, Any],
    measures: Sequence[str],
    seeds: int = 1,
) -> str:
    runs = [
        once(
            benchmark,
            FOLDER / f"{name}-seed{seed}",
            {**SMALL, **settings, "system.seed": seed},
            gpu_id,
        )
        for seed in range(seeds)
    ]
    if benchmark is SHERLOCK and name != "only":  # so that a row changes the loss alone
        runs = [scores["plain"] for scores in runs]
    cells = []
    for measure in measures:
        values = [100 * scores[measure]["f"] for scores in runs]
        cells.append(
            f"{measure} {fmean(values):.1f}" + (f" ± {stdev(values):.1f}" if seeds > 1 else "")
        )
    return f"{name:<16}" + "   ".join(cells)


def _paired(encoder: str, gpu_id: int | None) -> list[str]:
    """With the boundary shift loss and without it: the same seeds, and the same decoder."""
    settings, prefix = SMALL, ""
    if encoder != SMALL_ENCODER:
        # Dev is scored only at the start and at the end.
        settings = {COMPONENT + "model.name": encoder, "training.eval_frequency": 10**6}
        prefix = f"{Path(encoder).name}-"
    pairs = [
        [
            once(
                SHERLOCK,
                FOLDER / f"{prefix}{name}-seed{seed}",
                {**settings, **ABLATIONS[name], "system.seed": seed},
                gpu_id,
            )["plain"]
            for name in ("shift", "none")
        ]
        for seed in range(_PAIRS)
    ]
    rows = []
    for measure in SCOPES:
        ours, base = ([100 * pair[side][measure]["f"] for pair in pairs] for side in (0, 1))
        gains = [a - b for a, b in zip(ours, base, strict=True)]
        gain, margin = fmean(gains), _STUDENTS_T * stdev(gains) / _PAIRS**0.5
        rows.append(
            f"{measure:<16}with {fmean(ours):.1f}   without {fmean(base):.1f}   gain {gain:+.1f} "
            f"(95% interval: {gain - margin:+.1f} to {gain + margin:+.1f})"
        )
    return rows


def _domain(corpus: str, gpu_id: int | None) -> str:
    """Hedge cues, trained on about as many cued sentences of each corpus as the papers have."""
    share = {"bioscope_full": 1.0, "wiki": 0.25, "sfu": 0.12}[corpus]
    benchmark = replace(PAPERS, corpus=corpus)
    settings = {**SMALL, "corpora.train.sources.main.share": share}
    scores = once(benchmark, FOLDER / f"domain-{corpus}", settings, gpu_id, DOMAINS)
    cells = (f"{name} {100 * scores[name][f'{HEDGE}_cue']['f']:.1f}" for name in DOMAINS)
    return f"trained on {corpus:<16}" + "   ".join(cells)


def main(study: str, gpu_id: GpuId = None, encoder: str = SMALL_ENCODER) -> None:
    """Only the study `loss` takes another encoder."""
    check_choice("The study", study, ("loss", "ablations", "alpha", "kim", "domains"))
    if study == "loss":
        rows = _paired(encoder, gpu_id)
    elif study == "ablations":
        rows = [
            _row(gpu_id, SHERLOCK, name, settings, SCOPES, 3)
            for name, settings in ABLATIONS.items()
        ]
    elif study == "alpha":
        names = {0.05: "alpha_0.05", 0.2: "shift", 0.5: "alpha_0.5", 0.8: "alpha_0.8"}
        rows = [
            _row(gpu_id, SHERLOCK, name, {LOSS + "alpha": a}, SCOPES) for a, name in names.items()
        ]
    elif study == "kim":
        measures = ["kim_cue_form", "hedge_cue", "kim_scope"]
        rows = [_row(gpu_id, PAPERS, name, settings, measures) for name, settings in KIM.items()]
    else:
        rows = [_domain(corpus, gpu_id) for corpus in DOMAINS]
    print(*rows, sep="\n")


if __name__ == "__main__":
    run(main)
