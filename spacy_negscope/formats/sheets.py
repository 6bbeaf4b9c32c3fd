"""Excel workbooks and Parquet files, as lists of cells."""

import datetime
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain, islice
from pathlib import Path
from typing import Any
from zipfile import BadZipFile, ZipFile

from spacy.util import minibatch

from ..core.errors import NegscopeError, require
from ..core.files import check_unpacked
from .delimited import HEADER_WITHIN, Cells

_EXCEL_ROWS, _EXCEL_CELL = 1_048_576, 32_767
_BATCH = 2000
_ESCAPE = re.compile(r"_x(00[01][0-9A-F])_")


def read_excel(
    path: Path, fits: Callable[[list[str]], bool], unread: Counter[str]
) -> Iterator[Cells]:
    """The first sheet in which a row near the top `fits`, or else the first of all."""
    openpyxl = require("openpyxl", "excel")
    try:
        with ZipFile(path) as archive:
            check_unpacked(path, sum(member.file_size for member in archive.infolist()))
        book = openpyxl.load_workbook(path, read_only=True, data_only=True)
    except (BadZipFile, KeyError):
        raise NegscopeError(f"{path} is no Excel workbook. Save it again as .xlsx.") from None

    def rows(sheet: Any) -> Iterator[list[str]]:
        sheet.reset_dimensions()  # which some programs write wrongly
        return ([_as_shown(cell) for cell in row] for row in sheet.iter_rows())

    try:
        sheets = book.worksheets
        fitting = (sheet for sheet in sheets if any(map(fits, islice(rows(sheet), HEADER_WITHIN))))
        chosen = next(fitting, sheets[0])
        others = (sheet for sheet in sheets if sheet is not chosen)
        unread["other sheets of a workbook"] += sum(any(map(any, rows(s))) for s in others)
        yield from enumerate(rows(chosen), 1)
    finally:
        book.close()


def _as_shown(cell: Any) -> str:
    value = cell.value
    if isinstance(value, str):
        return _ESCAPE.sub(lambda match: chr(int(match[1], 16)), value)
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    if type(value) is int and set(cell.number_format) == {"0"}:
        return str(value).zfill(len(cell.number_format))
    return "" if value is None else str(value).removesuffix(" 00:00:00")


def write_excel(rows: Iterable[Sequence[Any]], path: Path) -> Counter[str]:
    xlsxwriter = require("xlsxwriter", "excel")
    lost: Counter[str] = Counter()
    with xlsxwriter.Workbook(path, {"constant_memory": True, "tmpdir": str(path.parent)}) as book:
        book.set_properties({"created": datetime.datetime(2000, 1, 1)})  # the same bytes each time
        sheet, text = book.add_worksheet(), book.add_format({"num_format": "@"})
        sheet.freeze_panes(1, 0)
        for number, row in enumerate(rows):
            if number >= _EXCEL_ROWS:
                raise NegscopeError(f"Excel holds {_EXCEL_ROWS:,} rows. Write .csv or .parquet.")
            for column, cell in enumerate(row):
                if type(cell) in (int, float) and abs(cell) < 1e15:
                    sheet.write_number(number, column, cell)
                elif cell is not None and (cell := str(cell)):
                    lost[f"cells' ends beyond {_EXCEL_CELL:,} characters"] += (
                        len(cell) > _EXCEL_CELL
                    )
                    cell = cell[:_EXCEL_CELL]
                    if cell.startswith("<r>") and cell.endswith("</r>"):  # or it is taken for XML
                        sheet.write_rich_string(number, column, cell[:1], cell[1:2], cell[2:], text)
                    else:
                        sheet.write_string(number, column, cell, text)
    return lost


def read_parquet(path: Path) -> Iterator[Cells]:
    """The names of the columns come first, as row 0."""
    parquet = require("pyarrow.parquet", "parquet")
    try:
        with parquet.ParquetFile(path) as file:
            groups = map(file.metadata.row_group, range(file.num_row_groups))
            check_unpacked(path, sum(group.total_byte_size for group in groups))
            batches = file.iter_batches(_BATCH, use_threads=False)
            rows = (row for b in batches for row in zip(*(c.to_pylist() for c in b), strict=True))
            cells = ([_plain(cell) for cell in row] for row in rows)
            yield from enumerate(chain([file.schema_arrow.names], cells))
    except require("pyarrow", "parquet").ArrowInvalid as error:
        raise NegscopeError(f"{path} is no whole Parquet file ({error}). Write it again.") from None


def _plain(value: Any) -> Any:
    """What JSON can hold."""
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    if isinstance(value, dict):
        return {key: _plain(item) for key, item in value.items()}
    return value if isinstance(value, str | int | float | None) else str(value)


def write_parquet(rows: Iterable[Sequence[Any]], path: Path, types: dict[str, type]) -> None:
    """`types` has each column's name and int, float, bool or str."""
    arrow, parquet = require("pyarrow", "parquet"), require("pyarrow.parquet", "parquet")
    known = {int: arrow.int64(), float: arrow.float64(), bool: arrow.bool_(), str: arrow.string()}
    schema = arrow.schema([(name, known[type]) for name, type in types.items()])
    with parquet.ParquetWriter(path, schema) as writer:
        for batch in minibatch(rows, 10 * _BATCH):
            columns = [
                [
                    None if cell is None or (cell == "" and type is not str) else type(cell)
                    for cell in column
                ]
                for column, type in zip(zip(*batch, strict=True), types.values(), strict=True)
            ]
            writer.write_table(arrow.table(columns, schema=schema))
