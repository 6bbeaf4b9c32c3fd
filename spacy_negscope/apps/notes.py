"""The texts in which mentions are sought, each with its own columns, from rows or from files."""

import json
from collections import Counter
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from .. import formats
from ..core.assertion import ANSWERS
from ..core.errors import NegscopeError
from ..core.files import Options, read_text
from ..core.records import Mention, Record
from ..formats import docbin, jsonl, rows
from ..formats.mention_table import COLUMNS
from ..pipeline.storage import read_record
from . import prediction

MARKED = "_marked"  # for the review page: where the term and the cues stand in the sentence
_FOUND = "_found"  # the offsets of a file that has no columns
_OFFSET_KEYS = (_FOUND, "mentions", "spans", "entities", "ents")
_NO_COLUMNS = ("unread", "sem_tokens", "sem_columns", "sentence_ids")


class Note(NamedTuple):
    text: str
    id: str
    own: dict[str, Any]  # the other columns, under the names that they get in the output
    offsets: list[Mention]


def make_note(cells: Mapping[str, Any], default_id: str, options: Options, offsets: bool) -> Note:
    text = jsonl.text_of(cells, options.column)
    prediction.check_length(text)
    id_key, text_key = rows.id_key(list(cells), options), rows.key_like(cells, options.column)
    id = "" if id_key is None or cells[id_key] is None else str(cells[id_key]).strip()
    own = {}
    for name, cell in cells.items():
        if name not in (text_key, _FOUND) and not (name == id_key and name.lower() == "id"):
            clashes = name.lower() in COLUMNS or name == MARKED
            while clashes:
                name = f"input_{name}"
                clashes = name in cells or name in own
            own[name] = cell
    rows.dumps([id, list(map(str, own.values())), list(own)]).encode()  # as for the text
    return Note(text, id or default_id, own, _offsets(text, cells) if offsets else [])


def _offsets(text: str, cells: Mapping[str, Any]) -> list[Mention]:
    named = {name.lower(): cell for name, cell in cells.items()}
    if key := next((key for key in _OFFSET_KEYS if key in named), None):
        items = json.loads(named[key] or "[]") if isinstance(named[key], str) else named[key]
    elif {"start", "end"} <= named.keys():
        edges = {k: int(named[k]) for k in ("start", "end") if named[k] not in ("", None)}
        items = [{**edges, "label": named.get("label")}] if edges else []
    else:
        raise NegscopeError(
            "there are no offsets ('start' and 'end', or a list under 'mentions' or 'spans'). "
            "Give --terms or --pipeline to find mentions."
        )
    found = []
    for item in items or ():
        own: Any = item
        if isinstance(item, str):
            raise NegscopeError(f"{key!r} holds {item!r}, and no offsets. Give --terms.")
        if isinstance(item, Mapping):
            own = [item["start"], item["end"], item.get("label")]
        start, end, label = own[0], own[1], own[2] if own[2:] else ""
        jsonl.ranges_in(text, [(start, end)])
        if not text[start:end].strip():
            raise NegscopeError(f"the mention from {start} to {end} holds no text. Correct it.")
        label = "" if label in ANSWERS else label
        found.append(Mention(start, end, label=str(label or text[start:end])))
    return found


def read_rows(
    path: Path, format: str | None, options: Options, output: Path, unread: Counter[str]
) -> Iterator[rows.Row]:
    """The rows of a file or folder, with their texts as the files hold them."""
    for file, name in formats.sources(path, format, options, output, unread):
        if name == "csv":
            yield from rows.read_table(file, options, unread)
        elif name in ("jsonl", "prodigy"):
            for row in rows.read_objects(file, options):
                yield row._replace(cells=_unpacked(row.cells)) if "negscope" in row.cells else row
        elif name == "text":
            try:
                text = read_text(file, newline="", encoding=options.encoding)
            except NegscopeError as error:
                options.bad_row(str(error))
            else:
                yield rows.Row(file, "line", 1, {"id": str(file), options.column: text})
        else:
            records = (
                _with_entities(file)
                if name == "docbin"
                else formats.read(file, name, options, unread=unread)
            )
            for number, record in enumerate(records, 1):
                yield rows.Row(file, "text", number, _cells(record, options))


def _unpacked(item: dict[str, Any]) -> dict[str, Any]:
    """A line of our own JSONL, less its annotations."""
    own = {key: value for key, value in item.items() if key in ("id", "text", "mentions")}
    meta = item.get("meta")
    return {**(meta if isinstance(meta, dict) else {}), **own}


def _with_entities(path: Path) -> Iterator[Record]:
    for doc in docbin.read_docs(path):
        record = read_record(doc)
        record.mentions += [Mention(e.start_char, e.end_char, label=e.label_) for e in doc.ents]
        yield record


def _cells(record: Record, options: Options) -> dict[str, Any]:
    meta = {key: value for key, value in record.meta.items() if key not in _NO_COLUMNS}
    offsets = dict.fromkeys((m.start, m.end, m.label) for m in record.mentions)
    return {**meta, "id": record.id, options.column: record.text, _FOUND: list(offsets)}
