import pickle
import shutil
import subprocess
import sys
import zipfile

import pytest
import spacy
import torch
from helpers import ROOT, TRAINING, essence, pipeline, record, saved
from spacy.util import load_config
from spacy_negscope.training.quantize import dequantize, quantize
from spacy_negscope.training.restore import restore_encoder

from spacy_negscope import NegscopeError
from spacy_negscope.apps import prediction
from spacy_negscope.runtime import bundle
from spacy_negscope.training import calibration
from spacy_negscope.training.corpus import make_example
from spacy_negscope.training.loop import train

MODEL = "components.negation_scope.model."
EXPECTED = [essence(item) for item in TRAINING]


def answers(nlp):
    return [essence(item) for item in prediction.predict(nlp, TRAINING)]


def config(name, folder, **overrides):
    data = str(saved(folder / "data.jsonl", *TRAINING))
    return load_config(
        ROOT / "configs" / name, {"paths.train": data, "paths.dev": data, **overrides}
    )


def test_tiny_pipeline_through_project_yml(tmp_path):
    shutil.copy(ROOT / "project.yml", tmp_path)
    for folder in ("configs", "scripts"):
        shutil.copytree(ROOT / folder, tmp_path / folder)
    saved(tmp_path / "data.spacy", *TRAINING)
    variables = ["--vars.config", "configs/tiny.cfg", "--vars.name", "tiny", "--vars.gate", ""]
    variables += ["--vars.test", "data.spacy", "--vars.overrides"]
    variables.append(" --paths.train data.spacy --paths.dev data.spacy --training.max_epochs 50")
    outputs = {}
    for command in ("fit", "export", "evaluate-export", "package"):
        args = [sys.executable, "-m", "spacy", "project", "run", command, ".", *variables]
        done = subprocess.run(args, cwd=tmp_path, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr
        outputs[command] = [line.split()[:4] for line in done.stdout.splitlines()]
    assert ["neg_scope", "100.0", "100.0", "100.0"] in outputs["evaluate-export"]
    assert answers(spacy.load(tmp_path / "training/tiny/model-best")) == EXPECTED
    assert answers(pipeline(model={"path": str(tmp_path / "training/tiny/exported")})) == EXPECTED
    (wheel,) = (tmp_path / "packages").rglob("*.whl")
    zipfile.ZipFile(wheel).extractall(tmp_path / "installed")
    (packaged,) = (tmp_path / "installed").rglob("config.cfg")
    assert answers(spacy.load(packaged.parent)) == EXPECTED


@pytest.fixture(scope="module", params=["marker", "shared"])
def trained(request, tiny_bert, tmp_path_factory):
    folder = tmp_path_factory.mktemp(request.param)
    settings = {"training.max_epochs": 60, "training.optimizer.learn_rate": 0.004}
    settings |= {MODEL + "lr_scale": 1.5, "training.batcher.size": 3}
    if request.param == "marker":
        settings |= {MODEL + "name": tiny_bert, "components.negation_scope.cues": "predict"}
        settings |= {"vars.cueless": 1, "vars.convention": "bioscope", MODEL + "dropout": 0.0}
        settings["corpora.train.sources.main.kinds"] = ["negation", "hedge"]
    else:
        settings["components.transformer.model.name"] = tiny_bert
    return train(config(f"{request.param}.cfg", folder, **settings), folder, log=lambda _: None)


def test_overfits_exports_and_loads_back_into_torch(trained, negscope, tmp_path):
    assert answers(spacy.load(trained)) == EXPECTED
    negscope("export", trained, tmp_path / "model", "--gate", trained.parent / "data.jsonl")
    assert answers(prediction.load(tmp_path / "model")) == EXPECTED
    model = {"@architectures": "spacy_negscope.Marker.v1"}
    if "shared" in str(trained):
        encoder = {"@architectures": "spacy_negscope.Encoder.v1"}
        model = {"@architectures": "spacy_negscope.Listener.v1", "tok2vec": encoder}
    nlp = pipeline(model=model)
    examples = [make_example(nlp, item) for item in TRAINING]
    nlp.get_pipe("negation_scope").initialize(lambda: examples, exported=str(tmp_path / "model"))
    assert answers(nlp) == EXPECTED
    before = nlp.to_bytes()
    assert nlp.update(examples)["negation_scope"] > 0
    assert nlp.to_bytes() != before


def test_torch_models_take_odd_docs_alone_and_in_a_batch(trained):
    nlp = spacy.load(trained)
    texts = ["", " \n", "🙂 [SEP] \u200b", "water " * 300 + "does not leak", TRAINING[0].text]
    alone = [[s.cue_chars + s.part_chars for s in nlp(text)._.scopes] for text in texts]
    assert [[s.cue_chars + s.part_chars for s in doc._.scopes] for doc in nlp.pipe(texts)] == alone
    copy = nlp if "transformer" in nlp.pipe_names else pickle.loads(pickle.dumps(nlp))
    assert answers(copy) == EXPECTED
    if "transformer" in nlp.pipe_names:
        with pytest.raises(NegscopeError, match="has not run"):
            nlp(texts[-1], disable=["transformer"])


def test_trains_beside_another_listener_even_without_cues(tiny_bert, tmp_path):
    settings = config("shared.cfg", tmp_path, **{"components.transformer.model.name": tiny_bert})
    nlp = spacy.util.load_model_from_config(settings, auto_fill=True)
    listener = settings["components"]["negation_scope"]["model"]["tok2vec"]
    tagger = {"@architectures": "spacy.Tagger.v2", "tok2vec": listener}
    nlp.add_pipe("tagger", config={"model": tagger}, before="negation_scope")
    examples = [make_example(nlp, TRAINING[-1])]
    for token in examples[0].reference:
        token.tag_ = "AB"[token.i % 2]
    optimizer = nlp.initialize(lambda: examples)
    before = nlp.get_pipe("transformer").to_bytes()
    losses = nlp.update(examples, sgd=False)
    nlp.get_pipe("transformer").finish_update(optimizer)
    assert min(losses.values()) > 0 and len(losses) == 3
    assert nlp.get_pipe("transformer").to_bytes() != before


def test_an_interrupted_run_resumes(tmp_path):
    def stop(line):
        if line.startswith("Epoch 3"):
            raise KeyboardInterrupt

    settings = config("tiny.cfg", tmp_path, **{"training.max_epochs": 4})
    with pytest.raises(KeyboardInterrupt):
        train(settings, tmp_path, log=stop)
    lines = []
    assert train(settings, tmp_path, log=lines.append).exists()
    assert [line.split()[:2] for line in lines] == [
        ["Resuming", "from"],
        ["Epoch", "3"],
        ["Epoch", "4"],
    ]


def test_changed_data_starts_training_over(tmp_path):
    settings, lines = config("tiny.cfg", tmp_path, **{"training.max_epochs": 1}), []
    train(settings, tmp_path, log=lines.append)
    saved(tmp_path / "data.jsonl", *TRAINING[:4])
    train(settings, tmp_path, log=lines.append)
    assert "starts over" in lines[1] and lines[2].startswith("Epoch 1")


def test_a_model_says_which_cues_it_never_learned(tmp_path):
    settings = config("tiny.cfg", tmp_path, **{"training.max_epochs": 1})
    with pytest.raises(NegscopeError, match="Set negation_convention to 'bioscope'"):
        prediction.load(train(settings, tmp_path), negation_convention="sherlock")("No rain.")
    settings["components"]["negation_scope"]["cues"] = "given"
    with pytest.raises(NegscopeError, match="only scopes"):
        prediction.load(train(settings, tmp_path), cues="predict")("No rain.")


def test_the_papers_recipe_stops_early(tiny_bert, tmp_path):
    overrides = {MODEL + "name": tiny_bert, "training.optimizer.learn_rate": 0.0}
    lines = []
    train(config("marker_paper.cfg", tmp_path, **overrides), tmp_path, log=lines.append)
    assert len(lines) == 13


def test_spacy_train_takes_the_config(tmp_path):
    data = saved(tmp_path / "data.spacy", *TRAINING)
    options = [
        "--paths.train",
        data,
        "--paths.dev",
        data,
        "--training.max_epochs",
        "2",
        "-o",
        tmp_path,
    ]
    args = [sys.executable, "-m", "spacy", "train", ROOT / "configs/tiny.cfg", *options]
    subprocess.run(args, check=True, capture_output=True)
    assert "doxastic" in spacy.load(tmp_path / "model-last").get_pipe("negation_scope").labels


def test_finetune_learns_a_new_cue_and_type_and_keeps_negation(negscope, tmp_path):
    things = ["paint the shed", "fix the gate", "buy a ladder", "oil the chain", "clear the drain"]
    hedges = frozenset(["hedge_cue", "hedge_scope"])
    data = [
        record(f"{who} long to {thing}.", ("dynamic", "long", f"to {thing}"), layers=hedges)
        for who in ("We", "They", "The boys")
        for thing in things
    ]
    path = saved(tmp_path / "own.jsonl", *data)
    options = ["-o", tmp_path / "model", "--epochs", 30, "--learn-rate", 1e-4]
    rows = [line.split() for line in negscope("finetune", path, *options).out.splitlines()]
    assert ["hedge_type", "0.0", "100.0", "3"] in rows
    doc = pipeline(model={"path": str(tmp_path / "model")})(
        "We long to mow the lawn. There is no fuel."
    )
    assert [scope.type for scope in doc._.scopes] == ["dynamic", "negation"]


def test_export_keeps_a_change_that_is_smaller_than_an_integer_step():
    files = bundle.read(bundle.BUNDLED)
    encoder = restore_encoder(files)
    layer = encoder.transformer.encoder.layer[0].output
    before = layer.dense.weight.detach().clone()
    nudge = before.abs().amax(dim=1, keepdim=True) / 63 / 5
    layer.dense.weight.data += nudge
    sample = map(torch.from_numpy, calibration.sample(encoder.splitter, None))
    quantize(encoder.transformer, sample, restored=encoder.spec["restored"])
    after = dequantize(layer.state_dict())["dense.weight"]
    assert float(((after - before) / nudge).mean()) == pytest.approx(1, abs=0.05)


def test_the_bundled_model_answers_alike_in_torch(nlp):
    encoder = {"@architectures": "spacy_negscope.Encoder.v1"}
    restored = pipeline(model={"@architectures": "spacy_negscope.Listener.v1", "tok2vec": encoder})
    examples = [make_example(restored, TRAINING[0])]
    restored.get_pipe("negation_scope").initialize(lambda: examples, exported="bundled")
    assert answers(restored) == answers(nlp)


def test_export_spares_a_folder_of_other_files(negscope, tmp_path):
    (tmp_path / "notes.txt").write_text("mine")
    assert "other files" in negscope("export", "anything", tmp_path, fails=True).err
    assert (tmp_path / "notes.txt").exists()
