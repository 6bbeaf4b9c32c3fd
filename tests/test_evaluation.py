"""Each expected figure is worked out in the comment beside it."""

import json

import pytest
from helpers import essence, record, saved

from spacy_negscope import formats
from spacy_negscope.core.records import Mention, Record

TEXT = "we do not see rain and never feel unsafe"
GOLD = record(
    TEXT,
    ("negation", "not", "see rain"),
    ("negation", "never", "feel unsafe"),
    ("negation", "un", "safe"),
)
FOUND = record(
    TEXT, ("negation", "not", "see rain"), ("negation", "never", "feel"), ("negation", "we", "do")
)
HEDGED = "it may rain and we indicate that snow falls too"
HEDGE_GOLD = record(
    HEDGED, ("epistemic", "may", "rain"), ("doxastic", "indicate that", "snow falls")
)
HEDGE_FOUND = record(
    HEDGED, ("epistemic", "may", "rain"), ("epistemic", "indicate", "that snow falls too")
)


@pytest.fixture
def evaluate(negscope, tmp_path):
    def run(gold, found, *options):
        paths = saved(tmp_path / "gold.jsonl", *gold), saved(tmp_path / "found.spacy", *found)
        return json.loads(negscope("evaluate", *paths, "--json", *options).out)

    return run


@pytest.mark.parametrize(
    ("measure", "precision", "recall"),
    [
        ("neg_cue", 2 / 3, 2 / 3),  # not and never; "we" is false, "un" missed
        ("sem_cue", 2 / 3, 2 / 3),
        ("neg_scope", 3 / 4, 3 / 4),  # see rain feel; "do" is false, "unsafe" missed
        ("sem_scope_tokens", 3 / 4, 3 / 5),  # the stem "safe" is missed too
        ("neg_scope_exact", 1 / 3, 1 / 3),
        ("sem_scope", 1 / 2, 1 / 3),  # the short scope of "never" is only a miss
        ("sem_scope_with_cue", 1 / 2, 1 / 3),
        ("wu_sun_scope", 1 / 2, 1 / 2),  # "un" has no scope beyond its own word
    ],
)
def test_negation_measures(evaluate, measure, precision, recall):
    score = evaluate([GOLD], [FOUND])["scores"][measure]
    assert (score["p"], score["r"]) == pytest.approx((precision, recall))


@pytest.mark.parametrize(
    ("measure", "f"),
    [
        ("hedge_cue", 1),
        ("conll_cue", 1 / 2),
        ("conll_task2", 1 / 2),
        ("hedge_scope", 6 / 7),  # rain snow falls, and the false "too"
        ("hedge_type", (2 / 3 + 0) / 2),
        ("kim_cue_form", (14 / 15 + 2 / 3 + 0) / 3),  # none, single, multiword
        ("kim_cue_form_harmonic", 0),
        ("kim_two_types", (14 / 15 + 2 / 3 + 0) / 3),
        ("kim_scope", (12 / 13 + 26 / 27) / 2),  # of 2 x 10 words, 6 are inside and one is false
    ],
)
def test_hedge_measures(evaluate, measure, f):
    assert evaluate([HEDGE_GOLD], [HEDGE_FOUND])["scores"][measure]["f"] == pytest.approx(f)


def test_intervals_error_tables_and_roc(evaluate, tmp_path):
    other = record("no snow", ("negation", "no", "snow"))
    result = evaluate([GOLD, other], [other, FOUND], "--errors", 5, "--roc", tmp_path / "roc.png")
    assert result["scores"]["neg_cue"]["interval"] == pytest.approx([2 / 3, 1])
    assert result["errors"]["false negation cues"] == {"we": 1}
    assert result["errors"]["missed negation cues"] == {"un": 1}
    assert (tmp_path / "roc.png").read_bytes().startswith(b"\x89PNG")


def test_files_with_other_texts_are_refused(negscope, tmp_path):
    paths = saved(tmp_path / "a.jsonl", GOLD), saved(tmp_path / "b.jsonl", GOLD, HEDGE_GOLD)
    assert "same texts" in negscope("evaluate", *paths, fails=True).err


def test_kappa(negscope, tmp_path):
    paths = saved(tmp_path / "a.jsonl", HEDGE_GOLD), saved(tmp_path / "b.xml", HEDGE_FOUND)
    result = json.loads(negscope("agree", *paths, "--json").out)
    # 9 of 10 tokens agree, and chance is .3 * .2 + .7 * .8.
    assert result["cue_kappa"] == pytest.approx((0.9 - 0.62) / (1 - 0.62))
    assert result["right_scope_kappa"] == pytest.approx((0.8 - 0.5) / (1 - 0.5))
    assert result["left_scope_kappa"] is None
    assert [item["about"] for item in result["disagreements"]] == ["cue", "type", "scope"]


@pytest.mark.parametrize(
    ("method", "expected"),
    [
        (
            "intersection",
            record(TEXT, ("negation", "not", "see rain"), ("negation", "never", "feel")),
        ),
        ("majority", GOLD),
        (
            "union",
            record(
                TEXT,
                ("negation", "we", "do"),
                ("negation", "not", "see rain"),
                ("negation", "never", "feel unsafe"),
                ("negation", "un", "safe"),
            ),
        ),
    ],
)
def test_merge(negscope, tmp_path, method, expected):
    paths = [saved(tmp_path / f"{i}.jsonl", item) for i, item in enumerate([FOUND, GOLD, GOLD])]
    negscope("merge", *paths, "--method", method, "-o", tmp_path / "merged.jsonl")
    assert [essence(item) for item in formats.read(tmp_path / "merged.jsonl")] == [
        essence(expected)
    ]


def test_stats(negscope, tmp_path):
    gaps = record("we, in truth, suggested <b> it", ("epistemic", "suggested", "we & it"))
    paths = saved(tmp_path / "a.jsonl", GOLD, HEDGE_GOLD), saved(tmp_path / "b.jsonl", gaps)
    negscope("stats", *paths, "-o", tmp_path / "page.html")
    page = (tmp_path / "page.html").read_text("utf-8")
    assert "<td>suggest</td><td>1</td><td>100.0%</td>" in page
    assert "<td>negation</td><td>3</td><td>60.0%</td>" in page
    assert "<td>scopes with a gap</td><td>1</td>" in page and "data:image/png" in page


def test_mentions_are_scored_by_their_assertions_and_contexts(negscope, tmp_path):
    text = "No rash or itch. Her aunt has gout. Mild cough."
    labels = {"rash": ("negated", ()), "itch": ("affirmed", ()), "gout": ("affirmed", ("family",))}
    labels["cough"] = "negated", ("family",)
    mentions = [Mention(text.index(w), text.index(w) + len(w), *own) for w, own in labels.items()]
    gold = saved(tmp_path / "gold.jsonl", Record(text, layers=frozenset(), mentions=mentions))
    scores = json.loads(negscope("evaluate", gold, "--json").out)["scores"]
    # "itch" is a false alarm, and "cough" is missed twice.
    assert [scores[name][key] for name in ("negated", "family") for key in "pr"] == [
        0.5,
        0.5,
        1,
        0.5,
    ]


def test_given_cues_are_resolved_where_the_model_would_find_none(negscope, tmp_path):
    gold = saved(
        tmp_path / "gold.jsonl", record("Film qzx effusion.", ("negation", "qzx", "effusion"))
    )
    found, given = (
        json.loads(negscope("evaluate", gold, "--json", *options).out)["scores"]["neg_scope"]["f"]
        for options in ([], ["--given-cues"])
    )
    assert (found, given) == (0, 1)
