import multiprocessing
import pickle
import shutil
import subprocess
import sys
import warnings
from concurrent.futures import ThreadPoolExecutor

import pytest
import spacy
from helpers import BUNDLED, mention, pipeline, random_text, results
from spacy.tokens import Doc, DocBin
from spacy.training import Example

from spacy_negscope import NegscopeError, Scope, set_scopes
from spacy_negscope.runtime.windows import make_windows

TEXT = "The scan shows no fracture, but the pain may indicate a sprain."
TEXTS = [TEXT, "", "She denies nausea.\nWalks daily.", "All is well.", "It might not rain. " * 9]
GROUPS = {"neg_cue", "neg_scope", "hedge_cue", "hedge_scope", "negated", "hedged"}


def test_every_result(nlp):
    doc = nlp(TEXT)
    negation, hedge = doc._.scopes
    assert [span.text for span in doc.spans["neg_scope"]] == ["fracture"]
    assert (negation.kind, negation.cue_chars, negation.part_chars) == (
        "negation",
        ((15, 17),),
        ((18, 26),),
    )
    assert (hedge.kind, hedge.type, hedge.parts[0].text) == (
        "hedge",
        "epistemic",
        "indicate a sprain",
    )
    assert 0 < negation.score <= 1
    assert [(t._.cue_type, t._.cue_form) for t in doc[3:5]] == [("negation", "word"), (None, None)]
    assert [t.text for t in doc if t._.in_neg_scope] == ["fracture"]
    assert doc[12]._.in_hedge_scope
    assert [doc[i : i + 1]._.assertion for i in (1, 4, 12)] == ["affirmed", "negated", "hedged"]
    assert [cue.text for cue in doc[11:13]._.assertion_cues] == ["may"]
    assert not doc.has_annotation("SENT_START")


def test_needs_no_import_and_no_torch(tmp_path):
    code = """
import catalogue, importlib.metadata, sys

# As in the base install: no spacy-transformers, and no torch.
catalogue.AVAILABLE_ENTRY_POINTS = importlib.metadata.distribution("spacy-negscope").entry_points

class NoTorch:
    def find_spec(self, name, *args):
        if name == "torch":
            raise ModuleNotFoundError("No module named 'torch'")

sys.meta_path.insert(0, NoTorch())
import spacy

nlp = spacy.blank("en")
nlp.add_pipe("negation_scope")
print(nlp("No fever.")[1:2]._.assertion)
marker = {"@architectures": "spacy_negscope.Marker.v1"}
nlp.add_pipe("negation_scope", "second", config={"model": marker})
"""
    done = subprocess.run(
        [sys.executable, "-c", code], cwd=tmp_path, capture_output=True, text=True
    )
    assert done.stdout.strip() == "negated", done.stderr
    assert "pip install '.[train]'" in done.stderr


def test_same_alone_in_a_batch_twice_and_from_threads(nlp):
    alone = [results(nlp(text)) for text in TEXTS]
    assert [results(doc) for doc in nlp.pipe(TEXTS)] == alone
    assert [results(nlp(nlp(text))) for text in TEXTS] == alone
    fresh = pipeline()
    with ThreadPoolExecutor(4) as pool:
        assert [results(doc) for doc in pool.map(fresh, TEXTS * 8)] == alone * 8


def test_a_huge_doc_keeps_its_place_in_a_batch(nlp):
    docs = list(nlp.pipe(["No fever.", "All is well. " * 7000, "No rash."]))
    assert [[span.text for span in doc.spans["negated"]] for doc in docs] == [
        ["fever"],
        [],
        ["rash"],
    ]


@pytest.mark.parametrize("method", ["fork", "spawn"])
def test_same_in_several_processes(nlp, method, monkeypatch):
    expected = [results(doc) for doc in nlp.pipe(TEXTS)]
    monkeypatch.setattr(spacy.language, "mp", multiprocessing.get_context(method))
    assert [results(doc) for doc in nlp.pipe(TEXTS, n_process=2, batch_size=2)] == expected


def test_same_after_initialize_and_every_round_trip(nlp, tmp_path):
    doc = nlp(TEXT)
    other = pipeline()
    other.initialize()
    other.to_disk(tmp_path)
    copies = [other, spacy.load(tmp_path), pipeline().from_bytes(other.to_bytes())]
    docs = [copy(TEXT) for copy in (*copies, pickle.loads(pickle.dumps(nlp)))]
    docs += DocBin().from_bytes(DocBin(docs=[doc]).to_bytes()).get_docs(spacy.blank("en").vocab)
    docs.append(Doc(nlp.vocab).from_json(doc.to_json()))
    assert [results(copy) for copy in docs] == [results(doc)] * len(docs)


def test_a_saved_pipeline_needs_no_model_folder_and_takes_new_settings(tmp_path):
    shutil.copytree(BUNDLED, tmp_path / "model")
    pipeline(model={"path": str(tmp_path / "model")}).to_disk(tmp_path / "saved")
    shutil.rmtree(tmp_path / "model")
    loaded = spacy.load(tmp_path / "saved", config={"components.negation_scope.include_cue": True})
    doc = loaded(TEXT)
    assert doc.spans["neg_scope"][0].text == "no fracture"


@pytest.mark.parametrize("text", ["", " ", "\n\n\t", "🙂", "\u200b", "[SEP] <s>"])
def test_texts_without_cues_get_empty_groups(nlp, text):
    doc = nlp(text)
    assert set(doc.spans) == GROUPS and doc._.scopes == ()


@pytest.mark.parametrize(
    "before",
    [
        "the cat sat on the mat and " * 150,
        "x" * 100_000 + " ",
        "a.b-" * 5_000 + " and ",
        "[SEP] 🙂 </s> \x00\x07 ",
        "Der Patient ist müde. 患者は元気です。 ",
        "hello" + " \n" * 20_000,
    ],
    ids=["long", "huge token", "many pieces", "special", "foreign", "whitespace"],
)
def test_odd_text_does_not_harm_what_follows(nlp, before):
    doc = nlp(before + "the patient has no fever.")
    assert doc[-2:-1]._.assertion == "negated"


@pytest.mark.parametrize("seed", range(12))
def test_windows_and_offsets_on_random_text(seed):
    nlp = pipeline(
        negation_convention=("bioscope", "sherlock")[seed % 2], include_cue=seed % 3 == 0
    )
    text = random_text(seed, 300)
    doc = nlp(text.replace(".", "").replace("\n", " ").replace("?", "") if seed > 7 else text)
    rows = make_windows([doc]).rows
    assert rows.tokens[rows.owned].tolist() == [token.i for token in doc if not token.is_space]
    assert doc._.scopes
    for scope in doc._.scopes:
        assert scope.cue and 0 <= scope.score <= 1
        for span, (start, end) in zip(
            scope.cue + scope.parts, scope.cue_chars + scope.part_chars, strict=True
        ):
            assert span.start_char <= start < end <= span.end_char
            assert not span[0].is_space and not span[-1].is_space
    for group in doc.spans.values():
        assert [span.start for span in group] == sorted(span.start for span in group)


def test_sentence_starts_are_honoured(nlp):
    doc = nlp.make_doc("No fever cough or rash")
    doc[2].is_sent_start = True
    assert [span.text for span in nlp(doc).spans["neg_scope"]] == ["fever"]


@pytest.mark.parametrize("ending", ["\r", "\x85", "\u2028", "\u2029"])
def test_every_kind_of_line_break_counts(nlp, ending):
    text = "Denies fever\n\nChest pain\nNegative for rash\nDiabetes"
    assert results(nlp(text.replace("\n", ending))) == results(nlp(text))


def test_a_merge_and_a_split_that_cancel_out_give_no_stale_answer(nlp):
    doc = nlp("New York man has no fever but has chestpain today")
    assert doc[5:6]._.assertion == "negated"
    with doc.retokenize() as retokenizer:
        retokenizer.merge(doc[0:2])
        retokenizer.split(doc[8], ["chest", "pain"], heads=[(doc[8], 1), doc[7]])
    assert [t.text for t in doc if doc[t.i : t.i + 1]._.assertion == "negated"] == ["fever"]
    assert [scope.cue[0].text for scope in doc._.scopes] == ["no"]


def test_given_cues():
    nlp = pipeline(cues="given")
    doc = nlp.make_doc(TEXT)
    doc.spans["hedge_cue"] = [doc[9:10]]
    assert [(s.type, s.parts[0].text) for s in nlp(doc)._.scopes] == [
        ("hedge", "indicate a sprain")
    ]
    assert results(nlp(doc)) == results(nlp(doc))
    assert nlp(TEXT)._.scopes == ()
    doc = nlp.make_doc("We saw neither deer nor foxes.")
    set_scopes(doc, [Scope("negation", "negation", (doc[2:3], doc[4:5]))])
    assert [part.text for part in nlp(doc)._.scopes[0].parts] == ["deer", "foxes"]


def test_sherlock_convention_takes_the_subject_and_affixes():
    doc = pipeline(negation_convention="sherlock")("The driver was careless. She did not stop.")
    affix, word = doc._.scopes
    assert [doc.text[a:b] for a, b in affix.cue_chars + affix.part_chars] == [
        "less",
        "The driver was care",
    ]
    assert doc[3]._.cue_form == "affix"
    assert [part.text for part in word.parts] == ["She did", "stop"]


def test_szeged_convention_adds_conditions(nlp):
    text = "If the river floods, the bridge is closed."
    assert nlp(text)._.scopes == ()
    assert pipeline(hedge_convention="szeged")(text)[0]._.cue_type == "condition"


def test_extra_and_ignored_cues():
    nlp = pipeline(extra_cues={"negation": ["nsf"], "hedge": ["qry dx"]}, ignore_cues=["no show"])
    doc = nlp("Chest film NSF effusion. Qry  dx gout. Transfer planned. No show on Monday.")
    assert [s.cue[0].text for s in doc._.scopes] == ["NSF", "Qry  dx"]
    assert [mention(doc, word)._.assertion for word in ("effusion", "gout")] == [
        "negated",
        "hedged",
    ]


def test_the_gate_and_threads_change_no_answer():
    nlp = pipeline(model={"mode": "full"})
    other = pipeline(model={"mode": "full", "gate": False, "threads": 3})
    assert [results(other(text)) for text in TEXTS] == [results(nlp(text)) for text in TEXTS]


@pytest.mark.parametrize(
    ("settings", "remedy"),
    [
        ({"cues": "gold"}, "predict, given"),
        ({"negation_convention": "szeged"}, "bioscope, sherlock"),
        ({"hedge_convention": "sherlock"}, "bioscope, szeged"),
        ({"extra_cues": {"neg": ["x"]}}, "negation, hedge"),
        ({"extra_cues": {"negation": [" "]}}, "none blank"),
        ({"ignore_cues": "no show"}, "list"),
        ({"compat": ["scispacy"]}, "negspacy, medspacy"),
        ({"model": {"mode": "quick"}}, "full, balanced, fast"),
        ({"context": "yes"}, "true or false|bool"),
        ({"extra_cues": {"family": ["nan"]}}, "context=true"),
        ({"model": {"threads": 0}}, "1 or more"),
        ({"model": {"provider": "TPU"}}, "CPUExecutionProvider"),
        ({"model": {"path": "nowhere"}}, "negscope export"),
    ],
)
def test_wrong_settings(settings, remedy):
    with pytest.raises(ValueError, match=remedy):
        pipeline(**settings)(TEXT)


@pytest.mark.parametrize("name", ["meta.json", "cues.onnx"])
def test_corrupt_model_folder(tmp_path, name):
    shutil.copytree(BUNDLED, tmp_path / "model")
    (tmp_path / "model" / name).write_bytes(b"{")
    with pytest.raises(NegscopeError, match=f"{name}.*corrupt.*Copy the folder again"):
        pipeline(model={"path": str(tmp_path / "model")})


def test_exported_model_is_frozen_and_warns_once():
    nlp = pipeline()
    before = results(nlp(TEXT))
    examples = [Example(nlp.make_doc(TEXT), nlp(TEXT))]
    with pytest.warns(UserWarning, match="frozen") as caught:
        nlp.update(examples)
        nlp.update(examples)
    assert len(caught) == 1 and results(nlp(TEXT)) == before
    assert nlp.evaluate(examples)["neg_scope_f"] == 1


def test_kims_convention_has_duties_and_no_proposals():
    doc = pipeline(hedge_convention="kim")(
        "We propose a new parser. Users should check its output. It may be slow."
    )
    assert [(s.cue[0].text, s.type) for s in doc._.scopes] == [
        ("should", "dynamic"),
        ("may", "epistemic"),
    ]


def test_a_users_own_attribute_stays():
    code = """
from spacy.tokens import Span
Span.set_extension("assertion", default="mine")
import spacy
nlp = spacy.blank("en")
nlp.add_pipe("negation_scope")
doc = nlp("No fever.")
print(doc[1:2]._.assertion, doc.spans["negated"])
"""
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert done.stdout.strip() == "mine [fever]" and "Span._.assertion" in done.stderr


def test_replacing_a_users_group_warns_once():
    nlp = pipeline()
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        nlp(nlp(TEXT))
        assert not caught
        for _ in range(2):
            doc = nlp.make_doc(TEXT)
            doc.spans["negated"] = [doc[:1]]
            nlp(doc)
    assert ["'negated'" in str(warning.message) for warning in caught] == [True]


def test_a_joined_doc_refuses_only_the_part_that_was_not_read(nlp):
    doc = Doc.from_docs([nlp("No fever."), nlp.make_doc("No rash."), nlp("Mild cough.")])
    assert [mention(doc, word)._.assertion for word in ("fever", "cough")] == [
        "negated",
        "affirmed",
    ]
    with pytest.raises(NegscopeError, match="did not run"):
        _ = mention(doc, "rash")._.assertion


def test_a_doc_that_was_built_without_spaces(nlp):
    doc = nlp(Doc(nlp.vocab, words=["She", "has", "no", "fever"], spaces=[False] * 4))
    assert doc[3:]._.assertion == "negated" and doc._.scopes[0].cue_chars == ((6, 8),)


def test_a_second_component_and_another_language_warn():
    with pytest.warns(UserWarning, match="replaces the results"):
        pipeline().add_pipe("negation_scope", "again", config={"negation_convention": "sherlock"})
    with pytest.warns(UserWarning, match="'pl'.*English") as caught:
        spacy.blank("pl").add_pipe("negation_scope")
    assert len(caught) == 1


def test_gold_reaches_are_scored(nlp):
    gold = nlp.make_doc("No fever or rash. Mild cough.")
    set_scopes(gold, [Scope("negation", "negation", gold[:1], gold[1:4], reach=gold[1:2])])
    scores = nlp.evaluate([Example(nlp.make_doc(gold.text), gold)])
    assert (scores["negated_p"], scores["negated_r"]) == (pytest.approx(1 / 3), 1)
