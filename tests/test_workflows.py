"""project.yml from end to end, with tiny models on tiny data."""

import shutil
import subprocess
import sys
import zipfile

import pytest
import spacy
from helpers import EXPECTED, ROOT, TRAINING, answers, config, pipeline, saved

from spacy_negscope.networks.restore import restore_encoder
from spacy_negscope.runtime import bundle

# Stands in for the corpora.
CONVERT = """
import pathlib, shutil
pathlib.Path("corpus/bundled").mkdir(exist_ok=True)
for name in ("bundled/data", "calibration"):
    shutil.copy("data.spacy", f"corpus/{name}.spacy")
"""


@pytest.fixture
def project(tmp_path):
    shutil.copy(ROOT / "project.yml", tmp_path)
    for folder in ("configs", "scripts", "assets"):
        shutil.copytree(
            ROOT / folder, tmp_path / folder, ignore=shutil.ignore_patterns("corpora", "downloads")
        )
    (tmp_path / "scripts" / "convert.py").write_text(CONVERT)
    saved(tmp_path / "data.spacy", *TRAINING)

    def run(command, **variables):
        options = [part for name, value in variables.items() for part in (f"--vars.{name}", value)]
        args = [sys.executable, "-m", "spacy", "project", "run", command, ".", *options]
        done = subprocess.run(args, cwd=tmp_path, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    return run


def test_the_tiny_config_is_trained_exported_and_packaged(project, tmp_path):
    overrides = " --paths.train data.spacy --paths.dev data.spacy --training.max_epochs 50"
    variables = {"config": "configs/tiny.cfg", "name": "tiny", "gate": "", "test": "data.spacy"}
    commands = ("fit", "export", "evaluate-export", "package")
    printed = "".join(project(command, overrides=overrides, **variables) for command in commands)
    assert ["neg_scope", "100.0", "100.0", "100.0"] in [
        line.split()[:4] for line in printed.splitlines()
    ]
    assert answers(spacy.load(tmp_path / "training/tiny/model-best")) == EXPECTED
    assert answers(pipeline(model={"path": str(tmp_path / "training/tiny/exported")})) == EXPECTED
    (wheel,) = (tmp_path / "packages").rglob("*.whl")
    zipfile.ZipFile(wheel).extractall(tmp_path / "installed")
    (metadata,) = (tmp_path / "installed").rglob("METADATA")
    assert "Requires-Dist: spacy-negscope" in metadata.read_text().replace("y_n", "y-n")
    (packaged,) = (tmp_path / "installed").rglob("config.cfg")
    assert answers(spacy.load(packaged.parent)) == EXPECTED


def test_release_makes_a_model_with_every_mode_from_nothing(project, tiny_bert, tmp_path):
    quick = {"training.max_steps": 200, "training.eval_frequency": 200}
    quick |= {"components.negation_scope.context": False, "training.batcher.size": 40}
    slow = {"training.optimizer.learn_rate": 0.004, "components.negation_scope.model.lr_scale": 1.5}
    own = {
        "bundled.cfg": {**slow, "components.transformer.model.name": tiny_bert},
        "student.cfg": {
            **slow,
            **{f"initialize.after_init.{k}": 1 for k in ("layers", "heads", "neurons")},
        },
        "small.cfg": {},
    }
    for name, overrides in own.items():
        settings = config(name, tmp_path, **quick, **overrides)
        if name != "bundled.cfg":  # the students see no gold
            settings["corpora"]["train"]["sources"]["main"]["kinds"] = []
        settings.to_disk(tmp_path / "configs" / name, interpolate=False)
    assert project("release", gpu_id="-1").count("Device: CPU") == 3
    folder = tmp_path / "training/bundled/released"
    for mode in ("full", "balanced", "fast"):
        assert answers(pipeline(model={"path": str(folder), "mode": mode})) == EXPECTED
    (layer,) = restore_encoder(bundle.read(folder)).transformer.encoder.layer
    assert (layer.attention.self.key.out_features, layer.output.dense.in_features) == (16, 1)
