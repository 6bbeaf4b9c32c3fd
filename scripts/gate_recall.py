"""How much text reaches the transformer in each mode, and how many of its cues are still found."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from spacy_negscope import formats
from spacy_negscope.apps import prediction
from spacy_negscope.cli import run
from spacy_negscope.core.records import Record
from spacy_negscope.runtime.compact import BALANCED, FULL
from spacy_negscope.runtime.exchange import Request, Scores

from . import convert

CORPORA = ("bioscope", "conll2010", "sherlock", "wiki", "whole_notes", "genres")


def _read(model: Path | None, records: list[Record], **settings: Any) -> tuple[int, set[Any]]:
    """The count of tokens that the last stage read, and the cues."""
    config = {f"{kind}_convention": name for kind, name in records[0].conventions.items()}
    nlp = prediction.load(model, mode=settings["mode"], **config)
    config["model"] = {"path": model and str(model), **settings}  # type: ignore[assignment]
    pipe: Any = nlp.replace_pipe(prediction.NAME, prediction.NAME, config=config)
    stages, counts = pipe.model.stages(), []
    last = stages[-1]

    def counting(request: Request) -> Scores:
        counts.append(len(request.windows.of_row) * request.cues)
        return last.predict(request)

    stages[-1] = replace(last, predict=counting)
    found = enumerate(prediction.predict(nlp, records))
    cues = {(number, mark.kind, mark.cue) for number, record in found for mark in record.marks}
    return sum(counts), cues


def main(model: Path | None = None, split: str = "test") -> None:
    for name in CORPORA:
        if (path := convert.OUTPUT / name / f"{split}.spacy").exists():
            records = list(formats.read(path))
            tokens, cues = _read(model, records, mode=FULL, gate=False)
            cells = []
            for mode in (FULL, BALANCED):
                read, found = _read(model, records, mode=mode)
                cells.append(
                    f"{mode}: text {read / tokens:.0%}, cues {len(found & cues) / len(cues):.1%}"
                )
            print(f"{name:<12}" + "   ".join(cells), flush=True)


if __name__ == "__main__":
    run(main)
