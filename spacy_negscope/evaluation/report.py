"""Corpus statistics as one self-contained page, and the ROC plot."""

from base64 import b64encode
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from html import escape
from io import BytesIO
from pathlib import Path
from statistics import median
from typing import Any

from numpy.typing import NDArray

from ..core.errors import require
from ..core.files import atomic, write_text
from ..core.kinds import (
    ASSERTION_KINDS,
)
from .statistics import SIDES, Statistics

_STYLE = """body{font:15px system-ui,sans-serif;margin:2em;color:#1a1a1a}
.row{display:flex;gap:3em;align-items:flex-start}.row>div{flex:1}img{max-width:100%;display:block}
table{border-collapse:collapse;margin-bottom:1em}td,th{padding:.15em .7em;text-align:right;
border-bottom:1px solid #ddd}td:first-child,th:first-child{text-align:left}"""
_HATCHES = ("", "//", "..", "xx")


def _axes(height: float) -> Any:
    figure = require("matplotlib.figure", "plots").Figure((6, height), layout="constrained")
    return figure.subplots()


def _literal(labels: Iterable[str]) -> list[str]:
    """Matplotlib would read text between dollar signs as mathematics."""
    return [label.replace("$", r"\$") for label in labels]


def _image(axes: Any, description: str) -> str:
    stream = BytesIO()
    axes.figure.savefig(stream, format="png", dpi=100)
    data = b64encode(stream.getvalue()).decode()
    return f'<img alt="{description}" src="data:image/png;base64,{data}">'


def _table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    lines = [(header, "th"), *((row, "td") for row in rows)]
    cells = ("".join(f"<{tag}>{escape(str(cell))}</{tag}>" for cell in row) for row, tag in lines)
    return "<table>" + "".join(f"<tr>{row}</tr>" for row in cells) + "</table>"


def _shares(name: str, counts: Counter[str], most: int | None = None) -> str:
    top = counts.most_common(most)
    if not top:
        return "<p>None.</p>"
    axes = _axes(0.8 + 0.22 * len(top))
    axes.barh(_literal(label for label, _ in top)[::-1], [n for _, n in top][::-1])
    rows = ((label, n, f"{n / counts.total():.1%}") for label, n in top)
    return _image(axes, f"Count of each {name}") + _table((name, "count", "share"), rows)


def _sides(sides: Mapping[str, Counter[str]]) -> str:
    if not sides:
        return "<p>No scopes.</p>"
    names = sorted(sides)
    axes = _axes(1.2 + 0.25 * len(names))
    for number, side in enumerate(SIDES):
        left = [sum(sides[name][earlier] for earlier in SIDES[:number]) for name in names]
        axes.barh(
            names, [sides[n][side] for n in names], left=left, label=side, hatch=_HATCHES[number]
        )
    axes.invert_yaxis()
    axes.figure.legend(loc="outside upper center", ncols=4)
    rows = ((name, *(sides[name][side] for side in SIDES)) for name in names)
    return _image(axes, "Scope sides") + _table(("cue", *SIDES), rows)


def _positions(positions: Mapping[str, list[float]]) -> str:
    if not positions:
        return "<p>None.</p>"
    names = sorted(positions)
    axes = _axes(1 + 0.35 * len(names))
    axes.boxplot(
        [positions[n] for n in names], tick_labels=_literal(names), orientation="horizontal"
    )
    axes.set(xlim=(0, 1), xlabel="start of the text (0) to its end (1)")
    rows = ((name, f"{median(positions[name]):.2f}") for name in names)
    return _image(axes, "Position of each type") + _table(("type", "median position"), rows)


def _sections(found: Statistics) -> Iterator[tuple[str, str]]:
    yield "Size", _table(("", "count"), found.totals.items())
    for kind in ASSERTION_KINDS:
        yield f"Most frequent {kind} cues, stemmed", _shares("stem", found.stems[kind], 15)
    yield "Types", _shares("type", found.types)
    yield "Sides of the scope, by the cue's part of speech", _sides(found.sides)
    yield "Types by position in the text", _positions(found.positions)
    names = dict.fromkeys(name for counts in found.shapes.values() for name in counts)
    rows = ((name, *(int(counts[name]) for counts in found.shapes.values())) for name in names)
    yield "Gaps and boundaries", _table(("", *found.shapes), rows)


def write_page(corpora: Sequence[Statistics], path: Path) -> None:
    body = []
    for row in zip(*map(_sections, corpora), strict=True):
        columns = (
            f"<div><h3>{escape(found.name)}</h3>{content}</div>"
            for found, (_, content) in zip(corpora, row, strict=True)
        )
        body.append(f'<h2>{row[0][0]}</h2><div class="row">{"".join(columns)}</div>')
    head = f'<meta charset="utf-8"><title>Corpus statistics</title><style>{_STYLE}</style>'
    write_text(path, f'<!DOCTYPE html><html lang="en">{head}{"".join(body)}</html>\n')


def write_roc(curves: Mapping[str, tuple[NDArray, NDArray, float]], path: Path) -> None:
    axes = _axes(4.5)
    for (kind, (alarms, hits, area)), style in zip(curves.items(), ("-", "--"), strict=False):
        axes.plot(alarms, hits, style, label=f"{kind} cues (area {area:.3f})")
    axes.set_xscale("symlog", linthresh=0.001)
    axes.set(xlabel="false positive rate, over words", ylabel="true positive rate", xlim=(0, 1))
    axes.legend(loc="lower right")
    with atomic(path) as scratch:
        axes.figure.savefig(scratch, format=path.suffix[1:] or "png")
