"""The model card's table: one model on every corpus, from raw text."""

from pathlib import Path

from spacy_negscope import formats
from spacy_negscope.apps import prediction
from spacy_negscope.cli import run
from spacy_negscope.core.errors import UnlearnedError
from spacy_negscope.evaluation.scorer import score_pairs

from . import convert

NEGATION = ("neg_cue", "neg_scope", "neg_scope_exact")
HEDGE = ("hedge_cue", "hedge_scope", "hedge_scope_exact")
ROWS = {
    ("bioscope",): (*NEGATION, *HEDGE, "hedge_type"),
    ("sherlock",): NEGATION,
    ("conll2010",): ("hedge_cue", "conll_cue", "hedge_scope", "conll_task2"),
    ("wiki", "hbc"): ("hedge_cue", "hedge_type"),
    ("sfu",): (*NEGATION[:2], *HEDGE[:2]),
    ("notes",): (*NEGATION[:2], *HEDGE[:2], "negated", "hedged"),
    ("maccrobat",): ("negated", "hedged"),
}


def main(model: Path, split: str = "test", only: str = "") -> None:
    """Score MODEL, an exported folder or a trained pipeline. Tune on `--split dev`."""
    for corpora, measures in ROWS.items():
        paths = [convert.OUTPUT / corpus / f"{split}.spacy" for corpus in corpora]
        if (only and corpora[0] not in only.split(",")) or (
            corpora == ("conll2010",) and split != "test"
        ):
            continue
        gold = [record for path in paths for record in formats.read(path)]
        try:
            scores = score_pairs(prediction.against_gold(model, gold))
        except UnlearnedError as error:
            print(f"{' + '.join(corpora):<12}not scored: {error}")
            continue
        cells = (f"{name} {100 * scores[name]['f']:.1f}" for name in measures if name in scores)
        print(f"{' + '.join(corpora):<12}" + "  ".join(cells), flush=True)


if __name__ == "__main__":
    run(main)
