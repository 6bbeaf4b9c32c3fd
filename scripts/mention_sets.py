"""The labelled mentions on which the systems are compared."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import srsly

from spacy_negscope import formats
from spacy_negscope.core.assertion import AFFIRMED, HEDGED, NEGATED
from spacy_negscope.core.kinds import CONTEXT_KINDS
from spacy_negscope.core.records import Mention, Record

from . import convert, labels, sources
from .sources import ROOT

CASES = ROOT / "tests" / "data" / "cases"


def _rows(corpus: str, name: str) -> list[Any]:
    files = sources.files(corpus) if sources.is_present(corpus) else []
    return [row for file in files if file.name == name for row in srsly.read_jsonl(file)]


def _one(text: str, *mention: Any) -> Record:
    return Record(text, layers=frozenset(), mentions=[Mention(*mention)])


def _converted(name: str, split: str) -> list[Record]:
    return list(formats.read(convert.OUTPUT / name / f"{split}.spacy"))


def _one_by_one(records: Iterable[Record]) -> list[Record]:
    """Each mention with its sentence, since the entities of one Doc cannot overlap."""
    sentences = (sentence for record in records for sentence in record.split())
    return [replace(own, mentions=[mention]) for own in sentences for mention in own.mentions]


def cases(name: str) -> list[Record]:
    """A mention's label lists the assertions that its case allows."""
    records = []
    rows: Any = srsly.read_jsonl(CASES / f"{name}.jsonl")
    for row in rows:
        start = row["text"].index(row["target"])
        allowed = [
            answer
            for answer in (AFFIRMED, NEGATED, HEDGED)
            if all(row.get(label) in (None, answer == label) for label in (NEGATED, HEDGED))
        ]
        context = tuple(row["context"]) if "context" in row else None
        records.append(
            _one(row["text"], start, start + len(row["target"]), None, context, " ".join(allowed))
        )
    return records


def open_i() -> list[Record]:
    """A report for each finding. Its meta says whether the report's codes list that."""
    return [
        Record(
            row["text"],
            mentions=[Mention(*m) for m in row["mentions"]],
            meta={"listed": row["listed"]},
        )
        for row in _rows("open_i", "dev.jsonl")
    ]


def labelled(split: str, lang: str = "en") -> dict[str, list[Record]]:
    """Those that are present. Each written genre is a set of its own."""
    if lang != "en":
        return {name: _converted(f"{lang}/{name}", split) for name in ("reports", "notes")}
    sets = {
        "NegEx": [
            _one(row["text"], row["start"], row["end"], NEGATED if row["negated"] else AFFIRMED)
            for row in _rows("negex", "dev.jsonl")
        ],
        "NegEx contexts": [
            _one(
                row["text"],
                row["start"],
                row["end"],
                None,
                tuple(k for k in CONTEXT_KINDS if row.get(k)),
            )
            for row in _rows("negex", "contexts.jsonl")
        ],
        "MACCROBAT": _one_by_one(_converted("maccrobat", split)),
        "note sentences": _one_by_one(_converted("notes", split)),
        "whole notes": _converted("whole_notes", split),
        "genres": _converted("genres", split),
        "cohort trial": labels.read("cohort") if split == "test" else [],
    }
    genres = defaultdict(list)
    for record in sets["genres"]:
        genres["  " + record.id.partition("/")[0].removeprefix(f"{split}_")].append(record)
    return {name: records for name, records in (sets | genres).items() if records}
