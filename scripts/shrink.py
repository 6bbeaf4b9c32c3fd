"""Make a fast student of a trained Listener: prune its encoder, then distil. A run resumes."""

import random
import re
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import spacy
import srsly
import torch
from spacy.util import load_config, minibatch
from spacy_negscope.training.prune import prune
from spacy_negscope.training.student import Lesson, modules
from thinc.api import fix_random_seed
from tqdm import tqdm

from spacy_negscope.cli import run
from spacy_negscope.core.files import atomic
from spacy_negscope.core.records import Record
from spacy_negscope.export.graphs import find_component
from spacy_negscope.runtime.windows import make_windows
from spacy_negscope.training.corpus import Source
from spacy_negscope.training.loop import PROGRESS, data_digest

from .sources import ROOT

_WORD = re.compile(r"\w+|\?")
_OFTEN = 0.04
_REFIT_SENTENCES, _RAMP = 1200, 0.02


def _cue_words(records: Sequence[Record]) -> set[str]:
    words = Counter(word for record in records for word in _WORD.findall(record.text.lower()))
    cues = Counter(
        word
        for record in records
        for mark in record.marks
        for word in _WORD.findall(record.words(mark.cue).lower())
    )
    return {word for word, count in cues.items() if count > _OFTEN * words[word]}


def _draw(sources: Sequence[Source], cue_words: set[str], plain: float) -> list[Record]:
    """The gate will keep most plain sentences from the encoder, so few of them are needed."""
    records = [
        record
        for source in sources
        for record in source.sample()
        if record.marks
        or not cue_words.isdisjoint(_WORD.findall(record.text.lower()))
        or random.random() < plain
    ]
    return random.sample(records, len(records))


def main(teacher: Path, output: Path, config: Path = ROOT / "configs" / "student.cfg") -> None:
    filled = load_config(config, interpolate=True)
    settings = filled["student"]
    sources = [Source(**source) for source in filled["sources"].values()]
    cue_words = _cue_words([record for source in sources for record in source.sentences])
    original = find_component(spacy.load(teacher))
    progress: Any = srsly.read_json(output / PROGRESS) if (output / PROGRESS).exists() else {}
    recipe = filled.to_str() + data_digest({"path": str(teacher), "sources": filled["sources"]})
    done = progress["epochs"] if progress.get("recipe") == recipe else 0
    nlp = spacy.load(output if done else teacher)
    student = find_component(nlp)
    if not done:
        fix_random_seed(settings["seed"])
        encoder = modules(student)[0]
        records = _draw(sources, cue_words, settings["plain"])[:_REFIT_SENTENCES]
        sample = encoder.splitter([w for r in records for w in make_windows(nlp.make_doc(r.text))])
        student.model.layers[0].shims[0].module = prune(
            encoder, sample, heads=settings["heads"], neurons=settings["neurons"]
        )
    lesson = Lesson(original, student)
    peaks = settings["learn_rate"], settings["heads_learn_rate"]
    groups = [{"params": [p for p in m.parameters() if p.requires_grad]} for m in modules(student)]
    optimizer = torch.optim.AdamW(groups, betas=(0.9, 0.98), fused=True)
    epochs = settings["epochs"]
    for epoch in range(done, epochs):
        fix_random_seed(settings["seed"] * 1000 + epoch)
        records = _draw(sources, cue_words, settings["plain"])
        batches = list(minibatch(records, settings["batch_size"]))
        loss = 0.0
        bar = tqdm(batches, desc=f"Epoch {epoch + 1} of {epochs}", mininterval=20)
        for step, batch in enumerate(bar):
            share = (epoch + step / len(batches)) / epochs
            for group, peak in zip(optimizer.param_groups, peaks, strict=True):
                group["lr"] = peak * min(0.01 + share / _RAMP, 1 - share)
            loss += lesson(batch)
            torch.nn.utils.clip_grad_norm_([p for group in groups for p in group["params"]], 1.0)
            optimizer.step()
            optimizer.zero_grad()
        print(f"Epoch {epoch + 1}  loss on the gold {loss / len(batches):.3f}", flush=True)
        with atomic(output) as scratch:
            nlp.to_disk(scratch)
            srsly.write_json(scratch / PROGRESS, {"epochs": epoch + 1, "recipe": recipe})


if __name__ == "__main__":
    run(main)
