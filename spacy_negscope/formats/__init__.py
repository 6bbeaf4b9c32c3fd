"""One module per file format, each between bytes and records, and the choice among them."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

from ..errors import NegscopeError, check_choice
from ..files import read_lines, read_text
from ..records import CUE, NEGATION, REACH, Record
from . import bioscope, brat, docbin, html, jsonl, prodigy, sem, sfu, table


def _read_plain(path: Path) -> Iterator[Record]:
    yield Record(read_text(path), id=str(path), layers=frozenset())


READERS: dict[str, Callable[[Path], Iterator[Record]]] = {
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
    "text": _read_plain,
}
WRITERS: dict[str, Callable[[Iterable[Record], Path], Counter[str]]] = {
    "docbin": docbin.write,
    "jsonl": jsonl.write,
    "bioscope": bioscope.write,
    "sem": sem.write,
    "brat": brat.write,
    "prodigy": prodigy.write,
    "csv": table.write,
    "html": html.write,
}
_SUFFIXES = {".spacy": "docbin", ".jsonl": "jsonl", ".xml": "bioscope", ".csv": "csv"}
_READ_SUFFIXES = {**_SUFFIXES, ".tsv": "csv", ".ann": "brat", ".ndjson": "jsonl", ".json": "jsonl"}
_WRITE_SUFFIXES = {**_SUFFIXES, ".html": "html", ".txt": "sem", ".sem": "sem", "": "brat"}
_READ_SUFFIXES |= {".sem": "sem", ".txt": "text", ".text": "text", ".md": "text", "": "text"}
_SEM_LINE = re.compile(r"\S+\s+\d+\s+\d+(\s+\S+){4}(\s+\*\*\*|((\t\S+){3})+)\s*")


def detect(path: Path) -> str | None:
    """The format of a file, from its suffix and, where formats share one, its first line."""
    name = _READ_SUFFIXES.get(path.suffix.lower())
    if name == "bioscope":
        with path.open("rb") as file:
            return "sfu" if b"<DOCUMENT" in file.read(500) else name
    if name in ("jsonl", "text"):
        first = next((line for _, line in read_lines(path) if line.strip()), "")
        if name == "text" and _SEM_LINE.fullmatch(first):
            return "sem"
        if name == "jsonl" and re.search(r'(?<!\\)"(spans|_input_hash)"\s*:', first):
            return name if '"negscope"' in first else "prodigy"
    return name


def _is_input(file: Path, folder: Path, output: Path | None) -> bool:
    hidden = any(part.startswith(".") for part in file.relative_to(folder).parts)
    return not hidden and not (output and file.resolve() == output.resolve())


def read(
    path: Path,
    format: str | None = None,
    *,
    column: str | None = None,
    id_column: str | None = None,
    output: Path | None = None,
    unread: Counter[str] | None = None,
) -> Iterator[Record]:
    """The records of a file or folder. What cannot be read as one is counted in `unread`."""
    unread = Counter() if unread is None else unread
    if format:
        check_choice("The input format", format, tuple(READERS))
    if not path.exists():
        raise NegscopeError(f"{path} does not exist. Check the path.")
    if not path.is_dir():
        sources = [(path, format or detect(path))]
    elif format == "brat" or (not format and brat.files_of(path, ".ann")):
        sources = [(path, "brat")]
    else:
        files = sorted(file for file in path.rglob("*") if file.is_file())
        found = [(f, detect(f)) for f in files if _is_input(f, path, output)]
        if format:  # one format may stand for the others that share its suffix
            suffixes = {f.suffix for f, name in found if READERS.get(name or "") is READERS[format]}
            found = [
                (f, format if f.suffix in suffixes or not suffixes else None) for f, _ in found
            ]
        sources = [(file, name) for file, name in found if name]
        unread["files of other formats"] += len(found) - len(sources)
        if not sources:
            raise NegscopeError(f"{path} holds no file of a known format. Name one with --from.")
    for file, name in sources:
        if name is None:
            raise NegscopeError(
                f"Cannot tell the format of {file}. Name it with --from: {', '.join(READERS)}."
            )
        if name == "csv":
            records = table.read(file, column or "text", id_column)
        elif name == "jsonl":
            records = jsonl.read(file, column or "text", id_column)
        else:
            records = READERS[name](file)
        record = None
        for record in records:
            unread.update(record.meta.pop("unread", {}))
            yield record
        unread["files that hold no text"] += record is None


def write(records: Iterable[Record], path: Path, format: str | None = None) -> Counter[str]:
    """Write atomically, and count what the format could not hold."""
    format = format or _WRITE_SUFFIXES.get(path.suffix.lower())
    if format is None:
        suffixes = ", ".join(filter(None, _WRITE_SUFFIXES))
        raise NegscopeError(f"Cannot tell a format from {path}. End it in one of: {suffixes}.")
    check_choice("The output format", format, tuple(WRITERS))
    if path.is_dir() and format != "brat":
        raise NegscopeError(f"{path} is a folder. Name a file to write.")
    lost: Counter[str] = Counter()

    def watched() -> Iterator[Record]:
        for record in records:
            if format in ("bioscope", "sem") and set(REACH.values()) & record.layers:
                lost["reaches"] += sum(bool(mark.reach) for mark in record.marks)
            if format not in ("jsonl", "docbin"):
                lost["mention labels"] += len(record.mentions)
            if format in ("brat", "prodigy", "sem"):
                lost["notes that a text's labels are incomplete"] += bool(record.partial)
            if format not in ("jsonl", "docbin", "html"):
                extra = set(record.meta) - {"sem_tokens", "sem_columns", "sentence_ids"}
                lost["texts' extra columns or keys"] += bool(extra)
            if format == "sem":
                lost["blank texts"] += not record.text.strip()
                unknown = CUE[NEGATION] not in record.layers
                lost["texts' lack of negation labels (written as no negation)"] += unknown
            yield record

    return WRITERS[format](watched(), path) + lost
