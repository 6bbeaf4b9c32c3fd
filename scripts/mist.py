"""MiST: whole papers as raw text, and the functions of their modal verbs."""

import csv
from collections.abc import Iterator
from functools import cache
from pathlib import Path

from spacy_negscope.core.files import read_text
from spacy_negscope.core.kinds import CUE, HEDGE
from spacy_negscope.core.records import Mark, Mention, Record
from spacy_negscope.formats.tokens import detokenize

from .sources import files

MODALS = frozenset("can could may might must should".split())
DYNAMIC = "dynamic"


def _table(name: str) -> dict[str, list[str]]:
    text = read_text(next(file for file in files("mist") if file.name == name))
    return {key: cells for key, *cells in csv.reader(text.splitlines(keepends=True))}


@cache
def _splits() -> dict[str, str]:
    licences = _table("metadata.csv")
    return {
        key: "test" if cells[0] == "True" else "unused" if "NC" in licences[key][2] else "train"
        for key, cells in _table("split_info.csv").items()
        if key in licences
    }


def split_of(key: str) -> str:
    """The corpus's own split. Papers under non-commercial terms are not trained on."""
    return _splits().get(key, "unused")


def _papers(folder: str) -> Iterator[tuple[str, Path]]:
    for file in files("mist"):
        if file.suffix == ".mist" and file.parts[-4] == folder:
            yield f"{file.parts[-3]}_{file.stem}", file


def _sentences(file: Path) -> Iterator[list[list[str]]]:
    for block in read_text(file).split("\n\n"):
        if rows := [line.split("\t") for line in block.splitlines() if line.count("\t") > 1]:
            yield rows


def papers() -> dict[str, str]:
    return {
        key: " ".join(detokenize([row[0] for row in rows])[0] for rows in _sentences(file))
        for key, file in _papers("full_papers")
    }


def _type(modal: str, functions: set[str]) -> str | None:
    if "deontic" in functions:
        return DYNAMIC
    doubted = modal in ("may", "might") or functions & {"speculation", "inference"}
    return "epistemic" if doubted else None


def sentences(split: str) -> Iterator[Record]:
    """Those with a labelled modal. Each such modal is a mention, and some are Kim's cues."""
    for key, file in _papers("instance-wise"):
        for rows in _sentences(file) if split_of(key) == split else ():
            text, ranges = detokenize([row[0] for row in rows])
            record = Record(
                text, id=key, layers=frozenset([CUE[HEDGE]]), conventions={HEDGE: "kim"}
            )
            for (word, label, *_), chars in zip(rows, ranges, strict=True):
                if label != "_":
                    type = _type(word.lower(), set(label.split("-")))
                    record.mentions.append(Mention(*chars, label=type or "none"))
                    record.marks += [Mark(HEDGE, type, (chars,))] if type else []
            if record.mentions:
                yield record
