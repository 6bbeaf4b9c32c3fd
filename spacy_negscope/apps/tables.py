"""Write rows of mentions or of patients in the format that a path asks for."""

from collections import Counter
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from ..core.errors import NegscopeError, check_choice
from ..core.files import STDOUT, suffix_of
from ..formats import rows
from ..formats.mention_table import CUE_SEPARATOR
from . import review

FORMATS = {**rows.TABLES, ".jsonl": "jsonl", ".json": "json", ".html": "html"}


def format_for(path: Path, format: str | None) -> str:
    format = format or ("csv" if path == STDOUT else FORMATS.get(suffix_of(path)))
    if format is None or path.is_dir():
        raise NegscopeError(f"Cannot write a table to {path}. End it in: {', '.join(FORMATS)}.")
    check_choice("The output format", format, tuple(FORMATS.values()))
    rows.check_extra(format)
    return format


def write(
    table: Iterable[dict[str, Any]], ours: Mapping[str, type], path: Path, format: str
) -> Counter[str]:
    """`table` is read twice, since the user's own columns, which come first, may vary by row."""
    if format == "html":
        review.write(table, path)
    elif format in ("jsonl", "json"):
        rows.write_objects(table, path, array=format == "json")
    else:
        seen: dict[str, set[type]] = {}
        for row in table:
            for name in row:
                if name not in ours:
                    seen.setdefault(name, set()).add(type(row[name]))
        types = {name: _common(own - {type(None)}) for name, own in seen.items()} | dict(ours)
        cells = ([_cell(row.get(name), name in ours) for name in types] for row in table)
        return rows.write_table(cells, types, path, format)
    return Counter()


def _common(types: set[type]) -> type:
    if types == {int, float}:
        return float
    return next(iter(types)) if types in ({int}, {float}, {bool}) else str


def _cell(value: Any, ours: bool) -> Any:
    if not isinstance(value, list | dict):
        return value
    return CUE_SEPARATOR.join(value) if ours else rows.dumps(value)
