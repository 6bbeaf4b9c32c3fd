"""What release 0.1.0 offered and stored. Add to these lists, and never take from them."""

import inspect
import json
import zipfile
from dataclasses import fields

import pytest
import spacy
import srsly
from helpers import EXPECTED, RELEASED, ROOT, TRAINING, answers, pipeline, results, saved, table
from spacy.tokens import Doc, Span, Token

import spacy_negscope
from spacy_negscope import formats
from spacy_negscope.spark import add_scopes

SETTINGS = {
    "cues": "predict",
    "negation_convention": "bioscope",
    "hedge_convention": "bioscope",
    "include_cue": False,
    "extra_cues": None,
    "ignore_cues": None,
    "compat": None,
    "model": {"@architectures": "spacy_negscope.Compact.v1"},
    "loss": {"@misc": "spacy_negscope.boundary_shift_loss.v1"},
    "scorer": {"@scorers": "spacy_negscope.scorer.v1"},
}
REGISTERED = {
    ("architectures", "Compact.v1"): "path threads provider gate",
    ("architectures", "Encoder.v1"): "name pooling train_embeddings",
    ("architectures", "Listener.v1"): "tok2vec hidden dropout lr_scale",
    ("architectures", "Marker.v1"): "name pooling train_embeddings hidden dropout lr_scale",
    (
        "misc",
        "boundary_shift_loss.v1",
    ): "alpha warmup_epochs boundary class_weights cue_weight reach_weight",
    ("misc", "windows.v1"): "",
    ("callbacks", "count_epochs.v1"): "",
    ("optimizers", "AdamW.v1"): "learn_rate schedule weight_decay",
    ("readers", "Corpus.v1"): "sources given_cues",
    ("scorers", "scorer.v1"): "",
}
FLAGS = {
    "annotate": "-o --output -m --model --column --id-column -n --processes --negation-convention "
    "--hedge-convention --least-certain --from --to",
    "convert": "--from --to --column --id-column",
    "evaluate": "-m --model --given-cues -o --output --bootstrap --errors --roc --json",
    "agree": "--json",
    "merge": "-o --output --method --to",
    "stats": "-o --output --tagger",
    "finetune": "-o --output -m --model --dev --dev-share --epochs --learn-rate --seed",
    "export": "--gate",
    "train": "-o --output",
}
COMMANDS = """convert fit evaluate shrink export evaluate-export package score reproduce study
distil benchmark gate-recall stress"""
VARIABLES = """config name overrides pipeline gate version corpus encoder recipe protocol study
model test medspacy_python"""


def starts_with(function, names):
    return list(inspect.signature(function).parameters)[: len(names.split())] == names.split()


def test_functions_classes_and_attributes():
    assert issubclass(spacy_negscope.NegscopeError, ValueError)
    assert starts_with(spacy_negscope.set_scopes, "doc scopes kinds reach")
    assert starts_with(spacy_negscope.render, "doc")
    assert starts_with(add_scopes, "df text mentions output config")
    names = [field.name for field in fields(spacy_negscope.Scope)]
    assert names[:8] == "kind type cue parts cue_chars part_chars score reach".split()
    assert Doc.has_extension("scopes")
    assert all(map(Span.has_extension, ["assertion", "assertion_cues"]))
    assert all(map(Token.has_extension, ["cue_type", "cue_form", "in_neg_scope", "in_hedge_scope"]))


def test_settings_keep_their_defaults():
    defaults = spacy.Language.get_factory_meta("negation_scope").default_config
    assert {name: defaults[name] for name in SETTINGS} == SETTINGS


@pytest.mark.parametrize(("registry", "name"), REGISTERED)
def test_registered_names_keep_their_arguments(registry, name):
    own = getattr(spacy.registry, registry)
    assert starts_with(own.get(f"spacy_negscope.{name}"), REGISTERED[registry, name])
    assert f'"spacy_negscope.{name}" =' in (ROOT / "pyproject.toml").read_text()


@pytest.mark.parametrize("command", FLAGS)
def test_commands_keep_their_flags(negscope, command):
    words = negscope(command, "--help").out.replace(",", " ").split()
    assert [flag for flag in FLAGS[command].split() if flag not in words] == []


def test_the_project_keeps_its_commands_and_variables():
    project = srsly.read_yaml(ROOT / "project.yml")
    assert set(COMMANDS.split()) <= {command["name"] for command in project["commands"]}
    assert set(VARIABLES.split()) <= set(project["vars"])
    assert project["workflows"]["train"] == ["convert", "fit", "evaluate"]


@pytest.mark.parametrize(
    "name", ["scopes.jsonl", "scopes.spacy", "scopes.xml", "brat", "prodigy.jsonl"]
)
def test_annotation_files_open_whole(name):
    records = list(formats.read(RELEASED / name))
    assert [[(m.type, r.words(m.cue), r.words(m.scope)) for m in r.marks] for r in records] == [
        [("negation", "not", "leak")],
        [("negation", "neither … nor", "oil … water"), ("epistemic", "cannot be excluded", "Rust")],
        [],
    ]
    assert [record.id for record in records] == ["n0", "n1", "n2"]
    if name != "scopes.xml":
        assert records[1].words(records[1].marks[1].reach) == "Rust"
    if name in ("scopes.jsonl", "scopes.spacy"):
        assert (records[0].mentions[0][:3], records[0].meta) == (
            (18, 22, "negated"),
            {"ward": "007"},
        )


@pytest.mark.parametrize(
    "name", ["scopes.jsonl", "scopes.xml", "scopes.csv", "scopes.sem", "prodigy.jsonl"]
)
def test_outputs_keep_their_bytes(negscope, tmp_path, name):
    options = ["--to", "prodigy"] * (name == "prodigy.jsonl")
    negscope("convert", RELEASED / "scopes.jsonl", tmp_path / name, *options)
    assert (tmp_path / name).read_bytes() == (RELEASED / name).read_bytes()


def test_annotate_keeps_its_shape(negscope, tmp_path):
    for name in ("a.jsonl", "a.csv"):
        negscope("annotate", "Her aunt has no gout.", "-o", tmp_path / name)
    line = json.loads((tmp_path / "a.jsonl").read_text())
    assert (
        line["negscope"] == 1 and list(line) == "negscope id text scopes layers conventions".split()
    )
    assert list(table(tmp_path / "a.csv")[0]) == list(table(RELEASED / "scopes.csv")[0])


def test_stored_docs_have_no_confidence():
    doc, *_ = formats.docbin.read_docs(RELEASED / "scopes.spacy")
    assert (doc[4:5]._.assertion, doc[4:5]._.assertion_score) == ("negated", None)


@pytest.fixture(scope="module")
def models(tmp_path_factory):
    folder = tmp_path_factory.mktemp("released")
    zipfile.ZipFile(RELEASED / "models.zip").extractall(folder)
    return folder


@pytest.mark.parametrize("name", ["exported", "compact_pipeline", "torch_pipeline"])
def test_models_answer_as_they_did(models, name):
    path = models / name
    nlp = pipeline(model={"path": str(path)}) if name == "exported" else spacy.load(path)
    for text, expected in srsly.read_json(models / "answers.json")[name]:
        assert json.loads(json.dumps(results(nlp(text)))) == expected


def test_an_exported_model_is_fine_tuned(models, negscope, tmp_path):
    data = saved(tmp_path / "data.jsonl", *TRAINING)
    options = ["--dev", data, "-m", models / "exported", "--epochs", 2, "--learn-rate", 1e-6]
    negscope("finetune", data, "-o", tmp_path / "model", *options)
    assert answers(pipeline(model={"path": str(tmp_path / "model")})) == EXPECTED


def test_an_exported_model_says_that_it_has_no_contexts(models, negscope, tmp_path):
    with pytest.raises(spacy_negscope.NegscopeError, match="no contexts"):
        pipeline(model={"path": str(models / "exported")}, context=True)("No oil.")
    (tmp_path / "terms.txt").write_text("leak")
    options = [
        "--terms",
        tmp_path / "terms.txt",
        "-m",
        models / "exported",
        "-o",
        tmp_path / "a.csv",
    ]
    assert (
        "context column stays empty"
        in negscope("mentions", RELEASED / "scopes.jsonl", *options).err
    )
    assert [(row["assertion"], row["context"]) for row in table(tmp_path / "a.csv")] == [
        ("negated", "")
    ]


def test_a_config_still_trains(negscope, tmp_path):
    data = saved(tmp_path / "data.spacy", *TRAINING)
    options = ["--paths.train", data, "--paths.dev", data, "--training.max_epochs", 50]
    negscope("train", RELEASED / "tiny.cfg", "-o", tmp_path, *options)
    assert answers(spacy.load(tmp_path / "model-best")) == EXPECTED
