"""What BRAT and Prodigy files share: labels for kinds, and a stamp for what labels cannot say."""

from ..core.kinds import ASSERTION_KINDS, KINDS, SCOPE, kind_and_type
from ..core.ranges import Ranges
from ..core.records import Mark, Record


def needs_version_2(record: Record) -> bool:
    return any(kind not in ASSERTION_KINDS for kind in record.kinds)


def other_conventions(record: Record) -> dict[str, str]:
    """Those that a reader would not assume."""
    own = record.conventions.items()
    return {kind: name for kind, name in own if name != KINDS[kind].conventions[0].name}


def mark_named(label: str, version: int | None, cue: Ranges, scope: Ranges, reach: Ranges) -> Mark:
    """Version 1 had no contexts, so there "conditional" is a type of hedge."""
    kind, type = kind_and_type(label, ASSERTION_KINDS if version == 1 else KINDS)
    return Mark(kind, type, cue, *((scope, reach) if kind in SCOPE else ((), reach or scope)))
