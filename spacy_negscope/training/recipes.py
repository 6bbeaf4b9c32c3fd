"""Short runs from records in memory to the files of an exported model."""

import json
import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import spacy
from thinc.api import Config

from .. import formats
from ..apps.prediction import NAME
from ..core.errors import NegscopeError
from ..core.records import Record
from ..export.model import export, with_small
from ..formats.tokens import with_sentences
from ..runtime import bundle
from ..runtime.layout import EDITION, Layout
from . import loop

_SMALL_HEADS = {"hidden": 48, "depth": 1, "dropout": 0.0}
_SMALL_BATCH, _SMALL_RATE = 1200, 3e-3


@dataclass(frozen=True)
class Lessons:
    """Records, and the settings of a source of the corpus reader."""

    records: Sequence[Record]
    settings: Mapping[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class Run:
    epochs: int
    learn_rate: float
    batch: int  # in words
    seed: int = 0
    gpu_id: int = -1


def architecture_of(files: Mapping[str, bytes]) -> dict[str, Any]:
    """The trainable model that can take the weights of an exported one."""
    meta = bundle.read_meta(files)
    if meta["architecture"] == "marker":
        return {"@architectures": "spacy_negscope.Marker.v1", "lr_scale": 10.0}
    if "encoder" not in meta:
        return _listener(json.loads(files[bundle.TOK2VEC_CONFIG]), lr_scale=10.0)
    if "config" in meta["encoder"]:
        return _listener({"@architectures": "spacy_negscope.Encoder.v1"}, lr_scale=10.0)
    return _listener({"@architectures": "spacy_negscope.Small.v1"})


def _listener(tok2vec: dict[str, Any], **settings: Any) -> dict[str, Any]:
    return {"@architectures": "spacy_negscope.Listener.v1", "tok2vec": tok2vec, **settings}


def fit(
    model: dict[str, Any],
    lessons: Sequence[Lessons],
    dev: Sequence[Record],
    run: Run,
    *,
    teacher: Mapping[str, bytes],
    start: Mapping[str, bytes] | None = None,
) -> dict[str, bytes]:
    """The last checkpoint, exported. Records without annotations learn the teacher's answers."""
    with tempfile.TemporaryDirectory() as name:
        folder, initialize = Path(name), {}
        for role, files in (("teacher", teacher), ("exported", start)):
            if files:
                bundle.write(files, folder / role)
                initialize[role] = str(folder / role)
        if not start:  # it takes the teacher's word pieces
            model = {**model, "tok2vec": {**model["tok2vec"], "name": initialize["teacher"]}}
        nlp = spacy.blank(bundle.read_meta(teacher).get("language", "en"))
        nlp.add_pipe(NAME, config={"model": model, "loss": {"warmup_epochs": 0}})
        config = nlp.config
        config["initialize"]["components"] = {NAME: initialize}
        config["corpora"] = {
            "train": _corpus(lessons, folder / "train"),
            "dev": _corpus([Lessons(dev)], folder / "dev"),
        }
        _schedule(config, run)
        loop.train(config, folder, run.gpu_id)
        return export(spacy.load(folder / loop.LAST))


def _corpus(lessons: Sequence[Lessons], folder: Path) -> dict[str, Any]:
    sources = {}
    for number, own in enumerate(own for own in lessons if own.records):
        formats.write(own.records, path := folder / f"{number}.spacy")
        sources[f"part{number}"] = {"path": str(path), **own.settings}
    return {"@readers": "spacy_negscope.Corpus.v1", "sources": sources}


def _schedule(config: Config, run: Run) -> None:
    config["training"].update(
        seed=run.seed,
        max_epochs=run.epochs,
        max_steps=0,
        patience=0,
        optimizer={"@optimizers": "spacy_negscope.AdamW.v1", "learn_rate": run.learn_rate},
        batcher={
            "@batchers": "spacy.batch_by_words.v1",
            "size": run.batch,
            "tolerance": 0.2,
            "discard_oversize": False,
        },
    )


def raw(records: Sequence[Record]) -> list[Record]:
    return [with_sentences(Record(record.text, layers=frozenset())) for record in records]


def distil(
    files: Mapping[str, bytes], texts: Sequence[Record], *, epochs: int, gpu_id: int
) -> dict[str, bytes]:
    """The model with a new small one, which has learned its answers on the texts."""
    meta = bundle.read_meta(files)
    if "encoder" not in meta or Layout.from_dict(meta).edition < EDITION:
        raise NegscopeError(
            "A small model needs a transformer that this release has trained. "
            "Train or fine-tune it again, or export without --text."
        )
    model = _listener({"@architectures": "spacy_negscope.Small.v1"}, **_SMALL_HEADS)
    run = Run(epochs, _SMALL_RATE, _SMALL_BATCH, gpu_id=gpu_id)
    lessons = [Lessons(raw(texts), {"augment": 0.2})]
    return with_small(files, fit(model, lessons, raw(texts[:1]), run, teacher=files))
