"""The options that several commands share."""

from collections import defaultdict
from pathlib import Path
from typing import Annotated, Any

from typer import Option

from .. import formats
from ..apps.terms import read_terms
from ..core.errors import NegscopeError
from ..core.kinds import REACH

Model = Annotated[
    Path | None,
    Option("--model", "-m", help="An exported model or trained pipeline. [default: bundled]"),
]
Mode = Annotated[str | None, Option(help="full, balanced or fast. [default: balanced]")]
Lang = Annotated[str | None, Option(help="The texts' language. [default: the model's, or en]")]
Context = Annotated[
    bool | None,
    Option(
        "--context/--no-context",
        help="Also find what is family, historical, conditional or planned. "
        "It is on by default in `mentions`, and where a gold file has contexts.",
        show_default=False,
    ),
]
ExtraCues = Annotated[
    Path | None, Option(help="Your own cues: a table of kind and phrase, as in 'negation,nad'.")
]
IgnoreCues = Annotated[Path | None, Option(help="Phrases that hold no cue, one a line.")]
NegationConvention = Annotated[str | None, Option(help="bioscope or sherlock.")]
HedgeConvention = Annotated[str | None, Option(help="bioscope, szeged or kim.")]

From = Annotated[
    str | None, Option("--from", help=f"The input format: {', '.join(formats.READERS)}.")
]
To = Annotated[str | None, Option("--to", help=f"The output format: {', '.join(formats.WRITERS)}.")]
Column = Annotated[str, Option(help="The column or JSON key of the text.")]
IdColumn = Annotated[str | None, Option(help="The column or JSON key of the id. [default: id]")]
Encoding = Annotated[str, Option(help="That of the input, such as cp1252 or utf-16.")]
AsJson = Annotated[bool, Option("--json", help="Print one JSON object.")]

Processes = Annotated[int, Option("--processes", "-n", min=1, help="Worker processes.")]
Resume = Annotated[bool, Option("--resume", help="Go on with a job that was stopped.")]
SkipErrors = Annotated[bool, Option("--skip-errors", help="Name each bad row, and go on.")]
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


def model_settings(
    extra_cues: Path | None, ignore_cues: Path | None, **others: Any
) -> dict[str, Any]:
    """Those that the user gave, for `prediction.load`."""
    settings = {name: value for name, value in others.items() if value is not None}
    if ignore_cues:
        settings["ignore_cues"] = [phrase for _, phrase in read_terms(ignore_cues)]
    if extra_cues:
        phrases = defaultdict(list)
        for kind, phrase in read_terms(extra_cues):
            if kind.lower() not in REACH:
                raise NegscopeError(
                    f"{extra_cues}: the cue {phrase!r} has the kind {kind!r}. Put one of "
                    f"{', '.join(REACH)} before it, with a tab (or in a .csv, a comma)."
                )
            phrases[kind.lower()].append(phrase)
        settings["extra_cues"] = dict(phrases)
    return settings
