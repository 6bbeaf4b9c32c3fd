"""The bundled Spanish model, on sentences and templates that it never trained on."""

import subprocess
import sys

import pytest
import spacy
from helpers import BUNDLED, mention, results, table

from scripts import accuracy, behaviour, peers

LEAST_RIGHT = {
    "plain denials": 0.995,
    "plain affirmations": 0.97,
    "plain hedges": 0.98,
    "descartar": 0.99,
    "no accents": 0.98,
    "lists with or": 0.99,
    "lists without or": 0.97,
    "lists that end": 0.94,
    "headings over lists": 0.99,
    "endings": 0.92,
    "composed cues": 0.85,
    "mention with its place": 0.96,
    "signs and boxes": 0.84,
    "bullets are no cues": 0.98,
    "line breaks": 0.97,
    "family": 0.9,
    "historical": 0.93,
    "conditional": 0.84,
    "planned": 0.72,
    "sections": 0.88,
    "no context": 0.82,
    "letter case": 0.98,
}
GUIDELINE = [
    ("No presenta mareo ni cefalea.", "cefalea", "negated"),
    ("Tampoco refiere palpitaciones.", "palpitaciones", "negated"),
    ("Niega consumo de tabaco.", "tabaco", "negated"),
    ("Herida sin signos de infección.", "infección", "negated"),
    ("Se descarta apendicitis.", "apendicitis", "negated"),
    ("Se pide ecografía para descartar apendicitis.", "apendicitis", "hedged"),
    ("No se puede descartar apendicitis.", "apendicitis", "hedged"),
    ("Consulta por falta de aire al caminar.", "aire", "affirmed"),
    ("Destaca ausencia de pulsos en el pie.", "pulsos", "negated"),
    ("Sigue afebril, con tos.", "afebril", "affirmed"),
    ("Diagnóstico: ¿pancreatitis?", "pancreatitis", "hedged"),
]


def spanish(**settings):
    nlp = spacy.blank("es")
    nlp.add_pipe("negation_scope", config=settings)
    return nlp


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("mode", ["full", "balanced", "fast"])
def test_the_guidelines_cases(mode):
    nlp = spanish(model={"mode": mode})
    spans = [mention(nlp(text), words) for text, words, _ in GUIDELINE]
    assert [span._.assertion for span in spans] == [answer for *_, answer in GUIDELINE]
    assert all(0.5 < span._.assertion_score <= 1 for span in spans)


def test_every_capability_keeps_its_share():
    sets = behaviour.suite(lang="es")
    result = peers.ours(None, context=True, lang="es").ask(sets)
    shares = {}
    for name, records in sets.items():
        judged = accuracy.judged(records, result[name]["answers"])
        right = sum(all(accuracy.passes(*pair) for pair in own) for own in judged)
        shares[name] = right / len(records)
    assert shares.keys() == LEAST_RIGHT.keys()
    assert {name: share for name, share in shares.items() if share < LEAST_RIGHT[name]} == {}


def test_the_commands_take_the_language(negscope, tmp_path):
    notes, terms, output = (tmp_path / name for name in ("notas.csv", "terms.txt", "out.csv"))
    notes.write_text("text\nNiega disnea. Madre con asma.\n", "utf-8")
    terms.write_text("disnea\nasma\n")
    negscope("mentions", notes, "--terms", terms, "--lang", "es", "-o", output)
    rows = [(row["assertion"], row["context"]) for row in table(output)]
    assert rows == [("negated", ""), ("affirmed", "family")]


def test_any_character_keeps_the_offsets():
    doc = spanish()("🙂 癌 Ñandú\u200b. No hay fiebre.")
    assert [doc.text[slice(*scope.cue_chars[0])] for scope in doc._.scopes] == ["No"]
    assert mention(doc, "fiebre")._.assertion == "negated"


def test_a_saved_pipeline_keeps_the_model_that_it_carries(tmp_path):
    text = "She denies fever. Niega disnea."
    english = spanish(model={"path": str(BUNDLED)})
    english.to_disk(tmp_path)
    loaded = spacy.load(tmp_path, config={"components.negation_scope.model.path": None})
    assert results(loaded(text)) == results(english(text)) != results(spanish()(text))


def test_a_convention_that_it_never_learned_is_refused():
    with pytest.raises(ValueError, match="sherlock"):
        spanish(negation_convention="sherlock")("No hay fiebre.")


@pytest.mark.parametrize(("lang", "folder"), [("en", "model"), ("es", "model_es")])
def test_a_pipeline_opens_only_its_own_model(lang, folder):
    program = f"""
import pathlib, sys, spacy
opened = set()
sys.addaudithook(lambda event, args: opened.add(str(args[0])) if event == "open" else None)
nlp = spacy.blank({lang!r})
nlp.add_pipe("negation_scope")
nlp("No.")
print(*{{pathlib.Path(path).parent.name for path in opened if path.endswith(".onnx")}})
"""
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert done.stdout.split() == [folder]
