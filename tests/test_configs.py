"""Every shipped config under spaCy's own commands, with a tiny encoder and tiny data."""

import zipfile

import pytest
from helpers import RELEASED, ROOT, TRAINING, config, saved
from spacy.cli import app
from typer.testing import CliRunner

COMPONENT = "components.negation_scope."
ENCODERS = {
    "bundled.cfg": "components.transformer.model.name",
    "shared.cfg": "components.transformer.model.name",
    "marker.cfg": COMPONENT + "model.name",
    "marker_paper.cfg": COMPONENT + "model.name",
    "student.cfg": None,
    "small.cfg": None,
    "es.cfg": "paths.encoder",
    "es_student.cfg": None,
    "es_small.cfg": None,
    "tiny.cfg": None,
}


def spacy_command(*args):
    done = CliRunner().invoke(app, list(map(str, args)))
    assert done.exit_code == 0, (done.output, done.exception)
    return done.output


def test_no_config_is_left_out():
    assert {path.name for path in (ROOT / "configs").iterdir()} == set(ENCODERS)


@pytest.mark.parametrize("name", ENCODERS)
def test_spacy_debugs_and_trains(name, tiny_bert, tmp_path):
    overrides = {"training.max_steps": 3, "training.eval_frequency": 3}
    if ENCODERS[name]:
        overrides[ENCODERS[name]] = tiny_bert
    elif name != "tiny.cfg":
        zipfile.ZipFile(RELEASED / "models.zip").extractall(tmp_path)
        overrides["paths.teacher"] = str(tmp_path / "exported")
    settings = config(name, tmp_path, **overrides)
    saved(tmp_path / "data.jsonl", *TRAINING * 30)  # `debug data` wants a hundred
    settings["components"]["negation_scope"]["context"] = False
    if name.endswith("student.cfg"):
        settings["initialize"]["after_init"].update(layers=1, heads=1, neurons=8)
    settings.to_disk(path := tmp_path / "config.cfg", interpolate=False)
    assert "Config is valid" in spacy_command("debug", "config", path)
    assert "Pipeline can be initialized" in spacy_command(
        "debug", "data", path, "--ignore-warnings"
    )
    assert "model looks good" in spacy_command("debug", "model", path, "negation_scope")
    spacy_command("train", path, "-o", tmp_path)
    assert (tmp_path / "model-last" / "negation_scope" / "heads.safetensors").exists()


def test_the_papers_patience_is_twelve_epochs_under_spacy_train(tmp_path):
    training = config("marker_paper.cfg", tmp_path)["training"]
    assert training["patience"] == 12 * training["eval_frequency"]


def test_spacy_evaluate_shows_our_scores(nlp, tmp_path):
    nlp.to_disk(tmp_path / "pipeline")
    assert "neg_scope" in spacy_command(
        "evaluate", tmp_path / "pipeline", RELEASED / "scopes.spacy"
    )
