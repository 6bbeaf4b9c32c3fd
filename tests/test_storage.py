import random
from dataclasses import replace

import pytest
import spacy
from helpers import ROOT, mention, random_text, results
from spacy.tokens import Doc, DocBin

from spacy_negscope import NegscopeError, Scope, set_scopes

blank = spacy.blank("en")


def gold():
    doc = blank("Perhaps there is no rain today.")
    negation = Scope("negation", "negation", (doc[3:4],), (doc[4:6],), reach=(doc[4:5],))
    set_scopes(doc, [negation, Scope("hedge", "hedge", (doc[:1],), (doc[1:6],))])
    return doc


def test_gold_has_no_score_and_is_frozen():
    doc = gold()
    assert [(s.type, s.score) for s in doc._.scopes] == [("hedge", None), ("negation", None)]
    with pytest.raises(AttributeError):
        doc._.scopes[0].type = "other"


@pytest.mark.parametrize("seed", range(10))
def test_random_scopes_survive_docbin_and_concatenation(seed):
    rng = random.Random(seed)
    doc = blank(random_text(seed))

    def spans(n):
        return tuple(doc[i : i + 2] for i in sorted(rng.sample(range(0, len(doc) - 2, 3), n)))

    scopes = [
        Scope("hedge", f"t{i}", spans(rng.randint(1, 2)), spans(rng.randint(0, 3)))
        for i in range(12)
    ]
    set_scopes(doc, scopes)
    expected = sorted((s.type, s.cue_chars, s.part_chars) for s in scopes)
    (copy,) = DocBin().from_bytes(DocBin(docs=[doc]).to_bytes()).get_docs(blank.vocab)
    assert sorted(result[:3] for result in results(copy)) == expected
    texts = [(s.type, [p.text for p in s.parts]) for s in doc._.scopes]
    both = Doc.from_docs([doc, copy])
    assert [(s.type, [p.text for p in s.parts]) for s in both._.scopes] == texts * 2


def test_a_docbin_of_format_ns1_opens():
    (doc,) = DocBin().from_disk(ROOT / "tests/data/ns1.spacy").get_docs(blank.vocab)
    assert results(doc) == results(gold())


def test_missing_groups_are_an_error():
    doc = gold()
    for bare in (blank("No rain."), doc[3:5].as_doc()):
        with pytest.raises(NegscopeError, match="add_pipe"):
            _ = bare[1:2]._.assertion
        with pytest.raises(NegscopeError, match="add_pipe"):
            _ = bare._.scopes


def test_retokenizing_is_an_error_until_the_component_runs_again(nlp):
    doc = nlp("The old man has no fever today.")
    assert mention(doc, "fever")._.assertion == "negated"
    with doc.retokenize() as retokenizer:
        retokenizer.merge(doc[:3])
    with pytest.raises(NegscopeError, match="retokenized"):
        _ = mention(doc, "fever")._.assertion
    assert mention(nlp(doc), "fever")._.assertion == "negated"


def test_getters_follow_changed_groups():
    doc = gold()
    assert doc[4:5]._.assertion == "negated"
    doc.spans["negated"] = []
    assert doc[4:5]._.assertion == "affirmed"


@pytest.mark.parametrize(
    ("words", "expected"),
    [
        ("fever", "negated"),
        ("without high fever", "negated"),
        ("without", "affirmed"),
        ("Pain without high", "affirmed"),
        ("fever since noon", "negated"),
        ("high fever since", "negated"),
        ("abscess", "hedged"),
    ],
)
def test_a_span_is_judged_by_its_head(words, expected):
    doc = blank("Pain without high fever since noon, probably no abscess")
    scopes = [
        Scope("negation", "negation", (doc[1:2],), reach=(doc[2:4],)),
        Scope("hedge", "epistemic", (doc[7:8],), reach=(doc[8:10],)),
        Scope("negation", "negation", (doc[8:9],), reach=(doc[9:10],)),
    ]
    set_scopes(doc, scopes)
    assert mention(doc, words)._.assertion == expected
    assert [cue.text for cue in doc[9:10]._.assertion_cues] == ["probably", "no"]


def test_wrong_scopes_are_refused():
    doc = gold()
    with pytest.raises(NegscopeError, match="needs a cue"):
        Scope("negation", "negation", ())
    with pytest.raises(NegscopeError, match="cannot have the type"):
        Scope("negation", "epistemic", (doc[:1],))
    with pytest.raises(NegscopeError, match="offsets"):
        set_scopes(doc, [Scope("hedge", "hedge", (doc[:1],), part_chars=((90, 95),))])
    with pytest.raises(NegscopeError, match="part_chars=\\(\\)"):
        replace(doc._.scopes[0], parts=(doc[1:3],))
    with pytest.raises(NegscopeError, match="annotated kinds"):
        set_scopes(doc, doc._.scopes, kinds=["negation"])
    assert len(doc._.scopes) == 2
