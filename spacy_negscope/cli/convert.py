from collections import Counter
from pathlib import Path
from typing import Annotated

from typer import Argument

from .. import formats
from .common import Column, From, IdColumn, To, save, tell


def convert(
    input: Annotated[Path, Argument(help="An annotation file, or a folder of them.")],
    output: Annotated[
        Path, Argument(help="A .spacy, .jsonl, .xml or .sem file, or a folder for BRAT.")
    ],
    source: From = None,
    to: To = None,
    column: Column = None,
    id_column: IdColumn = None,
) -> None:
    """Convert annotations to another format.

    What could not be read, or the output cannot hold, is counted.
    """
    unread: Counter[str] = Counter()
    save(
        formats.read(
            input, source, column=column, id_column=id_column, output=output, unread=unread
        ),
        output,
        to,
    )
    tell("Not read", unread)
