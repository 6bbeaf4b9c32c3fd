"""One row of the papers' tables: convert, train the marker model, score."""

from pathlib import Path
from statistics import fmean

import srsly

from spacy_negscope import formats
from spacy_negscope.cli import run
from spacy_negscope.cli.options import GpuId
from spacy_negscope.core.errors import check_choice
from spacy_negscope.core.kinds import (
    HEDGE,
    NEGATION,
)

from .experiment import COMPONENT, CONFIGS, TASKS, fit, score

ROBERTA = "FacebookAI/roberta-base"
MEASURES = {
    NEGATION: ("neg_scope", "neg_scope_exact", "wu_sun_scope", "sem_scope_tokens"),
    HEDGE: ("kim_scope", "hedge_scope", "kim_cue_form", "kim_cue_form_harmonic", "hedge_cue"),
}


def main(
    corpus: str,
    encoder: str = ROBERTA,
    recipe: str = "short",
    protocol: str = "single",
    gpu_id: GpuId = None,
) -> None:
    check_choice("The corpus", corpus, tuple(TASKS))
    check_choice("The recipe", recipe, tuple(CONFIGS))
    check_choice("The protocol", protocol, ("single", "paper"))
    task, folder = TASKS[corpus], Path("training") / corpus
    variant = "" if encoder == ROBERTA else f"{Path(encoder).name}-"
    variant += "" if recipe == "short" else f"{recipe}-"
    runs = []
    for seed in range(7 if protocol == "paper" else 1):
        overrides = {COMPONENT + "model.name": encoder, "system.seed": seed}
        model = fit(task, folder / f"{variant}seed{seed}", overrides, gpu_id, recipe)
        runs.append(score(task, model, bootstrap=1000))
    names = MEASURES[task.kind]
    runs.sort(key=lambda result: result[0][names[0]]["f"])
    kept = runs[1:-1] or runs
    median_scores, predictions = kept[len(kept) // 2]
    output = folder / ("predictions.txt" if corpus == "sherlock" else "predictions.jsonl")
    formats.write(predictions, output)
    srsly.write_json(folder / f"{variant}scores.json", [scores for scores, _ in runs])
    print(f"{corpus}, {encoder}, {recipe} recipe: mean of {len(kept)} of {len(runs)} runs")
    for name in names:
        low, high = (100 * bound for bound in median_scores[name]["interval"])
        mean = 100 * fmean(scores[name]["f"] for scores, _ in kept)
        print(f"  {name:<24}{mean:6.2f}  (median run's 95% interval: {low:.1f} to {high:.1f})")
    print(f"The median run's predictions are in {output}")


if __name__ == "__main__":
    run(main)
