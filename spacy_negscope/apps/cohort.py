"""One row for each patient and label, from the rows of their mentions."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

from ..core.assertion import AFFIRMED, ANSWERS, HEDGED, NEGATED
from ..core.kinds import CONTEXT_KINDS

HISTORICAL, OTHER, NONE = "historical", "other", "none"
# A patient gets the first of these that a mention has.
VERDICTS = (AFFIRMED, HEDGED, HISTORICAL, NEGATED, OTHER, NONE)
_EVIDENCE = {"id": str, "term": str, "score": float, "sentence": str}
# With more labels than this, a patient gets rows only for those that are mentioned.
MOST_LABELS = 100


def columns() -> dict[str, type]:
    counts = dict.fromkeys(("mentions", *ANSWERS, *CONTEXT_KINDS), int)
    return {"label": str, "verdict": str, **counts, **_EVIDENCE}


def verdict_of(row: dict[str, Any]) -> str:
    context = row["context"] or []
    if context == [HISTORICAL]:
        return NEGATED if row["assertion"] == NEGATED else HISTORICAL
    return OTHER if context else row["assertion"]


@dataclass(slots=True)
class _Tally:
    counts: Counter[str] = field(default_factory=Counter)
    rank: tuple[int, float] = (VERDICTS.index(NONE), 0)
    evidence: tuple[Any, ...] = (None,) * len(_EVIDENCE)

    def add(self, row: dict[str, Any]) -> None:
        self.counts.update(["mentions", *(row["context"] or [row["assertion"]])])
        rank = VERDICTS.index(verdict_of(row)), -(row["score"] or 0)
        if rank < self.rank:
            self.rank, self.evidence = rank, tuple(row[name] for name in _EVIDENCE)


class Cohort:
    """The rows of all patients, as often as is needed.

    rows: Those of the mentions, and one without a label for each note that has none.
    key: Where a row has its patient. column: What the output calls that.
    """

    def __init__(
        self, rows: Iterable[dict[str, Any]], key: str, column: str, labels: Sequence[str]
    ):
        self.column = f"input_{column}" if column.lower() in columns() else column
        self.patients: dict[str, dict[str, _Tally]] = {}
        self.labels = dict.fromkeys(labels)
        for row in rows:
            tallies = self.patients.setdefault(row[key], defaultdict(_Tally))
            if "label" in row:
                tallies[row["label"]].add(row)
                self.labels[row["label"]] = None

    def __iter__(self) -> Iterator[dict[str, Any]]:
        counted = [name for name, type in columns().items() if type is int]
        for patient, tallies in self.patients.items():
            for label in list(self.labels if len(self.labels) <= MOST_LABELS else tallies) or [""]:
                tally = tallies.get(label) or _Tally()
                yield {
                    self.column: patient,
                    "label": label,
                    "verdict": VERDICTS[tally.rank[0]],
                    **{name: tally.counts[name] for name in counted},
                    **dict(zip(_EVIDENCE, tally.evidence, strict=True)),
                }
