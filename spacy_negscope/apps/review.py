"""A self-contained page of mentions, the least sure first."""

import json
from collections.abc import Iterable
from itertools import pairwise
from pathlib import Path
from typing import Any

from ..core.files import write_text
from ..formats.mention_table import COLUMNS
from .notes import MARKED

_PAGE = Path(__file__).with_name("review.html")


def _pieces(row: dict[str, Any]) -> list[tuple[str, str]]:
    """The sentence in stretches, each of which is the term, a cue or neither."""
    term, *cues = row[MARKED]
    edges = sorted({0, len(row["sentence"]), *(edge for place in row[MARKED] for edge in place)})
    return [
        (
            row["sentence"][start:end],
            "term" if term[0] <= start < term[1] else "cue" * any(a <= start < b for a, b in cues),
        )
        for start, end in pairwise(edges)
    ]


def write(rows: Iterable[dict[str, Any]], path: Path) -> None:
    items = [
        {
            **{
                name: row[name] for name in ("id", "label", "assertion", "context", "score", "cues")
            },
            "own": {name: str(row[name])[:80] for name in row if name not in (*COLUMNS, MARKED)},
            "pieces": _pieces(row),
        }
        for row in rows
    ]
    items.sort(key=lambda item: item["score"] or 0)
    # Without "<", no text can end the script element that holds it.
    data = json.dumps(items, ensure_ascii=False, separators=(",", ":")).replace("<", "\\u003c")
    write_text(path, _PAGE.read_text("utf-8").replace("MENTIONS", data, 1))
