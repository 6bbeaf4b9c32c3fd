import os
import re
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from .. import formats
from ..apps import prediction
from ..apps.workers import chunks, run_chunks
from ..core.errors import NegscopeError
from ..core.files import Options, decode
from ..core.kinds import SCOPE
from ..core.records import Mark, Record
from ..formats import jsonl, rows
from . import jobs, options
from .common import check_output, report_written, save, say

# An argument that looks like this is a mistyped path, and no text.
_PATH_LIKE = re.compile(
    r".*\.(txt|csv|tsv|jsonl?|xml|spacy|ann|md|sem|gz|xlsx|parquet)|\S*[/\\]\S*|\S+\.[a-z]{3,4}"
)


def annotate(
    inputs: Annotated[
        list[str] | None,
        Argument(help="Files, folders, or a text in quotes. [default: standard input]"),
    ] = None,
    output: Annotated[
        Path | None,
        Option(
            "--output",
            "-o",
            help="A .jsonl, .csv, .xlsx, .spacy, .xml or .html file, or - for JSONL on standard "
            "output. [default: print]",
        ),
    ] = None,
    model: options.Model = None,
    mode: options.Mode = None,
    lang: options.Lang = None,
    context: options.Context = None,
    extra_cues: options.ExtraCues = None,
    ignore_cues: options.IgnoreCues = None,
    negation_convention: options.NegationConvention = None,
    hedge_convention: options.HedgeConvention = None,
    least_certain: Annotated[
        bool, Option("--least-certain", help="Write single sentences, the least certain first.")
    ] = False,
    column: options.Column = "text",
    id_column: options.IdColumn = None,
    encoding: options.Encoding = "utf-8",
    source: options.From = None,
    to: options.To = None,
    processes: options.Processes = 1,
    resume: options.Resume = False,
    skip_errors: options.SkipErrors = False,
) -> None:
    """Find the cues and scopes in texts."""
    if (to or resume) and not output:
        raise NegscopeError(f"{'--to' if to else '--resume'} needs a file. Name one with -o.")
    problems = jobs.Problems(skip_errors)
    reading = Options(column, id_column, encoding, problems.bad_row)
    names = inputs or ["-"]
    given = [_given(name, bool(output) or len(names) > 1, source, encoding) for name in names]
    check_output(output, extra_cues, ignore_cues, *(x for x in given if isinstance(x, Path)))
    settings = options.model_settings(
        extra_cues,
        ignore_cues,
        mode=mode,
        lang=lang,
        context=context,
        negation_convention=negation_convention,
        hedge_convention=hedge_convention,
    )
    job = prediction.AnnotateJob(model, settings)
    job.nlp("")  # a wrong setting fails before any work
    records = _within_limit(_records(names, given, source, reading, output, problems), reading)
    if output:
        format = formats.format_for(output, to)
        identity = jobs.identity(
            given, [model], output, {**settings, "read": [column, id_column, encoding, source]}
        )
        with jobs.finished(
            job, records, output, identity, processes=processes, resume=resume
        ) as items:
            if format == "jsonl" and not least_certain:
                rows.write_objects(items, output)
                report_written(output, {})
            else:
                results = map(jsonl.from_dict, items)
                save(
                    prediction.least_certain_first(results) if least_certain else results,
                    output,
                    format,
                )
    else:
        results = map(
            jsonl.from_dict,
            (x for some in run_chunks(job, chunks(records), processes) for x in some),
        )
        for record in prediction.least_certain_first(results) if least_certain else results:
            print(record.text.strip(), *(_line(record, mark) for mark in record.marks), sep="\n")
    problems.report()


def _given(name: str, expect_paths: bool, source: str | None, encoding: str) -> Path | str:
    """The path that an argument names, or else the text that it stands for."""
    if name == "-":
        if source not in (None, "text"):
            raise NegscopeError("Standard input is read as one plain text. Name a file.")
        return decode(sys.stdin.buffer.read(), "standard input", encoding)
    if os.path.exists(name):  # unlike Path's, it takes a name of any length
        return Path(name)
    if (expect_paths and len(name.split()) == 1) or _PATH_LIKE.fullmatch(name):
        raise NegscopeError(f"{name} does not exist. Check the path.")
    if not name.rstrip().endswith((".", "?", "!")):
        say(f"Read {name[:60]!r} as a text, since no file has that name.")
    return name


def _records(
    names: Sequence[str],
    given: Sequence[Path | str],
    source: str | None,
    reading: Options,
    output: Path | None,
    problems: jobs.Problems,
) -> Iterator[Record]:
    for number, (name, item) in enumerate(zip(names, given, strict=True), 1):
        if isinstance(item, Path):
            yield from formats.read(item, source, reading, output=output, unread=problems.unread)
        else:
            yield Record(item, id="stdin" if name == "-" else f"text{number}")


def _within_limit(records: Iterator[Record], reading: Options) -> Iterator[Record]:
    for record in records:
        try:
            prediction.check_length(record.text, f"The text {record.id}")
        except NegscopeError as error:
            reading.bad_row(str(error))
        else:
            yield record


def _line(record: Record, mark: Mark) -> str:
    """The scope (or a context's reach) in braces and the cue in square brackets, in text order."""
    governed = mark.scope if mark.kind in SCOPE else mark.reach
    parts = [(chars, "[{}]") for chars in mark.cue] + [(chars, "{{{}}}") for chars in governed]
    shown = " ".join(form.format(record.words((chars,))) for chars, form in sorted(parts))
    return f"  {mark.type:<14}{' '.join(shown.split())}"
