"""How many cues the gate lets through, and how much text it spares the encoder."""

from collections import Counter
from pathlib import Path

from spacy_negscope import formats
from spacy_negscope.cli import run
from spacy_negscope.formats.tokens import english
from spacy_negscope.records import KINDS
from spacy_negscope.runtime import bundle
from spacy_negscope.runtime.engine import Engine
from spacy_negscope.runtime.interface import TASKS
from spacy_negscope.runtime.windows import make_windows

from . import convert


def main(model: Path = bundle.BUNDLED, split: str = "test") -> None:
    engine = Engine(bundle.read(model), provider="CPUExecutionProvider", gate=True)
    assert engine.gate, "Export the model with --gate."
    for name in ("bioscope", "conll2010", "sherlock", "wiki", "hbc", "notes", "sfu"):
        path = convert.OUTPUT / name / f"{split}.spacy"
        counts: Counter[str] = Counter()
        for record in formats.read(path) if path.exists() else ():
            tasks = [TASKS.index((k, record.conventions.get(k, "bioscope"))) for k in KINDS]
            for window in make_windows(english().tokenizer(record.text)):
                ids = engine.splitter(window).ids
                opens = engine.gate.opens(ids, tasks)
                counts.update({"text": len(ids), "text passed": len(ids) * opens})
                for mark in record.marks:
                    if window.owns(mark.cue[0][0]):
                        counts.update({mark.kind: 1, f"{mark.kind} passed": int(opens)})
        cells = (
            f"{key} {100 * counts[f'{key} passed'] / counts[key]:.1f}% of {counts[key]}"
            for key in (*KINDS, "text")
            if counts[key]
        )
        print(f"{name:<12}" + "   ".join(cells))


if __name__ == "__main__":
    run(main)
