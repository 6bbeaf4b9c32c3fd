"""Make the lists that cues reach longer, and lay them out in other ways."""

import random
import re
from collections.abc import Sequence

from ..core.records import Record
from .edits import edit

_SEPARATOR = re.compile(r",? (?:or|and|nor|ni|o|y) |, ")
_BULLETS = ("- ", "- ", "• ", "* ", "{}. ", "{}) ", "")
_LONGEST = 30


class ListMaker:
    def __init__(self, findings: Sequence[str]):
        self.findings = findings

    def __call__(self, record: Record) -> Record:
        cues = [chars for mark in record.marks for chars in mark.cue]
        lists = [
            (mark, start, end, gaps)
            for mark in record.marks
            for start, end in mark.reach
            if len(gaps := list(_SEPARATOR.finditer(record.text, start, end))) > 1
            and gaps[0][0] == ", "
            and not any(start <= a < end for a, _ in cues)
        ]
        if not (lists and self.findings):
            return record
        mark, start, end, gaps = random.choice(lists)
        roll = random.random()
        if roll < 0.35:
            count = random.randint(1, random.choice([6, _LONGEST - len(gaps) % _LONGEST]))
            more = "".join(f", {item}" for item in random.choices(self.findings, k=count))
            edits = [(*gaps[0].span(), f"{more}, ")]
            return edit(record, edits + [(*gaps[-1].span(), ", ")] * (roll < 0.15))
        if roll < 0.5:
            return edit(record, [(*gaps[-1].span(), ", ")])
        lead = record.text[mark.cue[-1][1] : start]
        if roll < 0.65 and lead in (" ", " for ", ": ") and not record.text[end:].strip(" ."):
            bullet, stop = random.choice(_BULLETS), random.choice(["", "", "."])
            stop *= bool(bullet)
            is_english = gaps[-1][0].endswith(("or ", "and "))
            head = random.choice([":", ":", " the following:" if is_english else ":"])
            edits = [(start - 1 - (lead == ": "), start, f"{head}\n{bullet.format(1)}")]
            edits += [(*gap.span(), f"{stop}\n{bullet.format(n)}") for n, gap in enumerate(gaps, 2)]
            return edit(record, edits)
        return record
