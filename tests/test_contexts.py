import json
from dataclasses import replace

import pytest
import spacy
from helpers import mention, pipeline, results, saved, table
from spacy.tokens import DocBin, Span

from spacy_negscope import NegscopeError, Scope, formats, render, set_scopes
from spacy_negscope.apps import prediction
from spacy_negscope.core.records import Record

NOTE = (
    "No family history of gout. History of migraine. Return if a rash appears. "
    "We will order an ultrasound for her swelling."
)
ANSWERS = {
    "gout": ("negated", ("family",)),
    "migraine": ("affirmed", ("historical",)),
    "rash": ("affirmed", ("conditional",)),
    "ultrasound": ("affirmed", ("planned",)),
    "swelling": ("affirmed", ()),
}


def answers(doc):
    return {
        word: (span._.assertion, span._.context)
        for word in ANSWERS
        for span in [mention(doc, word)]
    }


def test_every_result_and_its_way_through_a_docbin(with_contexts):
    doc = with_contexts(NOTE)
    assert answers(doc) == ANSWERS
    assert [cue.text for cue in mention(doc, "migraine")._.context_cues] == ["History"]
    assert {"context_cue", "family", "historical", "conditional", "planned"} < set(doc.spans)
    assert [scope.kind for scope in doc._.scopes] == ["negation"]
    (copy,) = DocBin().from_bytes(DocBin(docs=[doc]).to_bytes()).get_docs(spacy.blank("en").vocab)
    assert answers(copy) == ANSWERS
    scores = [mention(own, "swelling")._.assertion_score for own in (doc, copy)]
    assert 0.9 < scores[0] == scores[1] < 1
    assert "family" in render(doc)


def test_off_it_changes_nothing_and_names_the_setting(nlp, with_contexts):
    doc = nlp(NOTE)
    assert results(doc) == results(with_contexts(NOTE)) and len(doc.spans) == 6
    with pytest.raises(NegscopeError, match="'context': True"):
        _ = doc[:1]._.context


@pytest.mark.parametrize("case", [str, str.upper, str.lower])
@pytest.mark.parametrize("gap", ["\n", "\n\n", "\r\n", " "])
def test_a_heading_governs_its_section_up_to_the_next(with_contexts, case, gap):
    lines = [
        "Family history:",
        "Colon cancer.",
        "Also glaucoma.",
        "Past medical history:",
        "Asthma.",
    ]
    lines += ["Examination:", "Mild jaundice."]
    doc = with_contexts(case(gap.join(lines)))
    found = [mention(doc, case(word)) for word in ("glaucoma", "Asthma", "jaundice")]
    assert [span._.context for span in found] == [("family",), ("historical",), ()]
    assert found[0]._.context_cues[0].text == case("Family history")


def test_a_long_section_is_governed_to_its_end_but_for_what_overrules_it(with_contexts):
    text = "FAMILY HISTORY\n" + "Diabetes. Heart disease.\n\n" * 200 + "Gout.\n"
    doc = with_contexts(text + "The patient herself has asthma.")
    assert [mention(doc, word)._.context for word in ("Gout", "asthma")] == [("family",), ()]


@pytest.mark.parametrize("case", [str, str.upper, str.lower])
@pytest.mark.parametrize(
    ("sentence", "family"),
    [
        ("The patient has asthma.", False),
        ("Pt himself gets asthma in spring.", False),
        ("No personal history of asthma.", False),
        ("Her own asthma is mild.", False),
        ("She has asthma.", True),
        ("The patient reports asthma on both sides.", True),
        ("The patient has a brother with asthma.", True),
        ("A cousin of the patient has asthma.", True),
    ],
)
def test_a_family_history_may_turn_to_the_patient(with_contexts, case, sentence, family):
    doc = with_contexts(case(f"Family history:\nDiabetes.\n{sentence}\nGlaucoma."))
    found = [mention(doc, case(word))._.context for word in ("Diabetes", "asthma", "Glaucoma")]
    assert ["family" in own for own in found] == [True, family, True]


def test_extra_and_ignored_cues():
    nlp = pipeline(context=True, extra_cues={"family": ["oma"]}, ignore_cues=["mother tongue"])
    doc = nlp("Oma has glaucoma. Her mother tongue is Dutch.")
    assert [mention(doc, word)._.context for word in ("glaucoma", "Dutch")] == [("family",), ()]


@pytest.fixture(scope="module")
def annotated(with_contexts):
    (record,) = prediction.predict(with_contexts, [Record(NOTE, id="a")])
    return record


@pytest.mark.parametrize("format", ["docbin", "jsonl", "brat", "prodigy"])
def test_formats_that_hold_contexts(annotated, tmp_path, format):
    formats.write([annotated], tmp_path / "out", format)
    (copy,) = formats.read(tmp_path / "out", format)
    assert [replace(m, score=None) for m in copy.marks] == [
        replace(m, score=None) for m in annotated.marks
    ]
    assert copy.layers == annotated.layers


def test_other_formats_show_or_count_them(annotated, negscope, tmp_path):
    source = saved(tmp_path / "a.jsonl", annotated)
    count = len(annotated.marks) - 1
    for name in ("a.xml", "a.sem"):
        assert f"{count} contexts" in negscope("convert", source, tmp_path / name).err
    negscope("annotate", NOTE, "--context", "-o", tmp_path / "a.csv")
    assert ("historical", "migraine") in [
        (row["kind"], row["reach"]) for row in table(tmp_path / "a.csv")
    ]


def test_evaluate_and_agree(annotated, negscope, tmp_path):
    other = replace(annotated, marks=[mark for mark in annotated.marks if mark.kind != "planned"])
    paths = saved(tmp_path / "a.jsonl", annotated), saved(tmp_path / "b.jsonl", other)
    scores = json.loads(negscope("evaluate", *paths, "--json").out)["scores"]
    assert (scores["family_words"]["f"], scores["planned_cue"]["f"]) == (1, 0)
    kappas = json.loads(negscope("agree", *paths, "--json").out)
    assert (kappas["family_kappa"], kappas["planned_kappa"]) == (1, 0)


def test_a_given_heading_governs_its_section(with_contexts):
    doc = with_contexts("FAMILY HISTORY:\nGout. Diabetes. Asthma.\nEXAMINATION:\nMild jaundice.")
    doc = pipeline(context=True, cues="given")(doc)
    assert [mention(doc, word)._.context for word in ("Asthma", "jaundice")] == [("family",), ()]


def test_gold_contexts_and_scopes_are_set_apart():
    doc = spacy.blank("en")("Mother has no gout")
    set_scopes(doc, [Scope("negation", "negation", (doc[2:3],), (), reach=(doc[3:],))])
    family = Scope("family", "family", (doc[:1],), (), reach=(doc[3:],))
    set_scopes(doc, [family], kinds=["family"])
    assert (doc[3:]._.assertion, doc[3:]._.context) == ("negated", ("family",))


def test_a_users_own_group_called_context_cue_is_left_alone(nlp):
    doc = nlp("No gout.")
    doc.spans["context_cue"] = [Span(doc, 0, 1, "MODIFIER")]
    assert "gout" in render(doc)
