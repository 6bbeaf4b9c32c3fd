"""Our figures beside the shared tasks' own scorers, where those lie beside the corpora."""

import json
import os
import random
import re
import shutil
import subprocess
from dataclasses import replace
from pathlib import Path

import pytest

from scripts import sources
from spacy_negscope import formats
from spacy_negscope.core.ranges import tidy
from spacy_negscope.evaluation.measures import Words


def scorer(name, program):
    path = Path(os.environ.get("NEGSCOPE_CORPORA", ".")).parent / "scorers" / name
    if not (path.exists() and shutil.which(program)):
        pytest.skip(f"this needs {program} and {path}")
    return path


def perturbed(record, rng):
    """Some marks are dropped, and some scopes lose or gain a word."""
    grid, marks = Words.of(record).grid, []
    for mark in record.marks:
        words, roll = grid.touched(mark.scope), rng.random()
        if words and roll < 0.15:
            mark = replace(
                mark,
                scope=tidy(
                    record.text, [(a, min(b, grid.starts[words[-1]])) for a, b in mark.scope]
                ),
            )
        elif words and roll < 0.3 and words[-1] + 1 < len(grid):
            mark = replace(
                mark, scope=tidy(record.text, [*mark.scope, *grid.ranges([words[-1] + 1])])
            )
        marks += [mark] * (roll < 0.9)
    return replace(record, marks=marks)


@pytest.fixture(params=["the model", 0, 1])
def evaluate(request, negscope, tmp_path, corpora):
    """Our scores on a gold file, once `output` holds the predictions."""

    def run(gold, output):
        found = []
        if request.param != "the model":
            rng, found = random.Random(request.param), [tmp_path / "found.jsonl"]
            formats.write((perturbed(record, rng) for record in formats.read(gold)), found[0])
        printed = negscope("evaluate", gold, *found, "-o", output, "--json", "--bootstrap", 0)
        return {name: 100 * score["f"] for name, score in json.loads(printed.out)["scores"].items()}

    return run


def test_conll_2010(evaluate, tmp_path):
    jar, (gold,) = scorer("scorer_task2_cue.jar", "java"), sources.files("conll2010")
    ours = evaluate(gold, tmp_path / "found.xml")["conll_task2"]
    command = ["java", "-jar", jar, gold, tmp_path / "found.xml"]
    done = subprocess.run(command, capture_output=True, text=True)
    assert not done.returncode, done.stderr
    theirs = 100 * float(re.search(r"^F-measure: (.*)", done.stdout, re.M)[1])
    # One of the 1,033 gold scopes ends in a space, which we trim and the scorer does not.
    assert 30 < theirs <= ours < theirs + 0.105


def test_sem_2012(evaluate, tmp_path):
    script = scorer("eval.cd-sco.pl", "perl")
    (gold,) = (file for file in sources.files("sherlock") if "-dev-" in file.name)
    ours = evaluate(gold, tmp_path / "found.txt")
    (tmp_path / "gold.txt").write_text(gold.read_text().rstrip("\n") + "\n\n")
    command = ["perl", script, "-g", tmp_path / "gold.txt", "-s", tmp_path / "found.txt"]
    printed = subprocess.run(command, capture_output=True, text=True).stdout
    rows = {"sem_cue": "Cues:", "sem_scope_with_cue": "Scopes(cue match):"}
    rows |= {
        "sem_scope": "Scopes(no cue match):",
        "sem_scope_tokens": "Scope tokens(no cue match):",
    }
    for name, row in rows.items():
        theirs = float(re.search(re.escape(row) + r".*\| +([\d.]+)", printed)[1])
        assert ours[name] == pytest.approx(theirs, abs=0.1), name
