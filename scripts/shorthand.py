"""Correct 50 mentions in a made-up local shorthand, fine-tune, and see what is learned and lost."""

import csv
import random
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from pathlib import Path

from spacy_negscope import find_mentions
from spacy_negscope.cli import run
from spacy_negscope.core.files import read_text
from spacy_negscope.runtime.compact import MODES

from . import accuracy, behaviour, mention_sets, peers

CORRECTIONS, HELD_OUT = 50, 300
# In these notes "zq" before a finding denies it, and "tbv" after one doubts it.
FORMS = (
    "Seen on the ward with {affirmed}, zq {negated}.",
    "zq {negated} today. Has {affirmed}.",
    "{hedged} tbv. Still has {affirmed}.",
    "Reports {affirmed}; {hedged} tbv",
    "Overnight zq {negated}, {hedged} tbv.",
)
UNSEEN_FORMS = ("On review zq {negated} but some {affirmed}.", "Imp: {hedged} tbv, and {affirmed}")
_ANSWERS = ("affirmed", "negated", "hedged")


def _notes(forms: Sequence[str], findings: list[str], count: int) -> list[dict[str, str]]:
    """Each with its text, and the finding that has each answer."""
    rng = random.Random(0)
    drawn = (dict(zip(_ANSWERS, rng.sample(findings, 3), strict=True)) for _ in range(count))
    return [{**own, "text": rng.choice(forms).format(**own)} for own in drawn]


def _truth(row: dict[str, str]) -> str:
    return next(answer for answer in _ANSWERS if row[answer] == row["term"])


def _write_corrected(findings: list[str], path: Path) -> None:
    rows, corrected = [], 0
    for row in find_mentions(_notes(FORMS, findings, 10 * CORRECTIONS), findings):
        corrected += row["assertion"] != _truth(row)
        if corrected > CORRECTIONS:
            break
        own = {key: value for key, value in row.items() if key not in _ANSWERS}
        rows.append(own | {"assertion": _truth(row), "context": "", "cues": ""})
    with path.open("w", encoding="utf-8", newline="") as file:
        writer = csv.DictWriter(file, list(rows[0]))
        writer.writeheader()
        writer.writerows(rows)


def _report(model: Path | None, findings: list[str]) -> None:
    notes = _notes(FORMS + UNSEEN_FORMS, findings, HELD_OUT)
    for mode in MODES:
        rows = list(find_mentions(notes, findings, model=model, mode=mode))
        right = sum(row["assertion"] == _truth(row) for row in rows)
        print(f"  {mode}: {right / len(rows):.1%} of {len(rows)} new mentions are right")
    sets = {k: v for k, v in mention_sets.labelled("dev").items() if k in ("whole notes", "genres")}
    for name, result in peers.ours(model, context=True).ask(sets).items():
        if name in sets:
            pairs = [pair for own in accuracy.judged(sets[name], result["answers"]) for pair in own]
            wrong = [sum(a[i] != b[i] for a, b in pairs) for i in (2, 3)]
            print(f"  {name}, of {len(pairs)}: {wrong[0]} assertions, {wrong[1]} contexts wrong")


def main() -> None:
    findings = read_text(behaviour.FOLDER / "findings.txt").splitlines()
    with tempfile.TemporaryDirectory() as name:
        table, model = Path(name) / "mentions.csv", Path(name) / "model"
        _write_corrected(findings[::2], table)
        start = time.perf_counter()
        command = [sys.executable, "-m", "spacy_negscope", "finetune", table, "-o", model]
        subprocess.run(list(map(str, command)), check=True)
        print(f"Fine-tuning took {time.perf_counter() - start:.0f} s.")
        for title, own in (("Before", None), ("After", model)):
            print(title)
            _report(own, findings[1::2])


if __name__ == "__main__":
    run(main)
