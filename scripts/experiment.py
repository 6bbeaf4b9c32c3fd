"""Score a marker model on the test part of its corpus, and keep the scores of a study's runs."""

import shutil
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import srsly

from spacy_negscope import formats
from spacy_negscope.apps import prediction
from spacy_negscope.core.records import Record
from spacy_negscope.evaluation.scorer import Scores, score_pairs

from .recipes import Benchmark, conventions_of, fit, part


def test_records(corpus: str, kind: str) -> list[Record]:
    return [record.only([kind]) for record in formats.read(part(corpus, "test"))]


def score(
    benchmark: Benchmark, model: Path, bootstrap: int = 0
) -> tuple[Scores, list[list[Record]]]:
    """A model that finds cues has them scored from raw text, and for a `raw` row its scopes too."""
    gold = test_records(benchmark.corpus, benchmark.kind)
    pairs = prediction.against_gold(model, gold, given_cues=not benchmark.raw)
    scores = score_pairs(pairs, bootstrap)
    if benchmark.cueless and not benchmark.raw:
        raw = score_pairs(prediction.against_gold(model, gold), bootstrap)
        scores |= {name: value for name, value in raw.items() if "cue" in name or "type" in name}
    return scores, [[truth, found.only([benchmark.kind])] for truth, found in pairs]


def _score_plainly(benchmark: Benchmark, model: Path) -> Scores:
    """Decoded without the boundary classifiers, whatever the loss was."""
    gold = test_records(benchmark.corpus, benchmark.kind)
    nlp = prediction.load(model, cues="given")
    pipe: Any = nlp.get_pipe(prediction.NAME)
    pipe.cfg = {**pipe.cfg, "boundary": "none"}
    found = prediction.predict(nlp, gold, keep_sentences=True)
    return score_pairs([list(pair) for pair in zip(gold, found, strict=True)])


def once(
    benchmark: Benchmark,
    output: Path,
    overrides: Mapping[str, Any],
    gpu_id: int | None,
    others: Sequence[str] = (),
) -> Any:
    """Train and score, unless that is done. Only the scores are kept."""
    result = output / "scores.json"
    if not result.exists():
        model = fit(benchmark, output, overrides, gpu_id)
        scores: dict[str, Any] = {
            **score(benchmark, model)[0],
            "plain": _score_plainly(benchmark, model),
        }
        for corpus in others:
            gold = test_records(corpus, benchmark.kind)
            gold = [replace(record, conventions=conventions_of(benchmark)) for record in gold]
            scores[corpus] = score_pairs(prediction.against_gold(model, gold))
        shutil.rmtree(output)
        output.mkdir()
        srsly.write_json(result, scores)
    return srsly.read_json(result)
