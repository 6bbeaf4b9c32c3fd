"""Move gold marks onto a text that differs from theirs in whitespace alone."""

import re
from bisect import bisect_left
from dataclasses import replace

from .errors import NegscopeError
from .records import Record


def align(gold: Record, text: str) -> Record:
    if gold.text == text:
        return gold
    source, target = ([m.start() for m in re.finditer(r"\S", t)] for t in (gold.text, text))
    if "".join(gold.text.split()).lower() != "".join(text.split()).lower():
        raise NegscopeError(
            f"The gold text {gold.text[:40]!r} and the text {text[:40]!r} differ in more than "
            "spacing and case. Annotate the same text, in the same order."
        )

    def move(start: int, end: int) -> tuple[int, int]:
        return target[bisect_left(source, start)], target[bisect_left(source, end) - 1] + 1

    return replace(
        gold,
        text=text,
        marks=[mark.map(lambda ranges: (move(*chars) for chars in ranges)) for mark in gold.marks],
        sentences=[move(a, b) for a, b in gold.sentences if gold.text[a:b].strip()],
        mentions=[(*move(a, b), label) for a, b, label in gold.mentions],
        meta={},
    )
