"""Where a scope ends: at the end of its sentence, and never inside a bracket or a citation."""

import random

import pytest

from spacy_negscope.formats.tokens import sentences_of
from spacy_negscope.runtime.brackets import balanced


def scopes(doc):
    return [doc.text[a:b] for scope in doc._.scopes for a, b in scope.part_chars]


@pytest.mark.parametrize(
    ("end", "rest"),
    [
        ("FoxA.", " Cells from older mice were larger."),
        ("vitamin D.", " The older mice were larger."),
        ("c-Jun.", " However, older mice were larger."),
        ("the kinase.", " mRNA from older mice was longer."),
        ("the kinase.", " p53 in older mice was higher."),
    ],
)
def test_a_scope_ends_at_a_stop_that_the_tokenizer_hides(nlp, end, rest):
    doc = nlp(f"These data suggest that the drug acts through {end}{rest}")
    assert scopes(doc) == [f"that the drug acts through {end[:-1]}"]


def test_reference_numbers_after_a_stop_end_the_sentence(nlp):
    doc = nlp("The drug may act through the kinase.12,14 Older mice were larger.")
    assert "Older" not in scopes(doc)[0]


@pytest.mark.parametrize(
    "text",
    [
        "No sores, e.g. On the heel.",
        "Negative for C. Diff colitis.",
        "Dr. He saw no rash.",
        "No drugs, incl. 5-FU.",
    ],
)
def test_an_abbreviation_ends_no_sentence(nlp, text):
    assert sentences_of(nlp.make_doc(text)) == [(0, len(text))]


@pytest.mark.parametrize(
    ("text", "found", "kept"),
    [
        ("It may harm roots (Abel and Roy, 2003).", "harm roots (Abel and Roy", "harm roots"),
        ("It may harm roots (Abel et al., 2003).", "harm roots (Abel et al., 2003", "harm roots"),
        ("It may harm roots [3, 4].", "harm roots [3, 4", "harm roots"),
        (
            "It may harm roots (mostly young).",
            "harm roots (mostly young",
            "harm roots (mostly young)",
        ),
        ("It may harm roots [3], [4].", "harm roots [3], [4", "harm roots"),
        ("It may lie in [0, 1].", "lie in [0, 1", "lie in [0, 1]"),
        ("It may recur (May 3, 2019).", "recur (May 3, 2019", "recur (May 3, 2019)"),
        ("It may reach 8%.", "reach 8", "reach 8%"),
        ("It may recur (March 2019).", "recur (March 2019", "recur (March 2019)"),
        ("Salt (which may harm) is gone.", "harm) is gone", "harm"),
        ("It may be 1) gout or 2) sepsis.", "be 1) gout or 2) sepsis", "be 1) gout or 2) sepsis"),
    ],
)
def test_brackets_and_citations(text, found, kept):
    cue, start = text.index("may"), text.index(found)
    ((a, b),) = balanced(text, (0, len(text)), ((cue, cue + 3),), ((start, start + len(found)),))
    assert text[a:b] == kept


def test_a_cue_in_brackets_keeps_its_subject():
    scope = (0, 4), (10, 19)
    assert balanced("Gout (not confirmed) came.", (0, 26), ((6, 9),), scope) == scope


def test_no_scope_takes_a_bracket_from_the_next_doc(nlp):
    texts = ["No pain (left knee", ") and so on :(", "1) Fever is not present"]
    assert list(map(scopes, nlp.pipe(texts))) == [scopes(nlp(text)) for text in texts]


def test_scopes_in_cited_prose_have_whole_brackets(nlp):
    rng = random.Random(0)
    claims = ["may reduce the yield of barley", "is likely to raise costs", "does not alter growth"]
    names = ["Abel", "Roy and Tan", "Okoro et al.", "e.g. Weiss & Ito"]
    for _ in range(40):
        cited = "; ".join(f"{name}, {rng.randrange(1980, 2020)}" for name in rng.sample(names, 2))
        found = scopes(nlp(f"Drought {rng.choice(claims)} ({cited}), as we show."))
        assert found and all(scope.count("(") == scope.count(")") for scope in found), found
