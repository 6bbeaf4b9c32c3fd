from collections import Counter
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from .. import formats
from ..core.files import Options
from ..formats.brat_names import parse_names
from . import options
from .common import check_output, save, tell


def convert(
    input: Annotated[Path, Argument(help="An annotation file, or a folder of them.")],
    output: Annotated[
        Path, Argument(help="A .spacy, .jsonl, .xml or .sem file, or a folder for BRAT.")
    ],
    source: options.From = None,
    to: options.To = None,
    column: options.Column = "text",
    id_column: options.IdColumn = None,
    encoding: options.Encoding = "utf-8",
    names: Annotated[
        list[str] | None,
        Option(
            "--map",
            metavar="NAME=MEANING",
            help="For BRAT: an entity's kind of cue, or a relation's part (scope, reach or cue).",
        ),
    ] = None,
) -> None:
    """Convert annotations to another format.

    What could not be read, or the output cannot hold, is counted.
    """
    unread: Counter[str] = Counter()
    check_output(output, input)
    reading = Options(column, id_column, encoding, names=parse_names(names) if names else {})
    save(formats.read(input, source, reading, output=output, unread=unread), output, to)
    tell("Not read", unread)
