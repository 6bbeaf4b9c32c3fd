from collections import Counter
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from ..core.errors import NegscopeError
from ..evaluation import agreement
from ..evaluation.pairing import line_up
from . import options
from .common import check_output, read_annotated, save, tell


def merge(
    inputs: Annotated[list[Path], Argument(help="Two or more labellings of the same texts.")],
    output: Annotated[Path, Option("--output", "-o", help="The file to write.")],
    method: Annotated[str, Option(help="intersection, union or majority.")] = "intersection",
    to: options.To = None,
    encoding: options.Encoding = "utf-8",
) -> None:
    """Merge several labellings into one."""
    if len(inputs) < 2:
        raise NegscopeError("Merging needs two labellings or more. Name another file.")
    check_output(output, *inputs)
    rows = line_up([(str(path), read_annotated(path, encoding)) for path in inputs])
    notes: Counter[str] = Counter()
    save((agreement.merge(row, method, notes) for row in rows), output, to)
    tell("Merged", notes)
