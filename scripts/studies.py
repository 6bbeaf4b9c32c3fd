"""The papers' comparisons, with the small encoder. Each finished run is kept, and not repeated."""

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

from . import convert
from .experiment import COMPONENT, TASKS, Task, once

FOLDER = Path("training") / "studies"
LOSS = COMPONENT + "loss."
SMALL = {
    COMPONENT + "model.name": SMALL_ENCODER,
    COMPONENT + "model.lr_scale": 5.0,
    "training.optimizer.learn_rate": 2.5e-4,
}
SHERLOCK = replace(TASKS["sherlock"], epochs=5)
PAPERS = replace(TASKS["bioscope_hedge"], epochs=3)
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


def _row(
    gpu_id: int | None,
    task: Task,
    name: str,
    settings: dict[str, Any],
    measures: list[str],
    seeds: int = 1,
) -> str:
    runs = [
        once(
            task, FOLDER / f"{name}-seed{seed}", {**SMALL, **settings, "system.seed": seed}, gpu_id
        )
        for seed in range(seeds)
    ]
    cells = []
    for measure in measures:
        values = [100 * scores[measure]["f"] for scores in runs]
        cells.append(
            f"{measure} {fmean(values):.1f}" + (f" ± {stdev(values):.1f}" if seeds > 1 else "")
        )
    return f"{name:<16}" + "   ".join(cells)


def _domain(corpus: str, gpu_id: int | None) -> str:
    """Hedge cues, trained on about as many cued sentences of each corpus as the papers have."""
    share = {"bioscope_full": 1.0, "wiki": 0.25, "sfu": 0.12}[corpus]
    task = replace(PAPERS, corpus=corpus)
    settings = {**SMALL, "corpora.train.sources.main.share": share}
    scores = once(task, FOLDER / f"domain-{corpus}", settings, gpu_id, DOMAINS)
    cells = (f"{name} {100 * scores[name][f'{HEDGE}_cue']['f']:.1f}" for name in DOMAINS)
    return f"trained on {corpus:<16}" + "   ".join(cells)


def main(study: str, gpu_id: GpuId = None) -> None:
    check_choice("The study", study, ("ablations", "alpha", "kim", "domains"))
    scopes = ["neg_scope", "neg_scope_exact"]
    if study == "ablations":
        rows = [
            _row(gpu_id, SHERLOCK, name, settings, scopes, 3)
            for name, settings in ABLATIONS.items()
        ]
    elif study == "alpha":
        names = {0.05: "alpha_0.05", 0.2: "shift", 0.5: "alpha_0.5", 0.8: "alpha_0.8"}
        rows = [
            _row(gpu_id, SHERLOCK, name, {LOSS + "alpha": a}, scopes) for a, name in names.items()
        ]
    elif study == "kim":
        measures = ["kim_cue_form", "hedge_cue", "kim_scope"]
        rows = [_row(gpu_id, PAPERS, name, settings, measures) for name, settings in KIM.items()]
    else:
        for corpus in DOMAINS:
            convert.write_set(corpus)
        rows = [_domain(corpus, gpu_id) for corpus in DOMAINS]
    print(*rows, sep="\n")


if __name__ == "__main__":
    run(main)
