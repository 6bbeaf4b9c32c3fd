"""Adapt an exported model to a user's annotations."""

import json
import random
import tempfile
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

import spacy
from thinc.api import Config

from .. import formats
from ..apps import prediction
from ..core.errors import NegscopeError
from ..core.kinds import (
    ASSERTION_KINDS,
    CUE,
    REACH,
    SCOPE,
    TASKS,
    layers_of,
)
from ..core.records import Record
from ..evaluation.scorer import Scores, score_pairs
from ..formats.tokens import english
from ..runtime import bundle, engine
from ..runtime.gate import Gate
from ..runtime.interface import TASKS
from ..runtime.pieces import Splitter
from ..runtime.windows import make_windows
from . import loop
from .export import export

_BATCH_TOKENS = 320


def hold_out(
    records: Sequence[Record], share: float, seed: int
) -> tuple[list[Record], list[Record]]:
    """Train and dev parts: by text, or by sentence where the texts are few."""
    units = (
        list(records)
        if len(records) >= 10
        else [s for r in records for s in prediction.sentences(r)]
    )
    random.Random(seed).shuffle(units)
    cued, cueless = ([unit for unit in units if bool(unit.marks) is flag] for flag in (True, False))
    if len(cued) < 2:
        raise NegscopeError("Fewer than two texts or sentences have a cue. Annotate more.")
    cuts = min(len(cued) - 1, max(1, round(share * len(cued)))), round(share * len(cueless))
    return cued[cuts[0] :] + cueless[cuts[1] :], cued[: cuts[0]] + cueless[: cuts[1]]


def _rehearsal(base: Path, sentences: Sequence[Record]) -> list[Record]:
    """The old model's answers for the kinds that the user left unannotated, lest it forget them."""
    lacking = [sentence for sentence in sentences if len(sentence.kinds) == 1]
    kept = []
    for sentence, old in zip(
        lacking, prediction.predict(prediction.load(base), lacking), strict=True
    ):
        kinds = [kind for kind in ASSERTION_KINDS if kind not in sentence.kinds]
        if marks := [mark for mark in old.marks if mark.kind in kinds]:
            kept.append(replace(old, marks=marks, layers=layers_of(kinds, CUE, SCOPE, REACH)))
    return kept


def _config(base: Path, folder: Path, epochs: int, learn_rate: float, seed: int) -> Config:
    files = bundle.read(base)
    meta = bundle.read_meta(files)
    model = {"@architectures": "spacy_negscope.Marker.v1", "lr_scale": 10.0}
    if meta["architecture"] == "listener":
        model["@architectures"] = "spacy_negscope.Listener.v1"
        model["tok2vec"] = (
            {"@architectures": "spacy_negscope.Encoder.v1"}
            if "encoder" in meta
            else json.loads(files[engine.TOK2VEC_CONFIG])
        )
    nlp = spacy.blank("en")
    nlp.add_pipe(prediction.NAME, config={"model": model, "loss": {"warmup_epochs": 0}})
    reader = {"@readers": "spacy_negscope.Corpus.v1"}
    config = nlp.config
    config["corpora"] = {
        "train": {
            **reader,
            "sources": {"own": {"path": str(folder / "train.jsonl"), "cueless": 3}},
        },
        "dev": {**reader, "sources": {"own": {"path": str(folder / "dev.jsonl")}}},
    }
    config["initialize"]["components"] = {prediction.NAME: {"exported": str(base)}}
    config["training"].update(
        seed=seed,
        max_epochs=epochs,
        patience=0,
        optimizer={"@optimizers": "spacy_negscope.AdamW.v1", "learn_rate": learn_rate},
        batcher={
            "@batchers": "spacy.batch_by_words.v1",
            "size": _BATCH_TOKENS,
            "tolerance": 0.2,
            "discard_oversize": False,
        },
    )
    return config


def _widened_gate(files: dict[str, bytes], records: Sequence[Record]) -> bytes:
    """The old gate, also opened by the rarest piece of each annotated cue that it shuts out."""
    gate = Gate.from_bytes(files[engine.GATE])
    splitter = Splitter(files[engine.TOKENIZER].decode(), line_marks=True)
    for record in records:
        windows = make_windows(english().tokenizer(record.text)) if record.marks else []
        for window, pieces in zip(windows, splitter(windows), strict=True):
            for mark in record.marks:
                if tokens := window.grid.touched(mark.cue):
                    tasks = [i for i, (kind, _) in enumerate(TASKS) if kind == mark.kind]
                    gate.admit(pieces.ids, pieces.first[tokens[0]], pieces.last[tokens[-1]], tasks)
    return gate.to_bytes()


def finetune(
    train: Sequence[Record],
    dev: Sequence[Record],
    output: Path,
    *,
    base: Path,
    epochs: int,
    learn_rate: float,
    seed: int,
    log: Callable[[str], None] = print,
) -> tuple[Scores, Scores]:
    """Write the adapted model, and return the dev scores before and after."""
    bundle.check_target(output)
    old = bundle.read(base)
    before = score_pairs(prediction.against_gold(base, dev))
    sentences = [sentence for record in train for sentence in prediction.sentences(record)]
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        formats.write(sentences + _rehearsal(base, sentences), folder / "train.jsonl")
        formats.write(dev, folder / "dev.jsonl")
        best = loop.train(_config(base, folder, epochs, learn_rate, seed), folder, log)
        files = export(spacy.load(best))
    if engine.GATE in old:
        files[engine.GATE] = _widened_gate(old, sentences)
    bundle.write(bundle.seal(files, bundle.read_meta(files)), output)
    return before, score_pairs(prediction.against_gold(output, dev))
