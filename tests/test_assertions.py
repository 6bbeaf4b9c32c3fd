import json
import os
import subprocess
from pathlib import Path

import pytest
import spacy
from helpers import ROOT, mention, pipeline
from spacy.tokens import Span

NOTE = "She has a cough but no fever. Possible pneumonia."
FINDINGS = [{"label": "FINDING", "pattern": word} for word in ("cough", "fever", "pneumonia")]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Denies:\n- wheeze\n- orthopnoea", {"wheeze": "negated", "orthopnoea": "negated"}),
        ("There is no sign of pleural\neffusion or collapse.", {"collapse": "negated"}),
        ("NO STRIDOR, HAS A HOARSE VOICE", {"STRIDOR": "negated", "HOARSE VOICE": "affirmed"}),
        ("Smoker: no\nAlcohol: yes", {"Smoker": "negated", "Alcohol": "affirmed"}),
        ("Limping child, ?osteomyelitis", {"Limping": "affirmed", "osteomyelitis": "hedged"}),
        ("Admitted to rule out sepsis.", {"sepsis": "hedged"}),
        ("No change in the thyroid nodule.", {"thyroid nodule": "affirmed"}),
        ("No complaints except for tinnitus.", {"tinnitus": "affirmed"}),
        ("Gram-negative bacteraemia began in May.", {"bacteraemia": "affirmed"}),
    ],
)
@pytest.mark.parametrize("sentencizer", [False, True])
def test_kinds_of_notes(text, expected, sentencizer):
    nlp = pipeline()
    if sentencizer:
        nlp.add_pipe("sentencizer", first=True)
    doc = nlp(text)
    assert {words: mention(doc, words)._.assertion for words in expected} == expected


def with_findings(nlp):
    nlp.add_pipe("entity_ruler", first=True).add_patterns(FINDINGS)
    return nlp


def test_compat_without_the_peers():
    doc = with_findings(pipeline(compat=["negspacy", "medspacy"]))(NOTE)
    answers = [(ent._.negex, ent._.is_negated, ent._.is_uncertain) for ent in doc.ents]
    assert answers == [(False, False, False), (True, True, False), (False, False, True)]


def test_compat_beside_negspacy():
    import negspacy.negation  # noqa: F401

    theirs = with_findings(spacy.blank("en"))
    theirs.add_pipe("sentencizer")
    theirs.add_pipe("negex")
    registration = Span.get_extension("negex")
    ours = with_findings(pipeline(compat=["negspacy"]))
    for nlp in (ours, theirs):
        doc = nlp(NOTE)
        assert [ent._.negex for ent in doc.ents] == [False, True, False]
    assert Span.get_extension("negex") == registration


def test_compat_in_a_medspacy_pipeline():
    python = os.environ.get("MEDSPACY_PYTHON", ROOT / ".venv-medspacy/bin/python")
    if not Path(python).exists():
        pytest.skip("run `make medspacy` first")
    code = f"""
import json, medspacy
from medspacy.ner import TargetRule
from medspacy.visualization import visualize_ent
words = "cough fever pneumonia glaucoma gout bleeding".split()
rules = [TargetRule(word, "FINDING") for word in words]
rules.append(TargetRule("afebrile", "FINDING", attributes={{"is_negated": True}}))
names = "is_negated is_uncertain is_family is_historical is_hypothetical".split()
for context in (False, True):
    nlp = medspacy.load()
    nlp.get_pipe("medspacy_target_matcher").add(rules)
    config = {{"compat": ["medspacy"], "context": context}}
    nlp.replace_pipe("medspacy_context", "negation_scope", config=config)
    doc = nlp({NOTE!r} + " Her aunt has glaucoma. History of gout. Return if bleeding. Afebrile.")
    visualize_ent(doc, context=False, jupyter=False)
    print(json.dumps([[name for name in names if ent._.get(name)] for ent in doc.ents]))
"""
    done = subprocess.run([python, "-c", code], capture_output=True, text=True)
    assert not done.returncode, done.stderr
    without, with_contexts = map(json.loads, done.stdout.splitlines()[-2:])
    assert without == [[], ["is_negated"], ["is_uncertain"], [], [], [], ["is_negated"]]
    assert with_contexts[3:6] == [["is_family"], ["is_historical"], ["is_hypothetical"]]


def test_after_en_core_web_sm():
    if not spacy.util.is_package("en_core_web_sm"):
        pytest.skip("en_core_web_sm is not installed")
    nlp = spacy.load("en_core_web_sm")
    nlp.add_pipe("negation_scope", config={"compat": ["negspacy"]})
    doc = nlp("She visited London but did not visit Paris.")
    assert [(ent.text, ent._.negex) for ent in doc.ents] == [("London", False), ("Paris", True)]


@pytest.mark.parametrize("repeats", [2, 20])
def test_a_dictated_run_of_denials(nlp, repeats):
    findings = "fever chills nausea vomiting cough rash wheeze dizziness".split() * repeats
    doc = nlp(" ".join(f"no {finding}" for finding in findings) + ". She has a headache.")
    answers = [doc[i : i + 1]._.assertion for i in range(1, 2 * len(findings), 2)]
    assert set(answers) == {"negated"} and doc[-2:-1]._.assertion == "affirmed"
