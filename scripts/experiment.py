"""Train the marker model on one corpus and score it: the step that all reproductions share."""

import math
import shutil
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import srsly
from spacy.util import load_config

from spacy_negscope import formats
from spacy_negscope.apps import prediction
from spacy_negscope.core.kinds import (
    HEDGE,
    NEGATION,
)
from spacy_negscope.core.records import Record
from spacy_negscope.evaluation.scorer import Scores, score_pairs
from spacy_negscope.training.loop import choose_device, train

from . import convert
from .sources import ROOT

COMPONENT = "components.negation_scope."
CONFIGS = {"short": "marker.cfg", "paper": "marker_paper.cfg"}
_BATCH, _PATIENCE = 16, 12  # sentences in both configs, and the paper's epochs without a gain


@dataclass(frozen=True)
class Task:
    corpus: str
    kind: str
    epochs: int  # of the short recipe
    convention: str = "bioscope"
    finds_cues: bool = False


TASKS = {
    "sherlock": Task("sherlock", NEGATION, 8, "sherlock"),
    "bioscope": Task("bioscope", NEGATION, 5),
    "bioscope_hedge": Task("bioscope_full", HEDGE, 6, finds_cues=True),
    "sfu": Task("sfu", NEGATION, 3),
}


def fit(
    task: Task,
    output: Path,
    overrides: Mapping[str, Any],
    gpu_id: int | None,
    recipe: str = "short",
) -> Path:
    folder = convert.OUTPUT / task.corpus
    if not (folder / "test.spacy").exists():
        convert.write_set(task.corpus)
    settings: dict[str, Any] = {
        "paths.train": (folder / "train.spacy").as_posix(),
        "paths.dev": (folder / "dev.spacy").as_posix(),
        "vars.kind": task.kind,
        "vars.convention": task.convention,
        COMPONENT + "hedge_convention": conventions_of(task)[HEDGE],
    }
    if task.finds_cues:
        settings |= {
            COMPONENT + "cues": "predict",
            "vars.cueless": 1,
            "corpora.dev.given_cues": False,
        }
    # The dev part is scored about once an epoch.
    own = (s.of_kind(task.kind) for r in formats.read(folder / "train.spacy") for s in r.split())
    cueless = {**settings, **overrides}.get("vars.cueless", 0)
    share = overrides.get("corpora.train.sources.main.share", 1)
    steps = math.ceil(sum(map(bool, own)) * (1 + cueless) * share / _BATCH)
    settings["training.eval_frequency"] = steps
    if recipe == "short":
        settings["training.max_epochs"] = task.epochs
    else:
        settings["training.patience"] = _PATIENCE * steps
    config = load_config(ROOT / "configs" / CONFIGS[recipe], {**settings, **overrides})
    return train(config, output, choose_device(gpu_id))


def test_records(task: Task) -> list[Record]:
    records = formats.read(convert.OUTPUT / task.corpus / "test.spacy")
    return [record.only([task.kind]) for record in records]


def score(task: Task, model: Path, bootstrap: int = 0) -> tuple[Scores, list[Record]]:
    """Scopes from the given cues. If the task finds cues, their measures come from the raw text."""
    gold = test_records(task)
    pairs = prediction.against_gold(model, gold, given_cues=True)
    scores = score_pairs(pairs, bootstrap)
    if task.finds_cues:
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


def conventions_of(task: Task) -> dict[str, str]:
    return {HEDGE: "szeged" if task.corpus == "wiki" else "bioscope"}
