"""`reproduce` from end to end, with a tiny encoder and our own sentences for every corpus."""

from dataclasses import replace
from pathlib import Path

import pytest
import safetensors.torch
import srsly
from helpers import TRAINING, saved

from scripts import labels, recipes, reproduce
from spacy_negscope import formats


@pytest.fixture
def project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for corpus in ("sherlock", "sherlock_written", "bioscope", "bioscope_full", "conll2010", "sfu"):
        conventions = {"negation": "sherlock"} if "sherlock" in corpus else {}
        records = [replace(record, conventions=conventions) for record in TRAINING]
        for split in ("train", "dev", "test"):
            saved(Path("corpus", corpus, f"{split}.spacy"), *records)


def weights(folder):
    path = Path("training", folder, "model-last", "negation_scope", "heads.safetensors")
    return safetensors.torch.load_file(path)["scopes.features.weight"]


def test_seeds_go_on_from_one_shared_stage(project, tiny_bert, capsys):
    reproduce.main("sherlock", str(tiny_bert), protocol="three", gpu_id=-1)
    name, printed = Path(tiny_bert).name, capsys.readouterr().out
    assert all(f"Seed {seed}:" in printed for seed in range(3)) and "mean of 3 of 3" in printed
    assert len(srsly.read_json(f"training/sherlock/{name}-scores.json")) == 3
    shared = weights(f"shared/{name}")
    for seed in range(3):  # new weights would differ by about 0.2
        assert 0 < (weights(f"sherlock/{name}-seed{seed}") - shared).abs().max() < 0.02


@pytest.mark.parametrize(
    ("corpus", "recipe", "output", "measure"),
    [
        ("sherlock_raw", "transfer", "predictions.txt", "sem_scope_tokens"),
        ("conll2010", "transfer", "predictions.xml", "conll_task2"),
        ("bioscope_hedge", "short", "predictions.jsonl", "kim_scope"),
    ],
)
def test_tasks_that_find_cues(project, tiny_bert, capsys, corpus, recipe, output, measure):
    reproduce.main(corpus, str(tiny_bert), recipe, gpu_id=-1)
    assert measure in capsys.readouterr().out
    assert list(formats.read(Path("training", corpus, output)))


def test_the_docs_list_every_corpus():
    text = (recipes.ROOT / "docs" / "benchmarks.md").read_text("utf-8")
    assert [name for name in recipes.BENCHMARKS if f"`{name}`" not in text] == []


def test_written_prose_joins_the_lines_of_a_sentence(tmp_path, monkeypatch):
    lines = [
        "{n> I did} {N not} {n ring}, for he was unwell.",
        "I did not ring, for {n> he was} {N un}{n well}.",
        "{n> She was} {N never} {n late}, though often unwell.",
    ]
    (tmp_path / "sherlock").mkdir()
    (tmp_path / "sherlock" / "prose.txt").write_text("\n".join(lines))
    monkeypatch.setattr(labels, "WRITTEN", tmp_path)
    both, one = labels.written_sherlock()
    assert [both.words(mark.scope) for mark in both.marks] == ["I did … ring", "he was … well"]
    assert (both.partial, one.partial) == (set(), {"neg_cue"})
