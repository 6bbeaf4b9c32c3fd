"""Move gold marks onto a text that differs from theirs in whitespace alone."""

import re
from bisect import bisect_left
from dataclasses import replace

from .errors import NegscopeError
from .records import Mark, Mention, Record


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

    def moved(marks: list[Mark]) -> list[Mark]:
        return [mark.map(lambda ranges: (move(*chars) for chars in ranges)) for mark in marks]

    return replace(
        gold,
        text=text,
        marks=moved(gold.marks),
        sections=moved(gold.sections),
        sentences=[move(a, b) for a, b in gold.sentences if gold.text[a:b].strip()],
        mentions=[Mention._make((*move(m.start, m.end), *m[2:])) for m in gold.mentions],
        meta={},
    )
