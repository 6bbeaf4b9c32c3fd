"""Score a marker model on the test part of its corpus."""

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

from .recipes import Task, conventions_of, fit, part


def test_records(task: Task) -> list[Record]:
    records = formats.read(part(task.corpus, "test"))
    return [record.only([task.kind]) for record in records]


def score(task: Task, model: Path, bootstrap: int = 0) -> tuple[Scores, list[Record]]:
    """Cues are scored from the raw text, if the task finds them. So are a raw task's scopes."""
    gold = test_records(task)
    pairs = prediction.against_gold(model, gold, given_cues=not task.raw)
    scores = score_pairs(pairs, bootstrap)
    if task.cueless and not task.raw:
        raw = score_pairs(prediction.against_gold(model, gold), bootstrap)
        scores |= {name: value for name, value in raw.items() if "cue" in name or "type" in name}
    return scores, [found.only([task.kind]) for _, found in pairs]


def _score_plainly(task: Task, model: Path) -> Scores:
    """Decoded from the scope classifier alone, as in the paper, whatever the loss was."""
    gold = test_records(task)
    nlp = prediction.load(model, cues="given")
    pipe: Any = nlp.get_pipe(prediction.NAME)
    pipe.cfg = {**pipe.cfg, "boundary": "none"}
    found = prediction.predict(nlp, gold, keep_sentences=True)
    return score_pairs([list(pair) for pair in zip(gold, found, strict=True)])


def once(
    task: Task,
    output: Path,
    overrides: Mapping[str, Any],
    gpu_id: int | None,
    others: Sequence[str] = (),
) -> Any:
    """Train and score, unless that is done. Only the scores are kept."""
    result = output / "scores.json"
    if not result.exists():
        model = fit(task, output, overrides, gpu_id)
        scores: dict[str, Any] = {**score(task, model)[0], "plain": _score_plainly(task, model)}
        for corpus in others:
            gold = test_records(Task(corpus, task.kind, 0))
            gold = [replace(record, conventions=conventions_of(task)) for record in gold]
            scores[corpus] = score_pairs(prediction.against_gold(model, gold))
        shutil.rmtree(output)
        output.mkdir()
        srsly.write_json(result, scores)
    return srsly.read_json(result)
