"""The analyses of Kim's thesis and of Wu and Sun's appendix, for one corpus."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field

from spacy.language import Language

from ..core.errors import require
from ..core.kinds import (
    ASSERTION_KINDS,
    SCOPE,
)
from ..core.ranges import subtract, tidy
from ..core.records import Mark, Record

SIDES = ("right only", "left only", "both", "none")
UNTAGGED = "any"


@dataclass
class Statistics:
    name: str
    totals: Counter[str] = field(default_factory=Counter)
    stems: dict[str, Counter[str]] = field(default_factory=lambda: defaultdict(Counter))
    types: Counter[str] = field(default_factory=Counter)
    sides: dict[str, Counter[str]] = field(default_factory=lambda: defaultdict(Counter))
    positions: dict[str, list[float]] = field(default_factory=lambda: defaultdict(list))
    shapes: dict[str, Counter[str]] = field(default_factory=lambda: defaultdict(Counter))


def collect(name: str, records: Iterable[Record], tagger: Language | None) -> Statistics:
    stem = require("snowballstemmer", "plots").stemmer("english").stemWords
    found = Statistics(name)
    for record in records:
        found.totals.update(texts=1, words=len(record.text.split()))
        found.totals.update({f"{kind} cues": len(record.of_kind(kind)) for kind in ASSERTION_KINDS})
        for mark in record.marks:
            found.stems[mark.kind][" ".join(stem(record.words(mark.cue).lower().split()))] += 1
            found.types[mark.type] += 1
            found.positions[mark.type].append(mark.cue[0][0] / len(record.text))
            if SCOPE.get(mark.kind) in record.layers:
                tag = _part_of_speech(record, mark, tagger) if tagger else UNTAGGED
                found.sides[f"{mark.kind}, {tag}"][_side(record, mark)] += 1
                found.shapes[mark.kind].update(_shape(record.text, mark))
    return found


def _part_of_speech(record: Record, mark: Mark, tagger: Language) -> str:
    """That of the cue's first token, tagged with some context on both sides."""
    start = mark.cue[0][0]
    left = record.text.rfind(" ", 0, max(0, start - 150)) + 1
    left = max(left, start - 300)
    doc = tagger(record.text[left : start + 150])
    return next((t.pos_ for t in doc if t.idx + len(t) > start - left), "") or UNTAGGED


def _side(record: Record, mark: Mark) -> str:
    parts = tidy(record.text, subtract(mark.scope, mark.cue))
    left = any(start < mark.cue[0][0] for start, _ in parts)
    right = any(end > mark.cue[0][0] for _, end in parts)
    return "both" if left and right else "left only" if left else "right only" if right else "none"


def _shape(text: str, mark: Mark) -> dict[str, int]:
    """As in Wu and Sun's table, the cue counts as scope, and is itself a boundary."""
    parts = tidy(text, mark.cue + mark.scope) if mark.scope else ()
    parts = tuple(_across_punctuation(text, parts))
    cue_edges = {x for chars in mark.cue for x in chars}

    def bounded(edge: int, beyond: str) -> bool:
        return edge in cue_edges or not beyond.isalnum()

    return {
        "scopes": 1,
        "empty scopes": not parts,
        "scopes with a gap": len(parts) > 1,
        "spans": len(parts),
        "spans bounded by punctuation or the cue": sum(
            bounded(a, text[max(0, a - 9) : a].rstrip()[-1:])
            and bounded(b, text[b : b + 9].lstrip()[:1])
            for a, b in parts
        ),
    }


def _across_punctuation(text: str, parts: Iterable[tuple[int, int]]) -> list[tuple[int, int]]:
    joined: list[tuple[int, int]] = []
    for start, end in parts:
        if joined and not any(map(str.isalnum, text[joined[-1][1] : start])):
            start = joined.pop()[0]
        joined.append((start, end))
    return joined
