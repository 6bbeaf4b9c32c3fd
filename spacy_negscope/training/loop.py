"""Train from a spaCy config, by epochs, with a checkpoint after each.

Unlike `spacy train` this draws a fresh sample of the corpus each epoch, resumes, and drives the
schedules of spacy_negscope.AdamW.v1.
"""

import hashlib
import random
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import srsly
from spacy.language import Language
from spacy.pipeline import TrainablePipe
from spacy.schemas import ConfigSchemaTraining
from spacy.training.initialize import init_nlp
from spacy.training.loop import create_evaluation_callback
from spacy.util import registry, resolve_dot_names
from thinc.api import Config, fix_random_seed, prefer_gpu
from tqdm import tqdm

from ..errors import NegscopeError
from ..files import atomic

BEST, LAST, PROGRESS = "model-best", "model-last", "progress.json"


def train(config: Config, output: Path, log: Callable[[str], None] = print) -> Path:
    """Returns the folder of the best pipeline. `training.patience` counts epochs."""
    nlp = init_nlp(config, use_gpu=0 if prefer_gpu() else -1)
    filled = nlp.config.interpolate()
    schema: Any = ConfigSchemaTraining
    settings = registry.resolve(filled["training"], schema=schema)
    corpus, dev = resolve_dot_names(filled, [settings["train_corpus"], settings["dev_corpus"]])
    epochs, optimizer = settings["max_epochs"], settings["optimizer"]
    if epochs < 1:
        raise NegscopeError("Set training.max_epochs to the number of epochs to train for.")
    weights = {name: weight for name, weight in settings["score_weights"].items() if weight}
    evaluate = create_evaluation_callback(nlp, dev, weights)
    data = data_digest(filled["corpora"])
    scores = _resume(nlp, output, data, log)
    for epoch in range(len(scores), epochs):
        patience = settings["patience"]
        if scores and patience and epoch - 1 - scores.index(max(scores)) >= patience:
            break
        fix_random_seed(settings["seed"] * 1000 + epoch)
        examples = list(corpus(nlp))
        if not examples:
            raise NegscopeError("The training corpus is empty. Check the paths in [corpora.train].")
        random.shuffle(examples)
        batches = list(settings["batcher"](examples))
        random.shuffle(batches)
        losses: dict[str, float] = {}
        bar = tqdm(batches, desc=f"Epoch {epoch + 1} of {epochs}", leave=False, mininterval=5)
        for step, batch in enumerate(bar):
            if settings["before_update"]:
                settings["before_update"](nlp, {"step": step, "epoch": epoch})
            if hasattr(optimizer, "follow"):
                optimizer.follow((epoch + step / len(batches)) / epochs, scores)
            nlp.update(
                batch,
                drop=settings["dropout"],
                sgd=False,  # type: ignore[arg-type]
                losses=losses,
                exclude=settings["frozen_components"],
                annotates=settings["annotating_components"],
            )
            # Only now, when its listeners are done, does a shared encoder have its gradient.
            for name, pipe in nlp.pipeline:
                if isinstance(pipe, TrainablePipe) and name not in settings["frozen_components"]:
                    pipe.finish_update(optimizer)
            optimizer.step_schedules()
        score, details = evaluate()
        scores.append(score)
        shown = {name: details[name] for name in weights if name in details}
        nlp.meta["performance"] = shown
        figures = "  ".join(f"{name} {100 * value:.1f}" for name, value in shown.items())
        log(f"Epoch {epoch + 1}  loss {sum(losses.values()) / len(batches):.3f}  {figures}")
        # Without early stopping the rate has decayed by design, and the last epoch is the best.
        if (score >= max(scores)) if patience else epoch + 1 == epochs:
            _save(nlp, output / BEST, scores, data)
        _save(nlp, output / LAST, scores, data)
    return output / BEST


def data_digest(section: Mapping[str, Any]) -> str:
    """A checksum over every file that a section of the config names as a `path`."""
    digest = hashlib.sha256()
    for key, value in sorted(section.items()):
        if isinstance(value, Mapping):
            digest.update(data_digest(value).encode())
        elif key == "path" and value:
            for file in filter(Path.is_file, [Path(value), *sorted(Path(value).rglob("*"))]):
                digest.update(file.read_bytes())
    return digest.hexdigest()


def _save(nlp: Language, path: Path, scores: list[float], data: str) -> None:
    with atomic(path) as scratch:
        nlp.to_disk(scratch)
        srsly.write_json(scratch / PROGRESS, {"scores": scores, "data": data})


def _resume(nlp: Language, output: Path, data: str, log: Callable[[str], None]) -> list[float]:
    """Load the last checkpoint if it has this config and data. Adam's moments start afresh."""
    last = output / LAST
    if not (last / PROGRESS).exists():
        return []
    progress: Any = srsly.read_json(last / PROGRESS)
    if (last / "config.cfg").read_text("utf-8") != nlp.config.to_str() or progress["data"] != data:
        log(f"{last} has another config or other data, so training starts over.")
        return []
    log(f"Resuming from {last} after epoch {len(progress['scores'])}. Delete it to start over.")
    nlp.from_disk(last)
    return progress["scores"]
