"""A self-contained page that shows which cue owns which scope.

Each cue has a numbered lane under the text. displaCy's span style cannot keep the parts of one
scope in one lane, nor split a token at an affix, so this draws its own.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable
from html import escape
from itertools import pairwise
from pathlib import Path

from ..core.files import atomic
from ..core.kinds import (
    ASSERTION_KINDS,
    CONTEXT,
    SCOPE,
)
from ..core.ranges import overlap
from ..core.records import Mark, Record

STYLE = """<style>
.negscope{font:16px/1.4 system-ui,sans-serif;color:#1a1a1a;background:#fff;padding:.4em}
.negscope h2{font-size:.85em;color:#555;margin:1.2em 0 .3em}
.negscope .w{display:inline-flex;flex-direction:column;vertical-align:top;margin-bottom:.5em}
.negscope .w>span{white-space:pre}
.negscope i{box-sizing:border-box;height:19px;font:600 11px/14px system-ui,sans-serif;
white-space:pre}
.negscope .negation{color:#b3261e}.negscope .hedge{color:#0b57a4}
.negscope .part.negation{border-top:3px solid}.negscope .part.hedge{border-top:3px dashed}
.negscope .context{color:#1b6e3c}.negscope .part.context{border-top:4px double}
.negscope .gap{border-top:1px dotted;margin-top:1px;height:18px}
.negscope .cue{border:1.5px solid;border-radius:0 0 6px 6px;padding:1px 3px}
</style>"""
LEGEND = (
    "<p><small>A box names each cue. The line at its height is its scope: solid for a negation, "
    "dashed for a hedge, double for a context's reach, dotted across a gap. "
    "Each part of a scope starts with its cue's number."
    "</small></p>"
)


def _lanes(marks: list[Mark]) -> list[int]:
    """The first lane in which each mark has room."""
    ends: list[int] = []
    lanes = [0] * len(marks)
    for number in sorted(range(len(marks)), key=lambda number: marks[number].extent):
        start, end = marks[number].extent
        lanes[number] = next((i for i, used in enumerate(ends) if used < start), len(ends))
        ends[lanes[number] : lanes[number] + 1] = [end]
    return lanes


def _cell(mark: Mark, number: int, start: int, end: int) -> str:
    if overlap([(start, end)], mark.cue):
        role = "cue"
        label = f"{number} {mark.type}" if start == mark.cue[0][0] else str(number)
    elif overlap([(start, end)], mark.scope):
        role, label = "part", str(number) * any(start == a for a, _ in mark.scope)
    else:  # the space beside a cue is no gap
        beside = any(b == start or a == end for a, b in mark.cue) and end - start == 1
        role, label = "part" if beside and mark.scope else "gap", ""
    kind = mark.kind if mark.kind in ASSERTION_KINDS else CONTEXT
    return f'<i class="{role} {kind}" title="{number} {escape(mark.type)}">{escape(label)}</i>'


def fragment(record: Record) -> str:
    """A kind that has no scope shows its reach."""
    marks = [
        Mark(m.kind, m.type, m.cue, m.scope if m.kind in SCOPE else m.reach) for m in record.marks
    ]
    cuts = {0, len(record.text), *(m.end() for m in re.finditer(r"\n|[^\S\n]+", record.text))}
    cuts |= {x for mark in marks for chars in mark.cue + mark.scope for x in chars}
    edges = sorted(cuts)
    index = {edge: i for i, edge in enumerate(edges)}
    cells: dict[int, dict[int, str]] = defaultdict(dict)
    for number, (mark, lane) in enumerate(zip(marks, _lanes(marks), strict=True), 1):
        for i in range(index[mark.extent[0]], index[mark.extent[1]]):
            cells[i][lane] = _cell(mark, number, edges[i], edges[i + 1])
    pieces = []
    for i, (start, end) in enumerate(pairwise(edges)):
        word = record.text[start:end]
        lanes = "".join(cells[i].get(n, "<i></i>") for n in range(max(cells[i], default=-1) + 1))
        shown = escape(word.rstrip("\r\n"))
        shown = f"<b>{shown}</b>" if 'class="cue' in lanes else shown
        pieces.append(f'<span class="w"><span>{shown}</span>{lanes}</span>')
        pieces.append("<br>" * word.endswith("\n"))
    return f"<div>{''.join(pieces)}</div>"


def write(records: Iterable[Record], path: Path) -> Counter[str]:
    with atomic(path) as scratch, scratch.open("w", encoding="utf-8") as file:
        file.write('<!DOCTYPE html><html lang="en"><meta charset="utf-8">')
        file.write(f'<title>Cues and scopes</title>{STYLE}<body class="negscope">{LEGEND}\n')
        for record in records:
            file.write(f"<h2>{escape(record.id)}</h2>{fragment(record)}\n")
        file.write("</body></html>\n")
    return Counter()
