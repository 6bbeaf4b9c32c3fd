"""CSV and TSV, as lists of cells."""

import csv
import re
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain, islice
from pathlib import Path
from typing import Any

from ..core.errors import NegscopeError
from ..core.files import Options, is_decoded, raw_lines, wrong_encoding

Cells = tuple[int, list[Any]]  # with the number of their line
SEPARATORS = ",;\t|"
HEADER_WITHIN = 20
_MAX_CELL = 10_000_000
_NUMBER = re.compile(r"[+-]?\d+(?:[.,]\d+)?")
_GUARDED = re.compile(r"'(?=\s*[=+@-]|[\t\r])")


def read(path: Path, options: Options, fits: Callable[[list[str]], bool]) -> Iterator[Cells]:
    """The separator is that which cuts the first line that `fits`, or else all, into most cells."""
    csv.field_size_limit(max(csv.field_size_limit(), _MAX_CELL))
    lines = raw_lines(path, options.encoding)
    head = list(islice(lines, HEADER_WITHIN))
    if head and not is_decoded(head[0][1]):
        raise NegscopeError(f"{path}, line 1: {wrong_encoding(options.encoding)}")
    splits = [
        [(_split(line, separator), separator) for separator in SEPARATORS] for _, line in head
    ]
    for place, choices in enumerate(splits):
        if fitting := [choice for choice in choices if fits(choice[0])]:
            header, separator = max(fitting, key=lambda choice: len(choice[0]))
            spaced = len(header) > 1 and all(cell.startswith(" ") for cell in header[1:])
            yield from ((n, _split(line, separator, spaced)) for n, line in head[: place + 1])
            rest = chain(head[place + 1 :], lines)
            yield from _rows(rest, separator, len(header), path, options, spaced)
            return
    counts = {s: sum(s in line for _, line in head) for s in SEPARATORS}
    separator = max("\t;|,", key=counts.__getitem__)
    yield from _rows(chain(head, lines), separator, 0, path, options)


def _split(line: str, separator: str, spaced: bool = False) -> list[str]:
    return next(csv.reader([line[:_MAX_CELL]], delimiter=separator, skipinitialspace=spaced), [])


def _rows(
    lines: Iterator[tuple[int, str]],
    separator: str,
    width: int,
    path: Path,
    options: Options,
    spaced: bool = False,
) -> Iterator[Cells]:
    """spaced: Whether a space follows each separator."""
    waiting: deque[tuple[int, str]] = deque()
    taken: list[tuple[int, str]] = []

    def feed() -> Iterator[str]:
        while item := waiting.popleft() if waiting else next(lines, None):
            taken.append(item)
            yield item[1]

    while True:
        taken.clear()
        try:
            reader = csv.reader(feed(), delimiter=separator, strict=True, skipinitialspace=spaced)
            cells, problem = next(reader, None), ""
        except csv.Error as error:
            cells, problem = [], str(error)
        if cells is None:
            return
        number, first = taken[0]
        # Many programs write TSV with no quoting at all, so that a quote in it is text.
        whole = [line.count("\t") + 1 == width for _, line in taken]
        if separator == "\t" and (whole[0] if problem else width > 1 < len(taken) and all(whole)):
            cells, problem = first.rstrip("\r\n").split("\t"), ""
            waiting.extendleft(reversed(taken[1:]))
        elif problem:
            waiting.extendleft(reversed(taken[1:]))
        elif width and any(cell.strip() for cell in cells[width:]):
            problem = f"found {len(cells)} cells under {width} columns"
        if problem:
            options.bad_row(
                f"{path}, line {number}: {problem}. Put a text that holds {separator!r} or a line "
                'break in double quotes, and write a quote inside it as "".'
            )
        elif not all(map(is_decoded, cells)):
            options.bad_row(f"{path}, line {number}: {wrong_encoding(options.encoding)}")
        else:
            yield number, cells


def guarded(cell: Any) -> Any:
    """A leading apostrophe keeps a spreadsheet from running a cell as a formula."""
    if not isinstance(cell, str) or _NUMBER.fullmatch(cell):
        return cell
    return "'" + cell if _GUARDED.match("'" + cell) else cell


def unguarded(cell: str) -> str:
    return cell[1:] if _GUARDED.match(cell) else cell


def write(rows: Iterable[Sequence[Any]], path: Path, separator: str, encoding: str) -> None:
    with path.open("w", encoding=encoding, newline="") as file:
        csv.writer(file, delimiter=separator).writerows(map(guarded, row) for row in rows)
