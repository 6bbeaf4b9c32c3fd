"""One row of the papers' tables: convert, train the marker model, score."""

from pathlib import Path
from statistics import fmean

import srsly

from spacy_negscope.cli import run
from spacy_negscope.cli.evaluate import save_predictions
from spacy_negscope.cli.options import GpuId
from spacy_negscope.core.errors import check_choice
from spacy_negscope.core.kinds import (
    HEDGE,
    NEGATION,
)

from .experiment import score
from .recipes import BENCHMARKS, COMPONENT, CONFIGS, ROBERTA, fit

MEASURES = {
    NEGATION: ("neg_scope", "neg_scope_exact", "wu_sun_scope", "sem_scope_tokens"),
    HEDGE: ("kim_scope", "hedge_scope", "kim_cue_form", "kim_cue_form_harmonic", "hedge_cue"),
}
RAW_MEASURES = {
    NEGATION: ("sem_scope_tokens", "sem_cue", "sem_scope_with_cue"),
    HEDGE: ("conll_task2", "conll_cue", "hedge_scope"),
}
SEEDS = {"single": 1, "three": 3, "paper": 7}
_SUFFIXES = {"sherlock": "txt", "conll2010": "xml"}  # what the tasks' own scorers read


def main(
    corpus: str,
    encoder: str = ROBERTA,
    recipe: str = "transfer",
    protocol: str = "single",
    gpu_id: GpuId = None,
) -> None:
    check_choice("The corpus", corpus, tuple(BENCHMARKS))
    check_choice("The recipe", recipe, tuple(CONFIGS))
    check_choice("The protocol", protocol, tuple(SEEDS))
    benchmark, folder = BENCHMARKS[corpus], Path("training") / corpus
    variant = "" if encoder == ROBERTA else f"{Path(encoder).name}-"
    variant += "paper-" if recipe == "paper" else ""
    names = (RAW_MEASURES if benchmark.raw else MEASURES)[benchmark.kind]
    runs = []
    for seed in range(SEEDS[protocol]):
        overrides = {COMPONENT + "model.name": encoder, "system.seed": seed}
        model = fit(benchmark, folder / f"{variant}seed{seed}", overrides, gpu_id, recipe)
        runs.append(score(benchmark, model, bootstrap=1000))
        figures = (f"{name} {100 * runs[-1][0][name]['f']:.2f}" for name in names)
        print(f"Seed {seed}:", *figures, sep="  ", flush=True)
    runs.sort(key=lambda result: result[0][names[0]]["f"])
    kept = runs[1:-1] if protocol == "paper" else runs
    median_scores, pairs = kept[len(kept) // 2]
    output = folder / f"predictions.{_SUFFIXES.get(benchmark.corpus, 'jsonl')}"
    save_predictions(pairs, output)
    srsly.write_json(folder / f"{variant}scores.json", [scores for scores, _ in runs])
    print(f"{corpus}, {encoder}, {recipe} recipe: mean of {len(kept)} of {len(runs)} runs")
    for name in names:
        low, high = (100 * bound for bound in median_scores[name]["interval"])
        mean = 100 * fmean(scores[name]["f"] for scores, _ in kept)
        print(f"  {name:<24}{mean:6.2f}  (median run's 95% interval: {low:.1f} to {high:.1f})")
    print(f"The median run's predictions are in {output}")


if __name__ == "__main__":
    run(main)
