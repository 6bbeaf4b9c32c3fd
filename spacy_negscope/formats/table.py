"""CSV: texts from a named column in, one row per cue out."""

import csv
import json
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path

from ..errors import NegscopeError
from ..files import atomic, decoding, read_lines
from ..records import Record

_SEPARATORS = ",;\t|"
_HEADER_WITHIN = 20
_MAX_CELL = 10_000_000
COLUMNS = ("id", "text", "kind", "type", "cue", "scope", "reach", "score")
COLUMNS_OF_OFFSETS = ("cue_chars", "scope_chars", "reach_chars")
# A longer text would be repeated in each of its rows, so they show the cue's surroundings.
_MAX_TEXT, _CONTEXT = 2000, 200


def _find_header(path: Path, column: str) -> tuple[int, str, list[str]]:
    """The first line that has the column, its separator and its names, in lower case."""
    lines = [(n, line) for n, line in islice(read_lines(path), _HEADER_WITHIN) if line.strip()]
    for number, line in lines:
        choices = [(next(csv.reader([line], delimiter=s)), s) for s in _SEPARATORS]
        for cells, separator in sorted(choices, key=lambda choice: -len(choice[0])):
            names = [cell.strip().lower() for cell in cells]
            if names.count(column.lower()) > 1:
                raise NegscopeError(
                    f"{path}, line {number}: two columns are {column!r}. Rename one."
                )
            if column.lower() in names:
                return number, separator, names
    first = lines[0][1][:100] if lines else ""
    raise NegscopeError(
        f"{path} has no column {column!r}; it starts with {first!r}. Name the column with --column."
    )


def read(path: Path, column: str = "text", id_column: str | None = None) -> Iterator[Record]:
    csv.field_size_limit(max(csv.field_size_limit(), _MAX_CELL))
    header, separator, names = _find_header(path, column)
    id_name = (id_column or "id").lower()
    if id_column and id_name not in names:
        raise NegscopeError(f"{path} has no column {id_column!r}. Its columns are {names}.")
    if not id_column and id_name not in names:
        id_name = next((name for name in names if name.endswith(("_id", " id"))), "")
    with decoding(path), path.open(encoding="utf-8-sig", newline="") as file:
        rows = csv.reader(islice(file, header, None), delimiter=separator, strict=True)
        line = header + 1
        try:
            for row in rows:
                if any(cell.strip() for cell in row[len(names) :]):
                    raise csv.Error(f"found {len(row)} cells under {len(names)} columns")
                if any(cell.strip() for cell in row):
                    cells = dict(zip(names, row, strict=False))
                    text = cells.pop(column.lower(), "").replace("\r\n", "\n")
                    cells.pop("", None)
                    id = cells.pop(id_name, "").strip() or f"{path.name}:{line}"
                    yield Record(text, id=id, layers=frozenset(), meta=cells)
                line = header + rows.line_num + 1
        except csv.Error as error:
            raise NegscopeError(
                f"{path}, line {line}: {error}. Put a text that holds {separator!r} or a line "
                'break in double quotes, and write a quote inside it as "".'
            ) from None


def _as_text(cell: str) -> str:
    """A leading apostrophe keeps a spreadsheet from running a cell as a formula."""
    return (
        "'" + cell if cell.lstrip().startswith(tuple("=+-@")) or cell[:1] in ("\t", "\r") else cell
    )


def write(records: Iterable[Record], path: Path) -> Counter[str]:
    with atomic(path) as scratch, scratch.open("w", encoding="utf-8-sig", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(COLUMNS + COLUMNS_OF_OFFSETS)
        for record in records:
            if not record.marks:
                empty = [""] * (len(COLUMNS + COLUMNS_OF_OFFSETS) - 2)
                writer.writerow([_as_text(record.id), _as_text(record.text), *empty])
            for mark in record.marks:
                text, (start, end) = record.text, mark.extent
                if len(text) > _MAX_TEXT:
                    text = f"… {text[max(0, start - _CONTEXT) : end + _CONTEXT]} …"
                parts = (mark.cue, mark.scope, mark.reach)
                cells = [record.id, text, mark.kind, mark.type, *map(record.words, parts)]
                score = "" if mark.score is None else f"{mark.score:.3f}"
                writer.writerow([*map(_as_text, cells), score, *map(json.dumps, parts)])
    return Counter()
