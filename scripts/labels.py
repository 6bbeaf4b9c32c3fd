"""The model-labelled data under assets. Labels on others' text are stored as offsets."""

import re
from collections.abc import Callable, Iterable
from dataclasses import replace
from pathlib import Path
from typing import Any

from spacy_negscope.core.files import read_text
from spacy_negscope.core.kinds import CUE, NEGATION
from spacy_negscope.core.ranges import overlap
from spacy_negscope.core.records import Record
from spacy_negscope.formats import jsonl, rows

from . import markup
from .corpora import raw_texts
from .sources import ROOT

FOLDER, WRITTEN = ROOT / "assets" / "labels", ROOT / "assets" / "written"
_WORD = re.compile(r"[\w']+")


def _with_text(item: dict[str, Any]) -> Record:
    if "source" in item:
        corpus, start, end = item["source"]
        item["text"] = raw_texts(corpus)[item["id"]][start:end]
    return jsonl.from_dict(item)


def read(name: str) -> list[Record]:
    return list(jsonl.read_objects(FOLDER / f"{name}.jsonl", _with_text))


def parse_documents(files: Iterable[Path], parse: Callable[[str, str], Record]) -> list[Record]:
    return [
        parse(source, f"{file.stem}/{name}")
        for file in sorted(files)
        for name, source in markup.documents(read_text(file))
    ]


def written(*, kim: bool = False) -> list[Record]:
    """The written documents that are for training, under the guideline or Kim's convention."""
    files = (file for file in WRITTEN.glob("*.txt") if file.name.startswith("kim_") == kim)
    return parse_documents(files, markup.to_kim_record if kim else markup.to_record)


def written_sherlock() -> list[Record]:
    """A line marks one cue. A sentence is partial if an unmarked word in it is a cue elsewhere."""
    files = sorted((WRITTEN / "sherlock").glob("*.txt"))
    sentences: dict[str, Record] = {}
    for line in (line for file in files for line in read_text(file).splitlines()):
        record = markup.to_scope_record(NEGATION, "sherlock", line, f"sherlock/{len(sentences)}")
        whole = sentences.setdefault(record.text, replace(record, marks=[]))
        whole.marks = sorted(whole.marks + record.marks, key=lambda mark: mark.cue)
    cued: set[str] = set()
    plain: dict[str, set[str]] = {text: set() for text in sentences}
    for text, record in sentences.items():
        cues = [chars for mark in record.marks for chars in mark.cue]
        for word in _WORD.finditer(text):
            own = [text[a:b] for a, b in cues if overlap([word.span()], [(a, b)])]
            if not own:
                plain[text].add(word[0].lower())
            elif " " not in own[0]:
                cued.add(word[0].lower())
    return [
        replace(record, partial=frozenset([CUE[NEGATION]])) if plain[text] & cued else record
        for text, record in sentences.items()
    ]


def written_mentions(split: str, folder: Path = WRITTEN) -> list[Record]:
    return parse_documents((folder / "mentions").glob(f"{split}_*.txt"), markup.to_mention_record)


def write(records: Iterable[Record], name: str) -> Path:
    """A record whose meta has a `source` (corpus, start, end) is written without its text."""
    items = []
    for record in records:
        item = jsonl.to_dict(record)
        item.update(item.pop("meta", {}))
        if "source" in item:
            del item["text"]
        items.append(item)
    rows.write_objects(items, FOLDER / f"{name}.jsonl")
    return FOLDER / f"{name}.jsonl"
