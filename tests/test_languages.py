"""Other languages than English: users' BRAT names, and the manual's road to a model."""

import random
import re
import shlex

import pytest
import spacy
from helpers import ROOT, essence, record, table, tiny_encoder

from spacy_negscope import NegscopeError, formats

FINDINGS = ["发热", "咳嗽", "头痛", "腹泻", "皮疹"]


def write_brat(path, text, entities, relations):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.with_suffix(".txt").write_text(text, "utf-8")
    lines = [
        f"T{n}\t{name} {text.index(words)} {text.index(words) + len(words)}\t{words}\n"
        for n, (name, words) in enumerate(entities, 1)
    ]
    lines += [f"R{n}\t{name} Arg1:T{a} Arg2:T{b}\n" for n, (name, a, b) in enumerate(relations, 1)]
    path.with_suffix(".ann").write_text("".join(lines), "utf-8")


def test_the_manuals_road_from_brat_to_a_chinese_model(negscope, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rng = random.Random(0)
    for split, count in (("train", 240), ("dev", 4)):
        for number in range(count):
            present, denied = rng.sample(FINDINGS, 2)
            text = "患者" + "，".join(rng.sample([f"有{present}", f"否认{denied}"], 2)) + "。"
            entities = [("Neg", "否认"), ("Finding", denied)]
            write_brat(tmp_path / f"labelled/{split}/{number}", text, entities, [("Governs", 1, 2)])
    (tmp_path / "notes.csv").write_text("text\n患者否认咳嗽，有发热。\n", "utf-8")
    (tmp_path / "terms.txt").write_text("\n".join(FINDINGS), "utf-8")
    encoder = tiny_encoder(tmp_path / "encoder", set("".join(FINDINGS) + "患者有否认，。"))
    page = (ROOT / "docs" / "languages.md").read_text("utf-8")
    more = {"init": ["--encoder", encoder], "train": ["--training.optimizer.learn_rate", 0.001]}
    for line in re.findall(r"^negscope (.*)", page, re.M):
        command, *args = shlex.split(line)
        printed = negscope(command, *args, *more.get(command, ()))
    assert "context column stays empty" in printed.err
    rows = [(r["term"], r["start"], r["assertion"], r["context"]) for r in table("mentions.csv")]
    assert rows == [("咳嗽", "4", "negated", ""), ("发热", "8", "affirmed", "")]
    nlp = spacy.blank("zh")
    nlp.add_pipe("negation_scope", config={"model": {"path": "my-model"}})
    doc = nlp("患者有头痛，否认皮疹。")
    assert [(s.cue_chars, s.part_chars) for s in doc._.scopes] == [(((6, 8),), ((8, 10),))]
    nlp.replace_pipe(
        "negation_scope", "negation_scope", config={"model": {"path": "my-model"}, "context": True}
    )
    with pytest.raises(NegscopeError, match="learned no contexts"):
        nlp("患者有头痛。")


def test_the_names_of_nubes_need_no_map(tmp_path):
    text = "Fiebre no tuvo ayer .\nCaída sin causa aparente ."
    entities = [("NegSynMarker", "no"), ("DISO", "Fiebre"), ("Phrase", "tuvo")]
    entities += [("UncertLexMarker", "sin"), ("UncertLexMarker", "aparente"), ("DISO", "causa")]
    relations = [("Scope", 1, 2), ("DiscScope", 1, 3), ("DiscMarker", 4, 5), ("Scope", 4, 6)]
    write_brat(tmp_path / "a", text, entities, relations)
    (found,) = formats.read(tmp_path)
    marks = ("negation", "no", "Fiebre & tuvo"), ("hedge", "sin & aparente", "causa")
    assert essence(found) == essence(record(text, *marks))
    assert len(found.sentences) == 2


def test_a_map_takes_contexts_and_counts_what_it_leaves(negscope, tmp_path):
    entities = [("Kin", "Mutter"), ("Thing", "Gicht"), ("Date", "1990")]
    write_brat(tmp_path / "in" / "a", "Mutter hatte 1990 Gicht.", entities, [("Of", 2, 1)])
    args = "convert", tmp_path / "in", tmp_path / "out.jsonl", "--map", "of=Scope"
    assert "at least one cue" in negscope(*args, fails=True).err
    assert "named Date" in negscope(*args, "--map", "KIN=family").err
    (found,) = formats.read(tmp_path / "out.jsonl")
    assert found.kinds == ("family",)
    assert [(found.words(m.cue), found.words(m.reach)) for m in found.marks] == [
        ("Mutter", "Gicht")
    ]
