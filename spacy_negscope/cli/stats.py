from pathlib import Path
from typing import Annotated

import spacy
from typer import Argument, Option

from ..core.errors import require
from ..evaluation import report, statistics
from . import options
from .common import check_output, read_annotated, say

_TAGGER = "en_core_web_sm"


def stats(
    inputs: Annotated[list[Path], Argument(help="Gold or predicted files, shown side by side.")],
    output: Annotated[Path, Option("--output", "-o", help="The page.")] = Path("stats.html"),
    tagger: Annotated[
        str | None,
        Option(help=f"A spaCy pipeline for parts of speech. [default: {_TAGGER}, if installed]"),
    ] = None,
    encoding: options.Encoding = "utf-8",
) -> None:
    """Write corpus statistics and plots to one HTML page."""
    require("matplotlib", "plots")
    check_output(output, *inputs)
    nlp = None
    if tagger or spacy.util.is_package(_TAGGER):
        nlp = spacy.load(tagger or _TAGGER, exclude=["parser", "ner", "lemmatizer"])
    else:
        say(f"For parts of speech, run: python -m spacy download {_TAGGER}")
    corpora = [
        statistics.collect(str(path), read_annotated(path, encoding), nlp) for path in inputs
    ]
    report.write_page(corpora, output)
    say(f"Wrote {output}")
