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


def summarize(
    rows: Iterable[dict[str, Any]], column: str, labels: Sequence[str]
) -> Iterator[dict[str, Any]]:
    """`rows` also has one without a label for each note that has no mention."""
    patients: dict[Any, dict[str, _Tally]] = {}
    known = dict.fromkeys(labels)
    for row in rows:
        tallies = patients.setdefault(str(row[column]).strip(), defaultdict(_Tally))
        if "label" in row:
            tallies[row["label"]].add(row)
            known[row["label"]] = None
    name = f"input_{column}" if column.lower() in columns() else column
    counted = [name for name, type in columns().items() if type is int]
    for patient, tallies in patients.items():
        for label in list(known if len(known) <= MOST_LABELS else tallies) or [""]:
            tally = tallies.get(label) or _Tally()
            yield {
                name: patient,
                "label": label,
                "verdict": VERDICTS[tally.rank[0]],
                **{key: tally.counts[key] for key in counted},
                **dict(zip(_EVIDENCE, tally.evidence, strict=True)),
            }
