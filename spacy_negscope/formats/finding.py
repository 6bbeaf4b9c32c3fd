"""Which files a path stands for, and in which format each is."""

import re
from collections import Counter
from collections.abc import Collection
from dataclasses import replace
from itertools import islice
from pathlib import Path

from ..core.errors import NegscopeError
from ..core.files import UNFINISHED, Options, open_bytes, read_lines, suffix_of
from . import brat, mention_table
from .rows import TABLES

_SUFFIXES = {".spacy": "docbin", ".xml": "bioscope", ".ann": "brat", ".sem": "sem"}
_SUFFIXES |= dict.fromkeys(TABLES, "csv") | dict.fromkeys((".jsonl", ".ndjson", ".json"), "jsonl")
_SUFFIXES |= dict.fromkeys((".txt", ".text", ".md", ""), "text")
_SEM_LINE = re.compile(r"\S+\s+\d+\s+\d+(\s+\S+){4}(\s+\*\*\*|((\t\S+){3})+)\s*")


def detect(path: Path, options: Options) -> str | None:
    """The format of a file, from its suffix and, where formats share one, its first line."""
    name = _SUFFIXES.get(suffix_of(path))
    quiet = replace(options, bad_row=lambda problem: None)
    if name == "bioscope":
        with open_bytes(path) as file:
            return "sfu" if b"<DOCUMENT" in file.read(500) else name
    if name in ("jsonl", "text") and path.is_file():
        lines = (line for _, line in read_lines(path, quiet) if line.strip())
        first = "".join(islice(lines, 1))
        if name == "text" and _SEM_LINE.fullmatch(first):
            return "sem"
        if name == "jsonl" and re.search(r'(?<!\\)"(spans|_input_hash)"\s*:', first):
            return name if '"negscope"' in first else "prodigy"
    if name in ("csv", "jsonl") and options.column == "text" and mention_table.is_one(path, quiet):
        return "mentions"
    return name


def files_in(folder: Path, output: Path | None) -> list[Path]:
    """Less those that are hidden or unfinished, and the output of this run."""
    return [
        file
        for file in sorted(folder.rglob("*"))
        if file.is_file()
        and not any(map(_is_left_out, file.relative_to(folder).parts))
        and not (output and file.resolve() == output.resolve())
    ]


def _is_left_out(name: str) -> bool:
    return name.startswith(".") or name.endswith(UNFINISHED) or f"{UNFINISHED}-" in name


def find_files(
    path: Path,
    format: str | None,
    alike: Collection[str],
    options: Options,
    output: Path | None,
    unread: Counter[str],
) -> list[tuple[Path, str | None]]:
    """alike: The formats that share the reader of `format`."""
    if not path.exists():
        raise NegscopeError(f"{path} does not exist. Check the path.")
    if not path.is_dir():
        return [(path, format or detect(path, options))]
    if format == "brat":
        return [(path, format)]
    files = files_in(path, output)
    chosen: list[tuple[Path, str | None]] = []
    if not format and any(file.suffix.lower() == ".ann" for file in files):
        chosen, files = [(path, "brat")], [file for file in files if not brat.owns(file)]
    found = [(file, detect(file, options)) for file in files]
    if format:  # one format may stand for the others that share its suffix
        suffixes = {file.suffix for file, name in found if name in alike}
        found = [(f, format if f.suffix in suffixes or not suffixes else None) for f, _ in found]
    # Beside BRAT's texts, another text file is a licence or a note on the corpus.
    known = [(file, name) for file, name in found if name and not (chosen and name == "text")]
    unread["files of other formats"] += len(found) - len(known)
    if not chosen + known:
        raise NegscopeError(f"{path} holds no file of a known format. Name one with --from.")
    return chosen + known
