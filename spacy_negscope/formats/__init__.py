"""One module per file format, each between bytes and records, and the choice among them."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from pathlib import Path

from ..core.errors import NegscopeError, check_choice
from ..core.files import DEFAULTS, STDOUT, Options, read_text, suffix_of
from ..core.kinds import ASSERTION_KINDS, CUE, NEGATION, REACH, layers_of
from ..core.records import Record
from . import bioscope, brat, docbin, html, jsonl, mention_table, prodigy, sem, sfu, table
from .finding import find_files
from .rows import TABLES, check_extra


def _read_plain(path: Path, options: Options) -> Iterator[Record]:
    try:
        text = read_text(path, encoding=options.encoding)
    except NegscopeError as error:
        return options.bad_row(str(error))
    yield Record(text, id=str(path), layers=frozenset())


READERS: dict[str, Callable[[Path, Options], Iterator[Record]]] = {
    "docbin": docbin.read,
    "jsonl": jsonl.read,
    "bioscope": bioscope.read,
    "sem": sem.read,
    "brat": brat.read,
    "prodigy": prodigy.read,
    "szeged": bioscope.read,
    "conll2010": bioscope.read,
    "sfu": sfu.read,
    "csv": table.read,
    "mentions": mention_table.read,
    "text": _read_plain,
}
WRITERS: dict[str, Callable[[Iterable[Record], Path], Counter[str]]] = {
    "docbin": docbin.write,
    "jsonl": jsonl.write,
    "json": partial(jsonl.write, array=True),
    "bioscope": bioscope.write,
    "sem": sem.write,
    "brat": brat.write,
    "prodigy": prodigy.write,
    "html": html.write,
    **{name: partial(table.write, format=name) for name in TABLES.values()},
}
_SUFFIXES = {".spacy": "docbin", ".jsonl": "jsonl", ".json": "json", ".xml": "bioscope", **TABLES}
_SUFFIXES |= {".html": "html", ".txt": "sem", ".sem": "sem", "": "brat"}
_LOSSLESS = ("jsonl", "json", "docbin")


def sources(
    path: Path, format: str | None, options: Options, output: Path | None, unread: Counter[str]
) -> list[tuple[Path, str]]:
    """The files to read for a file or folder, each with its format."""
    if format:
        check_choice("The input format", format, tuple(READERS))
    alike = [name for name, reader in READERS.items() if reader is READERS.get(format or "")]
    found = find_files(path, format, alike, options, output, unread)
    if unknown := [file for file, name in found if name is None]:
        raise NegscopeError(
            f"Cannot tell the format of {unknown[0]}. Name it with --from: {', '.join(READERS)}."
        )
    return [(file, name) for file, name in found if name]


def read(
    path: Path,
    format: str | None = None,
    options: Options = DEFAULTS,
    *,
    output: Path | None = None,
    unread: Counter[str] | None = None,
) -> Iterator[Record]:
    """The records of a file or folder. What cannot be read as one is counted in `unread`."""
    unread = Counter() if unread is None else unread
    for file, name in sources(path, format, options, output, unread):
        record = None
        for record in READERS[name](file, options):
            if isinstance(record.meta.get("unread"), dict):
                unread.update(record.meta.pop("unread"))
            yield record
        unread["files that hold no text"] += record is None


def format_for(path: Path, format: str | None = None) -> str:
    """The format in which to write to `path`."""
    format = format or ("jsonl" if path == STDOUT else _SUFFIXES.get(suffix_of(path)))
    if format is None:
        suffixes = ", ".join(filter(None, _SUFFIXES))
        raise NegscopeError(f"Cannot tell a format from {path}. End it in one of: {suffixes}.")
    check_choice("The output format", format, tuple(WRITERS))
    if path.is_dir() and format != "brat":
        raise NegscopeError(f"{path} is a folder. Name a file to write.")
    if format == "brat":
        brat.check_target(path)
    check_extra(format)
    return format


def write(records: Iterable[Record], path: Path, format: str | None = None) -> Counter[str]:
    """Write atomically, and count what the format could not hold."""
    format = format_for(path, format)
    lost: Counter[str] = Counter()
    return WRITERS[format]((_held(record, format, lost) for record in records), path) + lost


def _held(record: Record, format: str, lost: Counter[str]) -> Record:
    """The record less the kinds that the format lacks. All that it loses is counted."""
    if format in _LOSSLESS:
        return record
    if format in ("bioscope", "sem"):
        lost["contexts"] += len(record.marks) - len(record.of_kind(*ASSERTION_KINDS))
        record = record.only(ASSERTION_KINDS)
        if layers_of(ASSERTION_KINDS, REACH) & record.layers:
            lost["reaches"] += sum(bool(mark.reach) for mark in record.marks)
    lost["mention labels"] += len(record.mentions)
    if format in ("brat", "prodigy", "sem"):
        lost["notes that a text's labels are incomplete"] += bool(record.partial)
    if format != "html":
        extra = set(record.meta) - {"sem_tokens", "sem_columns", "sentence_ids"}
        lost["texts' extra columns or keys"] += bool(extra)
    if format == "sem":
        known = CUE[NEGATION] in record.layers
        lost["blank texts"] += not record.text.strip()
        lost["texts' lack of negation labels (written as no negation)"] += not known
        other = known and record.conventions.get(NEGATION) != "sherlock"
        lost["texts' negation convention (they will be read as Sherlock's)"] += other
    return record
