"""Tables of any file format, as rows of named cells."""

import json
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from itertools import chain, islice
from pathlib import Path
from typing import Any, NamedTuple

from ..core.errors import NegscopeError, require
from ..core.files import STDOUT, Options, atomic, read_lines, read_text, suffix_of
from . import delimited, sheets
from .delimited import HEADER_WITHIN, Cells

TABLES = {".csv": "csv", ".tsv": "tsv", ".xlsx": "xlsx", ".parquet": "parquet"}
SHEETS = (".xlsx", ".parquet")
_EXTRAS = {"xlsx": ("xlsxwriter", "excel"), "parquet": ("pyarrow", "parquet")}


class Row(NamedTuple):
    path: Path
    unit: str  # "line", "row" or "item"
    number: int
    cells: dict[str, Any]

    @property
    def place(self) -> str:
        return f"{self.path}, {self.unit} {self.number}"

    @property
    def default_id(self) -> str:
        return f"{self.path.name}:{self.number}"


def key_like(names: Iterable[str], wanted: str) -> str | None:
    """The name that is `wanted`, or else the one that is so in another letter case."""
    alike = [name for name in names if name.lower() == wanted.lower()]
    return wanted if wanted in alike else alike[0] if len(alike) == 1 else None


def id_key(names: Sequence[str], options: Options) -> str | None:
    if options.id_column:
        if not (key := key_like(names, options.id_column)):
            raise NegscopeError(f"there is no column {options.id_column!r} among {list(names)}.")
        return key
    return key_like(names, "id") or next((n for n in names if _names_an_id(n)), None)


def _names_an_id(name: str) -> bool:
    return name.strip().lower() == "id" or name.strip().lower().endswith(("_id", " id"))


def read_cells(
    path: Path, options: Options, column: Sequence[str], unread: Counter[str]
) -> Iterator[Cells]:
    """column: The names of which a header would have one."""

    def fits(cells: list[str]) -> bool:
        return any(cell.strip().lower() in column for cell in cells)

    if (suffix := suffix_of(path)) in SHEETS and suffix != path.suffix.lower():
        raise NegscopeError(f"{path}: a {suffix} file is not read from inside gzip. Unpack it.")
    if suffix == ".parquet":
        return sheets.read_parquet(path)
    if suffix == ".xlsx":
        return sheets.read_excel(path, fits, unread)
    return delimited.read(path, options, fits)


def _is_header(cells: Sequence[str], above: Sequence[Sequence[str]]) -> bool:
    """Under a full row of names, a row is data, even if a cell reads as the column's name."""
    width = sum(bool(cell.strip()) for cell in cells)
    return any(map(_names_an_id, cells)) or not any(
        len(names := [cell for cell in row if cell.strip()]) >= max(width, 2)
        and not any(name.startswith(" ") for name in names)
        for row in above
    )


def read_table(path: Path, options: Options, unread: Counter[str]) -> Iterator[Row]:
    column = options.column.lower()
    rows = read_cells(path, options, [column], unread)
    above: list[list[str]] = []
    for _, cells in islice(rows, HEADER_WITHIN):
        count = [str(cell).strip().lower() for cell in cells].count(column)
        if count and _is_header(cells, above):
            break
        above.append(list(map(str, cells)))
        if count:
            raise _no_column(path, options, above)
    else:
        raise _no_column(path, options, above)
    if count > 1:
        raise NegscopeError(f"{path}: two columns are {options.column!r}. Rename one.")
    names = unique_names(cell.strip() for cell in cells)
    unit = "line" if TABLES.get(suffix_of(path), "csv") in ("csv", "tsv") else "row"
    for number, cells in rows:
        if any(cell is not None and str(cell).strip() for cell in cells):
            named = dict.fromkeys(filter(None, names), "")
            for place, cell in enumerate(cells):
                if place < len(names) and names[place]:
                    named[names[place]] = cell
                elif cell:
                    named[f"column {place + 1}"] = cell
            yield Row(path, unit, number, named)


def _no_column(path: Path, options: Options, rows: list[list[str]]) -> NegscopeError:
    names = max(rows, key=lambda row: sum(map(bool, row)), default=[])
    return NegscopeError(
        f"{path} has no column {options.column!r}. Its columns are {[n[:40] for n in names[:30]]}. "
        "Name the column with --column."
    )


def unique_names(names: Iterable[str]) -> list[str]:
    """A name that is taken, in any letter case, gets a number."""
    taken: dict[str, str] = {}
    result = []
    for name in names:
        own, number = name, 1
        while own and own.lower() in taken:
            own = f"{name}_{(number := number + 1)}"
        result.append(taken.setdefault(own.lower(), own))
    return result


def read_objects(path: Path, options: Options) -> Iterator[Row]:
    """JSON objects, one a line or in one array."""
    lines = ((number, line) for number, line in read_lines(path, options) if line.strip())
    first = list(islice(lines, 1))
    if first and first[0][1].lstrip().startswith("[") and suffix_of(path) == ".json":
        try:
            items = enumerate(json.loads(read_text(path, encoding=options.encoding)), 1)
        except json.JSONDecodeError as error:
            raise NegscopeError(f"{path}, line {error.lineno}: {_broken(error)} Mend it.") from None
        yield from _objects(path, "item", items, options)
    else:
        yield from _objects(path, "line", _parsed(path, chain(first, lines), options), options)


def _broken(error: json.JSONDecodeError) -> str:
    return f"broken JSON ({error.msg}, column {error.colno})."


def _parsed(path: Path, lines: Iterable[tuple[int, str]], options: Options) -> Iterator[Any]:
    for number, line in lines:
        try:
            yield number, json.loads(line)
        except json.JSONDecodeError as error:
            options.bad_row(f"{path}, line {number}: {_broken(error)} Write one object a line.")
        except RecursionError:
            options.bad_row(f"{path}, line {number}: this JSON is nested too deeply. Flatten it.")


def _objects(path: Path, unit: str, items: Iterable[Any], options: Options) -> Iterator[Row]:
    for number, item in items:
        row = Row(path, unit, number, item)
        if isinstance(item, dict):
            yield row
        else:
            options.bad_row(
                f'{row.place}: Each {unit} must be an object, such as {{"text": "..."}}.'
            )


def parse_each(rows: Iterable[Row], parse: Callable[[Row], Any], options: Options) -> Iterator[Any]:
    """Name the row in any error."""
    for row in rows:
        try:
            result = parse(row)
        except KeyError as error:
            problem = f"the key {error} is missing. Add it."
        except NegscopeError as error:
            problem = str(error)
        except UnicodeEncodeError:
            problem = "a string holds half of a surrogate pair, which is no character. Remove it."
        except (TypeError, ValueError, AttributeError, IndexError) as error:
            problem = f"a value has the wrong form ({error}). See docs/formats.md."
        else:
            yield result
            continue
        options.bad_row(f"{row.place}: {problem}")


def dumps(item: Any) -> str:
    return json.dumps(item, ensure_ascii=False, separators=(",", ":"))


def write_objects(items: Iterable[Any], path: Path, *, array: bool = False) -> None:
    with atomic(path) as scratch, scratch.open("w", encoding="utf-8", newline="") as file:
        if not array:
            return file.writelines(f"{dumps(item)}\n" for item in items)
        file.write("[")
        file.writelines(f"{',' * bool(n)}\n{dumps(item)}" for n, item in enumerate(items))
        file.write("\n]\n")


def check_extra(format: str) -> None:
    """Fail before a long job, and not after it."""
    if format in _EXTRAS:
        require(*_EXTRAS[format])


def write_table(
    rows: Iterable[Sequence[Any]], types: Mapping[str, type], path: Path, format: str
) -> Counter[str]:
    """`types` has the name of each column, and what Parquet should store it as."""
    with atomic(path) as scratch:
        if format == "parquet":
            sheets.write_parquet(rows, scratch, dict(types))
        elif format == "xlsx":
            return sheets.write_excel(chain([list(types)], rows), scratch)
        else:  # Excel needs the byte order mark, and a pipe does not want it
            encoding = "utf-8" if path == STDOUT else "utf-8-sig"
            delimited.write(
                chain([list(types)], rows), scratch, "\t" if format == "tsv" else ",", encoding
            )
    return Counter()
