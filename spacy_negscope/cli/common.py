"""Steps that several commands share."""

import sys
from collections import Counter
from collections.abc import Iterable, Mapping
from itertools import islice
from pathlib import Path

from .. import formats
from ..core.errors import NegscopeError
from ..core.files import DEFAULTS, Options, is_stream
from ..core.records import Record
from ..formats.finding import detect

_SAMPLE = 200  # records


def say(message: str) -> None:
    print(message, file=sys.stderr, flush=True)


def tell(heading: str, counts: Mapping[str, int]) -> None:
    for what, count in counts.items():
        if count:
            say(f"{heading}: {count} {what}")


def check_output(output: Path | None, *inputs: Path | None) -> None:
    """Refuse an output that would replace an input, or a file that an input folder offers."""
    if output is None or is_stream(output) or not output.exists():
        return
    for path in (path for path in inputs if path and path.exists()):
        source, target = path.resolve(), output.resolve()
        if output.samefile(path) or target in source.parents:
            raise NegscopeError(f"{output} is also an input, or holds one. Name another output.")
        if path.suffix.lower() == ".ann" and target == source.with_suffix(".txt"):
            raise NegscopeError(f"{output} is the text of {path}. Name another output.")
        if source in target.parents and output.is_file() and _is_input(output):
            raise NegscopeError(f"{output} is one of the inputs in {path}. Name another output.")


def _is_input(path: Path) -> bool:
    """False for what a model's run wrote, so that a job can be run again."""
    format = detect(path, DEFAULTS)
    if format in (None, "mentions"):
        return False
    try:
        records = list(islice(formats.read(path), _SAMPLE))
    except NegscopeError as error:
        return "'verdict'" not in str(error)  # a table of patients has no text
    return not all(
        "cue_chars" in record.meta
        or (record.conventions and all(mark.score is not None for mark in record.marks))
        for record in records
    )


def read_annotated(path: Path, encoding: str = "utf-8") -> list[Record]:
    unread: Counter[str] = Counter()
    records = list(formats.read(path, None, Options(encoding=encoding), unread=unread))
    tell(f"Not read from {path}", unread)
    if not any(record.layers or any(m.assertion for m in record.mentions) for record in records):
        raise NegscopeError(f"{path} holds no annotations. Run `negscope annotate` on it first.")
    return records


def report_written(path: Path, lost: Mapping[str, int]) -> None:
    tell(f"The format of {path} cannot hold", lost)
    if not is_stream(path):
        say(f"Wrote {path}")


def save(records: Iterable[Record], path: Path, format: str | None) -> None:
    report_written(path, formats.write(records, path, format))
