"""spaCy's training loop, with checkpoints that resume and a last evaluation."""

import hashlib
import sys
from collections.abc import Iterator, Mapping
from itertools import islice
from pathlib import Path
from typing import Any

import srsly
from spacy.language import Language
from spacy.schemas import ConfigSchemaTraining
from spacy.training import loop as spacy_loop
from spacy.training.initialize import init_nlp
from spacy.util import registry, resolve_dot_names
from thinc.api import Config, fix_random_seed, prefer_gpu, require_cpu, require_gpu

from ..core.errors import NegscopeError
from ..core.files import atomic
from ..pipeline.component import NegationScope
from .clock import Timekeeper

BEST, LAST, PROGRESS = "model-best", "model-last", "progress.json"


def choose_device(gpu_id: int | None) -> int:
    """Use that GPU, the CPU for -1, or for None a GPU if there is one. Returns the id in use."""
    if gpu_id is None:
        gpu_id = 0 if prefer_gpu() else -1
    try:
        require_cpu() if gpu_id < 0 else require_gpu(gpu_id)
    except ValueError as error:
        raise NegscopeError(
            f"Cannot use GPU {gpu_id} ({error}). Install the 'cuda' extra, or pass --gpu-id -1."
        ) from None
    print(f"Device: {'CPU' if gpu_id < 0 else f'GPU {gpu_id}'}", flush=True)
    return gpu_id


def train(config: Config, output: Path, gpu_id: int = -1, start: Path | None = None) -> Path:
    """Returns the folder of the best pipeline. Call `choose_device` first.

    start: A trained pipeline with the same components, whose weights and labels are taken over.
    """
    nlp = init_nlp(config, use_gpu=gpu_id)
    if start:
        for name in nlp.pipe_names:
            pipe: Any = nlp.get_pipe(name)
            pipe.from_disk(start / name, exclude=["vocab"])
    filled = nlp.config.interpolate()
    if filled["training"]["seed"] is not None:
        fix_random_seed(filled["training"]["seed"])
    schema: Any = ConfigSchemaTraining
    settings = registry.resolve(filled["training"], schema=schema)
    corpus, dev = resolve_dot_names(filled, [settings["train_corpus"], settings["dev_corpus"]])
    if 0 < settings["patience"] < settings["eval_frequency"] and settings["max_epochs"] > 0:
        steps = sum(1 for _ in settings["batcher"](corpus(nlp)))
        print(f"training.patience is below eval_frequency, so it counts epochs of {steps} steps.")
        settings.update(eval_frequency=steps, patience=settings["patience"] * steps)
    data = {"path": start, **{key: filled[key] for key in ("corpora", "initialize")}}
    run = _Run(nlp, settings, output, data_digest(data))
    if not run.progress["finished"]:
        run.go(corpus, dev)
    return output / BEST


class _Run:
    def __init__(self, nlp: Language, settings: dict[str, Any], output: Path, data: str):
        self.nlp, self.settings, self.output = nlp, settings, output
        self.progress: Any = {"data": data, "steps": 0, "scores": [], "finished": False}
        last = output / LAST
        if not (last / PROGRESS).exists():
            return
        stored: Any = srsly.read_json(last / PROGRESS)
        same = (last / "config.cfg").read_text("utf-8") == nlp.config.to_str()
        if same and stored["data"] == data and "steps" in stored:
            print(f"Resuming from {last} after step {stored['steps']}. Delete it to start over.")
            nlp.from_disk(last)  # Adam's moments start afresh
            self.progress = stored
        else:
            print(f"{last} has another config or other data, so training starts over.")

    def _batches(self, corpus: Any) -> Iterator[tuple[int, list]]:
        """Those that are still to come. A seed gives the same ones again."""
        settings = self.settings
        batches = spacy_loop.create_train_batches(
            self.nlp, corpus, settings["batcher"], settings["max_epochs"]
        )
        seen = sum(len(batch) for _, batch in islice(batches, self.progress["steps"]))
        for _, pipe in self.nlp.pipeline:
            if isinstance(pipe, NegationScope):
                pipe.clock.seen = seen
        return batches

    def go(self, corpus: Any, dev: Any) -> None:
        nlp, settings, done = self.nlp, self.settings, self.progress["steps"]
        own = settings["before_update"]
        keeper = own if isinstance(own, Timekeeper) else Timekeeper()
        keeper.settings, keeper.scores = settings, self.progress["scores"]
        keeper.keeps_scores = False

        def before_update(nlp: Language, info: dict[str, Any]) -> None:
            for callback in filter(None, dict.fromkeys([keeper, own])):
                callback(nlp, {**info, "step": info["step"] + done})

        for _ in range(done):
            settings["optimizer"].step_schedules()
        evaluate = spacy_loop.create_evaluation_callback(nlp, dev, settings["score_weights"])
        shared = (
            "dropout",
            "accumulate_gradient",
            "patience",
            "eval_frequency",
            "annotating_components",
        )
        steps = spacy_loop.train_while_improving(
            nlp,
            settings["optimizer"],
            self._batches(corpus),
            evaluate,
            max_steps=settings["max_steps"] and max(settings["max_steps"] - done, 1),
            exclude=settings["frozen_components"],
            before_update=before_update,
            **{key: settings[key] for key in shared},
        )
        log, end_log = settings["logger"](nlp, sys.stdout, sys.stderr)
        info: Any = None
        try:
            for _, info, is_best in steps:
                info["step"] += done
                if is_best is not None:
                    self._checkpoint(info)
                log(None if is_best is None else info)
                sys.stdout.flush()
            if info and info["score"] is None:
                with nlp.use_params(settings["optimizer"].averages):
                    info["score"], info["other_scores"] = evaluate()
                self._checkpoint(info)
                log(info)
        finally:
            end_log()
        self.progress["finished"] = True
        srsly.write_json(self.output / LAST / PROGRESS, self.progress)

    def _checkpoint(self, info: dict[str, Any]) -> None:
        nlp, scores = self.nlp, self.progress["scores"]
        spacy_loop.update_meta(self.settings, nlp, info)
        scores.append(info["score"])
        self.progress["steps"] = info["step"] + 1
        before_to_disk = spacy_loop.create_before_to_disk_callback(self.settings["before_to_disk"])
        for name in (BEST, LAST) if scores[-1] >= max(scores) else (LAST,):
            with (
                atomic(self.output / name) as scratch,
                nlp.use_params(self.settings["optimizer"].averages),
            ):
                before_to_disk(nlp).to_disk(scratch)
                srsly.write_json(scratch / PROGRESS, self.progress)


def data_digest(section: Mapping[str, Any]) -> str:
    """A checksum over every file that a section of the config names as data or as a model."""
    digest = hashlib.sha256()
    for key, value in sorted(section.items()):
        if isinstance(value, Mapping):
            digest.update(data_digest(value).encode())
        elif key in ("path", "exported", "teacher") and value:
            for file in filter(Path.is_file, [Path(value), *sorted(Path(value).rglob("*"))]):
                digest.update(file.read_bytes())
    return digest.hexdigest()
