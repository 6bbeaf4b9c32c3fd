"""Accuracy and speed beside negspacy and medspaCy, on the same mentions, in one run."""

import json
import re
import subprocess
import sys
from collections import Counter
from collections.abc import Iterable
from pathlib import Path
from statistics import median
from typing import Any

import srsly

from spacy_negscope.cli import run
from spacy_negscope.core.assertion import AFFIRMED, HEDGED, NEGATED
from spacy_negscope.core.errors import NegscopeError
from spacy_negscope.core.records import Record
from spacy_negscope.evaluation.measures import Tally, count_assertion
from spacy_negscope.evaluation.scorer import summarize
from spacy_negscope.runtime.bundle import BUNDLED

from . import corpora, labels
from .sources import ROOT

Item = tuple[str, list[tuple[int, int]]]


def _ask(system: str, python: str, model: Path, sets: dict[str, list[Item]]) -> Any:
    command = [python, "-P", str(ROOT / "scripts" / "contender.py"), system, str(model)]
    done = subprocess.run(command, input=json.dumps(sets), capture_output=True, text=True)
    if done.returncode:
        raise NegscopeError(f"{system} failed. Is it installed for {python}?\n{done.stderr[-800:]}")
    return json.loads(done.stdout.splitlines()[-1])


def _one_by_one(records: Iterable[Record]) -> list[tuple[Item, str]]:
    """Each mention with its sentence, since entities of one Doc cannot overlap."""
    return [
        ((sentence.text, [(start, end)]), label)
        for record in records
        for sentence in record.split()
        for start, end, label in sentence.mentions
    ]


def _accuracy(pythons: dict[str, str], model: Path, split: str) -> None:
    gold = {
        "MACCROBAT": _one_by_one(corpora.brat("maccrobat")[split]),
        "notes": _one_by_one(corpora.by_id(labels.read("notes"))[split]),
    }
    for file in corpora.optional_negex():
        rows: Any = srsly.read_jsonl(file)
        gold["NegEx"] = [
            ((row["text"], [(row["start"], row["end"])]), NEGATED if row["negated"] else AFFIRMED)
            for row in rows
        ]
    cases: list[Any] = list(srsly.read_jsonl(ROOT / "tests" / "data" / "assertions.jsonl"))
    sets = {name: [item for item, _ in pairs] for name, pairs in gold.items()}
    sets["cases"] = [
        (case["text"], [(start := case["text"].index(case["target"]), start + len(case["target"]))])
        for case in cases
    ]
    print(
        ", ".join(f"{name}: {dict(Counter(x for _, x in pairs))}" for name, pairs in gold.items())
    )
    for system, python in pythons.items():
        result = _ask(system, python, model, sets)
        cells = []
        for name, pairs in gold.items():
            tally: Tally = Counter()
            for (_, truth), answer in zip(pairs, result[name]["answers"], strict=True):
                count_assertion(tally, truth, answer)
            scores = summarize(tally).items()
            cells += [f"{name} {label} {100 * s['f']:.1f}" for label, s in scores if s["gold"]]
        right = sum(
            all(case[label] in (None, answer == label) for label in (NEGATED, HEDGED))
            for case, answer in zip(cases, result["cases"]["answers"], strict=True)
        )
        print(f"{system:<10}" + "  ".join(cells) + f"  cases {right} of {len(cases)}")


def _speed(pythons: dict[str, str], model: Path, rounds: int) -> None:
    """In each round, a new process for each system makes one pass over the texts.

    Every fourth long word stands in for a mention.
    """
    texts = corpora.timed_texts()
    sets = {
        name: [(text, [m.span() for m in re.finditer(r"[a-z]{6,}", text)][::4]) for text in group]
        for name, group in texts.items()
    }
    systems = {**pythons, "ours, no gate": pythons["ours"]}
    results = [
        {name: _ask(name, python, model, sets) for name, python in systems.items()}
        for _ in range(rounds)
    ]
    for system in systems:
        own, cells = [result[system] for result in results], []
        for name, group in texts.items():
            words = sum(len(text.split()) for text in group)
            rate = words / median(result[name]["seconds"] for result in own)
            ratios = [r["medspacy"][name]["seconds"] / r[system][name]["seconds"] for r in results]
            cells.append(
                f"{name} {rate:7,.0f} words/s, {median(ratios):.2f} x ConText "
                f"({min(ratios):.2f} to {max(ratios):.2f})"
            )
        load, peak = (median(result[key] for result in own) for key in ("load", "megabytes"))
        print(f"{system:<15}" + "   ".join(cells) + f"   load {load:.2f} s   peak {peak:.0f} MB")


def main(
    medspacy_python: str = ".venv-medspacy/bin/python",
    model: Path = BUNDLED,
    split: str = "test",
    accuracy: bool = True,
    speed: bool = True,
    rounds: int = 5,
) -> None:
    if not Path(medspacy_python).exists():
        raise NegscopeError("medspaCy needs an environment of its own. Run: make medspacy")
    pythons = {"ours": sys.executable, "negspacy": sys.executable, "medspacy": medspacy_python}
    if accuracy:
        _accuracy(pythons, model, split)
    if speed:
        _speed(pythons, model, rounds)


if __name__ == "__main__":
    run(main)
