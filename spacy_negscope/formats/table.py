"""Tables: texts from a named column in, one row per cue out."""

import json
from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from ..core.files import Options
from ..core.records import Record
from . import rows
from .jsonl import text_of

COLUMNS = ("id", "text", "kind", "type", "cue", "scope", "reach", "score")
COLUMNS += ("cue_chars", "scope_chars", "reach_chars")  # type: ignore[assignment]
# A longer text would be repeated in each of its rows, so they show the cue's surroundings.
_MAX_TEXT, _CONTEXT = 2000, 200


def read(path: Path, options: Options) -> Iterator[Record]:
    def parse(row: rows.Row) -> Record:
        text = text_of(row.cells, options.column).replace("\r\n", "\n")
        key = rows.id_key(list(row.cells), options)
        id = row.cells.pop(key, None) if key else None
        meta = {name.lower(): cell for name, cell in row.cells.items()}
        meta.pop(options.column.lower(), None)
        id = "" if id is None else str(id).strip()
        return Record(text, id=id or row.default_id, layers=frozenset(), meta=meta)

    unread: Counter[str] = Counter()
    for record in rows.parse_each(rows.read_table(path, options, unread), parse, options):
        if +unread:
            record.meta["unread"] = dict(unread)
            unread.clear()
        yield record


def _rows(record: Record) -> Iterator[list[Any]]:
    if not record.marks:
        yield [record.id, record.text, *[""] * (len(COLUMNS) - 2)]
    for mark in record.marks:
        text, (start, end) = record.text, mark.extent
        if len(text) > _MAX_TEXT:
            text = f"… {text[max(0, start - _CONTEXT) : end + _CONTEXT]} …"
        parts = (mark.cue, mark.scope, mark.reach)
        score = "" if mark.score is None else f"{mark.score:.3f}"
        words, chars = map(record.words, parts), map(json.dumps, parts)
        yield [record.id, text, mark.kind, mark.type, *words, score, *chars]


def write(records: Iterable[Record], path: Path, format: str = "csv") -> Counter[str]:
    types = {name: float if name == "score" else str for name in COLUMNS}
    return rows.write_table(
        (row for record in records for row in _rows(record)), types, path, format
    )
