"""The model-labelled data under assets/labels. Labels on others' text are stored as offsets."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

from spacy_negscope.formats import jsonl
from spacy_negscope.records import Record

from .corpora import raw_texts
from .sources import ROOT

FOLDER = ROOT / "assets" / "labels"


def _with_text(item: dict[str, Any]) -> Record:
    if "source" in item:
        corpus, start, end = item["source"]
        item["text"] = raw_texts(corpus)[item["id"]][start:end]
    return jsonl.from_dict(item)


def read(name: str) -> list[Record]:
    return list(jsonl.read_objects(FOLDER / f"{name}.jsonl", _with_text))


def write(records: Iterable[Record], name: str) -> Path:
    """A record whose meta has a `source` (corpus, start, end) is written without its text."""
    items = []
    for record in records:
        item = jsonl.to_dict(record)
        item.update(item.pop("meta", {}))
        if "source" in item:
            del item["text"]
        items.append(item)
    jsonl.write_objects(items, FOLDER / f"{name}.jsonl")
    return FOLDER / f"{name}.jsonl"
