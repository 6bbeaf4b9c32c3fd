import re
import sys
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated

from tqdm import tqdm
from typer import Argument, Option

from .. import formats
from ..apps import prediction
from ..core.errors import NegscopeError
from ..core.files import decoding
from ..core.records import Mark, Record
from .common import Column, From, IdColumn, Model, To, save, tell

# An argument that looks like this is a mistyped path, and no text.
_PATH_LIKE = re.compile(
    r".*\.(txt|csv|tsv|jsonl?|xml|spacy|ann|md|sem)|\S*[/\\]\S*|\S+\.[a-z]{3,4}"
)


def annotate(
    inputs: Annotated[
        list[str] | None,
        Argument(help="Files, folders, or a text in quotes. [default: standard input]"),
    ] = None,
    output: Annotated[
        Path | None,
        Option(
            "--output", "-o", help="A .jsonl, .csv, .spacy, .xml or .html file. [default: print]"
        ),
    ] = None,
    model: Model = None,
    column: Column = None,
    id_column: IdColumn = None,
    processes: Annotated[int, Option("--processes", "-n", min=1, help="Worker processes.")] = 1,
    negation_convention: Annotated[str | None, Option(help="bioscope or sherlock.")] = None,
    hedge_convention: Annotated[str | None, Option(help="bioscope or szeged.")] = None,
    least_certain: Annotated[
        bool, Option("--least-certain", help="Write single sentences, the least certain first.")
    ] = False,
    source: From = None,
    to: To = None,
) -> None:
    """Find the cues and scopes in texts."""
    unread: Counter[str] = Counter()
    names = inputs or ["-"]
    if to and not output:
        raise NegscopeError("--to sets the format of a file. Name one with -o.")
    for name in names:
        one_word = (output or len(names) > 1) and name != "-" and len(name.split()) == 1
        if (one_word or _PATH_LIKE.fullmatch(name)) and not _exists(name):
            raise NegscopeError(f"{name} does not exist. Check the path.")
        if output and _exists(name) and output.resolve() == Path(name).resolve():
            raise NegscopeError(f"{output} is also an input. Name another output.")
        if (
            output
            and _exists(name)
            and output.exists()
            and Path(name).resolve() in output.resolve().parents
            and formats.detect(output) == "text"
        ):
            raise NegscopeError(f"{output} is one of the texts in {name}. Name another output.")

    def records() -> Iterator[Record]:
        for number, name in enumerate(names, 1):
            if name == "-":
                if source not in (None, "text"):
                    raise NegscopeError("Standard input is read as one plain text. Name a file.")
                with decoding("standard input"):
                    yield Record(sys.stdin.buffer.read().decode("utf-8-sig"), id="stdin")
            elif _exists(name):
                yield from formats.read(
                    Path(name),
                    source,
                    column=column,
                    id_column=id_column,
                    output=output,
                    unread=unread,
                )
            else:
                yield Record(name, id=f"text{number}")

    settings = {"negation_convention": negation_convention, "hedge_convention": hedge_convention}
    nlp = prediction.load(model, cues="predict", **{k: v for k, v in settings.items() if v})
    results = prediction.predict(nlp, records(), processes=processes, keep_sentences=True)
    if output:
        results = iter(tqdm(results, unit=" texts", disable=None))
    if least_certain:
        results = iter(prediction.least_certain_first(results))
    if output:
        save(results, output, to)
    else:
        for record in results:
            print(record.text.strip(), *(_line(record, mark) for mark in record.marks), sep="\n")
    tell("Not read", unread)


def _exists(name: str) -> bool:
    try:
        return bool(name) and Path(name).exists()
    except OSError:  # too long for a path
        return False


def _line(record: Record, mark: Mark) -> str:
    """The scope in braces and the cue in square brackets, in text order."""
    parts = [(chars, "[{}]") for chars in mark.cue] + [(chars, "{{{}}}") for chars in mark.scope]
    shown = " ".join(form.format(record.words((chars,))) for chars, form in sorted(parts))
    return f"  {mark.type:<14}{' '.join(shown.split())}"
