"""How many cues the gate lets through, and how much text it spares the encoder."""

from collections import Counter
from pathlib import Path

from spacy_negscope.runtime.engine import GATE, Engine
from spacy_negscope.runtime.interface import TASKS

from spacy_negscope import formats
from spacy_negscope.cli import run
from spacy_negscope.core.errors import NegscopeError
from spacy_negscope.core.kinds import (
    ASSERTION_KINDS,
    TASKS,
)
from spacy_negscope.core.records import Record
from spacy_negscope.export.gating import found_cues
from spacy_negscope.formats.tokens import english
from spacy_negscope.runtime import bundle
from spacy_negscope.runtime.gate import Gate
from spacy_negscope.runtime.windows import make_windows

from . import convert

CORPORA = ("bioscope", "conll2010", "sherlock", "wiki", "hbc", "notes", "sfu")


def _count(model: Engine, gate: Gate, records: list[Record]) -> Counter[tuple[str, bool]]:
    """For the model's cues, the gold cues and the word pieces: how many pass, and how many not."""
    windows = [
        w for i, r in enumerate(records) for w in make_windows(english().tokenizer(r.text), i)
    ]
    ids = [pieces.ids for pieces in model.splitter(windows)]
    counts: Counter[tuple[str, bool]] = Counter()
    for window, own, flags, cues in zip(
        windows, ids, gate.opens(ids), found_cues(model, windows), strict=True
    ):
        record = records[window.doc]
        tasks = [
            TASKS.index((kind, record.conventions.get(kind, "bioscope")))
            for kind in ASSERTION_KINDS
        ]
        opens = bool(flags[tasks].any())
        counts["text", opens] += len(own)
        counts["the model's cues", opens] += sum(cue.task in tasks for cue in cues)
        counts["gold cues", opens] += sum(window.owns(mark.cue[0][0]) for mark in record.marks)
    return counts


def main(model: Path = bundle.BUNDLED, split: str = "test") -> None:
    files = bundle.read(model)
    if GATE not in files:
        raise NegscopeError(f"{model} has no gate. Export it with --gate.")
    engine = Engine(files, provider="CPUExecutionProvider", gate=False)
    gate = Gate.from_bytes(files[GATE])
    for name in CORPORA:
        if (path := convert.OUTPUT / name / f"{split}.spacy").exists():
            counts = _count(engine, gate, list(formats.read(path)))
            totals = {key: counts[key, True] + counts[key, False] for key, _ in counts}
            cells = (f"{key} {counts[key, True] / n:.1%} of {n}" for key, n in totals.items() if n)
            print(f"{name:<12}" + "   ".join(cells), flush=True)


if __name__ == "__main__":
    run(main)
