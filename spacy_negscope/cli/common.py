"""Options and steps that several commands share."""

import sys
from collections import Counter
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Annotated

from typer import Option

from .. import formats
from ..core.errors import NegscopeError
from ..core.records import Record

Model = Annotated[
    Path | None,
    Option("--model", "-m", help="An exported model or trained pipeline. [default: bundled]"),
]
From = Annotated[
    str | None, Option("--from", help=f"The input format: {', '.join(formats.READERS)}.")
]
To = Annotated[str | None, Option("--to", help=f"The output format: {', '.join(formats.WRITERS)}.")]
GpuId = Annotated[
    int | None,
    Option(
        "--gpu-id",
        "-g",
        parser=lambda value: None if value == "auto" else int(value),
        metavar="ID",
        help="The GPU to train on, or -1 for the CPU. [default: auto, a GPU if there is one]",
    ),
]
AsJson = Annotated[bool, Option("--json", help="Print one JSON object.")]
Column = Annotated[
    str | None, Option(help="The CSV column or JSON key of the text. [default: text]")
]
IdColumn = Annotated[str | None, Option(help="The CSV column or JSON key of the id. [default: id]")]


def tell(heading: str, counts: Mapping[str, int]) -> None:
    for what, count in counts.items():
        if count:
            print(f"{heading}: {count} {what}", file=sys.stderr)


def read_annotated(path: Path, format: str | None = None) -> list[Record]:
    unread: Counter[str] = Counter()
    records = list(formats.read(path, format, unread=unread))
    tell(f"Not read from {path}", unread)
    if not any(record.layers or record.mentions for record in records):
        raise NegscopeError(f"{path} holds no annotations. Run `negscope annotate` on it first.")
    return records


def save(records: Iterable[Record], path: Path, format: str | None) -> None:
    tell(f"The format of {path} cannot hold", formats.write(records, path, format))
    print(f"Wrote {path}", file=sys.stderr)
