"""Line up the records of several annotation files."""

from collections import defaultdict, deque
from collections.abc import Sequence
from dataclasses import replace

from ..core.alignment import align
from ..core.errors import NegscopeError
from ..core.records import Record


def _key(record: Record) -> str:
    return "".join(record.text.split()).lower()


def line_up(files: Sequence[tuple[str, Sequence[Record]]]) -> list[list[Record]]:
    """For each text of the first named file, its record in every file. Order does not matter."""
    (first_name, first), *others = files
    rows = [[record] for record in first]
    for name, records in others:
        waiting = defaultdict(deque)  # type: ignore[var-annotated]
        for record in records:
            waiting[_key(record)].append(record)
        for row in rows:
            if not waiting[_key(row[0])]:
                raise _missing(row[0], first_name, name)
            twin = waiting[_key(row[0])].popleft()
            row.append(replace(align(twin, row[0].text), id=row[0].id))
        for record in (record for queue in waiting.values() for record in queue):
            raise _missing(record, name, first_name)
    return rows


def _missing(record: Record, present: str, absent: str) -> NegscopeError:
    return NegscopeError(
        f"{present} has the text {record.id!r} ({record.text[:40]!r}), and {absent} does not. "
        "Give the files the same texts."
    )
