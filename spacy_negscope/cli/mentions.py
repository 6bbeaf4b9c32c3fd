from collections import Counter
from collections.abc import Iterable
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from ..apps import cohort, tables
from ..apps.mentions import MentionJob
from ..apps.notes import Note, make_note, read_rows
from ..apps.terms import read_terms
from ..core.errors import NegscopeError
from ..core.files import STDOUT, Options
from ..formats import mention_table, rows
from . import jobs, options
from .common import check_output, report_written, say

_PATIENT = "_patient"
_LISTED = 5  # of the labels that were never found


def mentions(
    inputs: Annotated[
        list[Path], Argument(help="Tables, JSONL or text files, or folders of them.")
    ],
    terms: Annotated[
        Path | None,
        Option(help="A term a line, a table of label and term, or spaCy's pattern JSONL."),
    ] = None,
    pipeline: Annotated[
        str | None, Option(help="In place of terms, a spaCy pipeline that finds entities.")
    ] = None,
    output: Annotated[
        Path,
        Option(
            "--output",
            "-o",
            help="A .csv, .tsv, .xlsx, .parquet, .jsonl or .json table, a .html page to review, "
            "or - for CSV on standard output.",
        ),
    ] = STDOUT,
    per: Annotated[
        str | None,
        Option(metavar="COLUMN", help="Write a row for each value of it and each label instead."),
    ] = None,
    model: options.Model = None,
    mode: options.Mode = None,
    lang: options.Lang = None,
    context: options.Context = None,
    extra_cues: options.ExtraCues = None,
    ignore_cues: options.IgnoreCues = None,
    negation_convention: options.NegationConvention = None,
    hedge_convention: options.HedgeConvention = None,
    column: options.Column = "text",
    id_column: options.IdColumn = None,
    encoding: options.Encoding = "utf-8",
    source: options.From = None,
    to: Annotated[str | None, Option("--to", help="The output format, as its suffix.")] = None,
    processes: options.Processes = 1,
    resume: options.Resume = False,
    skip_errors: options.SkipErrors = False,
) -> None:
    """Write a row for each mention of your terms, with its assertion and contexts.

    Without --terms or --pipeline, the mentions are the offsets that the input has.
    """
    check_output(output, terms, extra_cues, ignore_cues, *inputs)
    format, problems = tables.format_for(output, to), jobs.Problems(skip_errors)
    if per and format == "html":
        raise NegscopeError("The review page shows mentions. Drop --per, or write a table.")
    reading = Options(column, id_column, encoding, problems.bad_row)
    settings = options.model_settings(
        extra_cues,
        ignore_cues,
        mode=mode,
        lang=lang,
        context=context,
        negation_convention=negation_convention,
        hedge_convention=hedge_convention,
    )
    listed = read_terms(terms) if terms else None
    job = MentionJob(listed, pipeline, model, settings, keep_empty=bool(per), mark=format == "html")
    job([])  # a wrong setting fails before any work

    def note_of(row: rows.Row) -> Note:
        note = make_note(row.cells, row.default_id, reading, offsets=not (terms or pipeline))
        return note._replace(own={_PATIENT: _patient(row, per)}) if per else note

    found = (
        r for path in inputs for r in read_rows(path, source, reading, output, problems.unread)
    )
    asked = [listed, pipeline, per, format == "html", column, id_column, encoding, source]
    models = [model, pipeline and Path(pipeline)]
    identity = jobs.identity(inputs, models, output, {**settings, "asked": asked})
    notes = rows.parse_each(found, note_of, reading)
    with jobs.finished(job, notes, output, identity, processes=processes, resume=resume) as results:
        table: Iterable[dict[str, Any]] = results
        if per:
            table = cohort.Cohort(results, _PATIENT, per, job.labels)
        lost = tables.write(
            table, cohort.columns() if per else mention_table.COLUMNS, output, format
        )
        _summarize(results, results.done, job.labels)
    report_written(output, lost)
    problems.report()


def _summarize(table: Iterable[dict[str, Any]], texts: int, labels: list[str]) -> None:
    counts = Counter(row["label"] for row in table if "label" in row)
    say(f"Texts read: {texts}. Mentions found: {counts.total()}.")
    if missing := [label for label in dict.fromkeys(labels) if label not in counts]:
        more = f", and {len(missing) - _LISTED} more" * (len(missing) > _LISTED)
        say(f"Labels never found: {', '.join(map(repr, missing[:_LISTED]))}{more}")


def _patient(row: rows.Row, column: str) -> str:
    if not (key := rows.key_like(row.cells, column)):
        raise NegscopeError(f"there is no column {column!r} among {list(row.cells)}. Check --per.")
    if row.cells[key] is None or not (patient := str(row.cells[key]).strip()):
        raise NegscopeError(f"the cell under {key!r} is empty. Fill it in.")
    return patient
