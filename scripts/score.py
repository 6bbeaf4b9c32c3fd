"""The model card's table: one model on every corpus, from raw text."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from spacy_negscope import formats
from spacy_negscope.apps import prediction
from spacy_negscope.cli import run
from spacy_negscope.cli.options import GpuId
from spacy_negscope.core.errors import UnlearnedError
from spacy_negscope.core.kinds import HEDGE
from spacy_negscope.core.ranges import overlap
from spacy_negscope.core.records import Record
from spacy_negscope.evaluation.scorer import Scores, score_pairs, summarize
from spacy_negscope.training.loop import choose_device

from . import convert
from .mist import DYNAMIC

NEGATIONS = ("neg_cue", "neg_scope", "neg_scope_exact")
HEDGES = ("hedge_cue", "hedge_scope", "hedge_scope_exact")
# For each row, its corpora and its measures.
ROWS = {
    "bioscope": (["bioscope"], (*NEGATIONS, *HEDGES, "hedge_type")),
    "sherlock": (["sherlock"], NEGATIONS),
    "conll2010": (["conll2010"], ("hedge_cue", "conll_cue", "hedge_scope", "conll_task2")),
    "wiki": (["wiki", "hbc"], ("hedge_cue", "hedge_type")),
    "sfu": (["sfu"], (*NEGATIONS[:2], *HEDGES[:2])),
    "sfu_kim": (["sfu"], HEDGES[:2]),
    "acl": (["acl"], HEDGES[:2]),
    "mist": (["mist"], (DYNAMIC,)),
    "notes": (["notes"], (*NEGATIONS[:2], *HEDGES[:2], "negated", "hedged")),
    "maccrobat": (["maccrobat"], ("negated", "hedged")),
}
SPANISH_ROWS = {"nubes": (["es/nubes"], (*NEGATIONS, *HEDGES))}


def _modals(pairs: Sequence[Sequence[Record]]) -> Scores:
    """Whether each modal that MiST calls deontic is a dynamic cue."""
    outcomes = {(True, True): "tp", (True, False): "fn", (False, True): "fp", (False, False): "tn"}
    tally: Counter[tuple[str, str]] = Counter()
    for gold, found in pairs:
        cues = sorted(chars for mark in found.marks if mark.type == DYNAMIC for chars in mark.cue)
        for modal in gold.mentions:
            tally[DYNAMIC, outcomes[modal.label == DYNAMIC, bool(overlap([modal[:2]], cues))]] += 1
    return summarize(tally)


def main(
    model: Path, split: str = "test", only: str = "", mode: str | None = None, gpu_id: GpuId = None
) -> None:
    """Score MODEL, an exported folder or a trained pipeline. Tune on `--split dev`."""
    if (model / "config.cfg").exists():
        choose_device(gpu_id)
    rows = SPANISH_ROWS if prediction.load(model).lang == "es" else ROWS
    for name, (corpora, measures) in rows.items():
        paths = [convert.OUTPUT / corpus / f"{split}.spacy" for corpus in corpora]
        if (only and name not in only.split(",")) or not paths[0].exists():
            continue
        if not (gold := [record for path in paths for record in formats.read(path)]):
            continue
        if name.endswith("_kim"):
            gold = [replace(record, conventions={HEDGE: "kim"}) for record in gold]
        try:
            pairs = prediction.against_gold(model, gold, mode=mode)
        except UnlearnedError as error:
            print(f"{name:<12}not scored: {error}")
            continue
        scores = _modals(pairs) if name == "mist" else score_pairs(pairs)
        cells = (f"{key} {100 * scores[key]['f']:.1f}" for key in measures if key in scores)
        print(f"{name:<12}" + "  ".join(cells), flush=True)


if __name__ == "__main__":
    run(main)
