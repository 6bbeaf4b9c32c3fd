import pickle
import subprocess
import sys
from dataclasses import replace

import pytest
import spacy
import thinc.api
from helpers import EXPECTED, ROOT, TRAINING, answers, config, pipeline, saved, tiny_encoder
from spacy.cli.train import train as spacy_train
from spacy.tokens import DocBin
from spacy.util import load_config

from spacy_negscope import NegscopeError, formats
from spacy_negscope.apps import prediction
from spacy_negscope.core.records import Mark, Record
from spacy_negscope.training import optimizer
from spacy_negscope.training.corpus import make_example
from spacy_negscope.training.loop import train

MODEL = "components.negation_scope.model."
QUICK = {"training.max_epochs": 60, "training.optimizer.learn_rate": 0.004}
QUICK |= {MODEL + "lr_scale": 1.5, "training.batcher.size": 3, "training.eval_frequency": 60}


def steps(printed):
    """Those at which the logger printed scores."""
    rows = map(str.split, printed.splitlines())
    return [int(row[1]) for row in rows if row[1:] and row[0].isdigit()]


@pytest.fixture(scope="module", params=["marker", "shared"])
def trained(request, tiny_bert, tmp_path_factory):
    folder, settings = tmp_path_factory.mktemp(request.param), dict(QUICK)
    if request.param == "marker":
        settings |= {MODEL + "name": tiny_bert, "components.negation_scope.cues": "predict"}
        settings |= {"vars.cueless": 1, "vars.convention": "bioscope", MODEL + "dropout": 0.0}
        settings["corpora.train.sources.main.kinds"] = ["negation", "hedge"]
    else:
        settings["components.transformer.model.name"] = tiny_bert
    train(config(f"{request.param}.cfg", folder, **settings), folder)
    return folder / "model-last"


def test_the_first_evaluation_does_not_encode_once_for_each_token(tiny_bert, monkeypatch):
    nlp = pipeline(model={"@architectures": "spacy_negscope.Marker.v1", "name": tiny_bert})
    examples = [make_example(nlp, item) for item in TRAINING]
    nlp.update(examples, sgd=nlp.initialize(lambda: examples))
    asked, model = [], type(nlp.get_pipe("negation_scope").model)
    ask = model.for_queries
    monkeypatch.setattr(model, "for_queries", lambda *a: asked.append(len(a[1].queries)) or ask(*a))
    nlp("The water in the old tank is warm today.")
    assert sum(asked) < 3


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


def test_the_export_scores_as_the_trained_weights_do(trained, negscope, tmp_path):
    negscope("export", trained, tmp_path / "model")
    texts = [item.text.replace("The", "A").replace("water", "rust") for item in TRAINING]
    ours, theirs = (
        [scope.score for doc in nlp.pipe(texts) for scope in doc._.scopes]
        for nlp in (prediction.load(tmp_path / "model"), spacy.load(trained))
    )
    assert len(ours) > 5 and ours == pytest.approx(theirs, abs=0.1)


def test_export_trains_a_small_model_on_raw_text(trained, negscope, tmp_path):
    text = saved(tmp_path / "text.jsonl", *TRAINING * 4)
    negscope("export", trained, tmp_path / "model", "--text", text, "--epochs", 120)
    assert (tmp_path / "model" / "small_encoder.onnx").exists()
    for mode in ("balanced", "fast"):
        assert answers(prediction.load(tmp_path / "model", mode=mode)) == EXPECTED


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


def test_trains_beside_ner_from_the_manuals_config(tiny_bert, negscope, tmp_path):
    negscope("init", tmp_path / "config.cfg", "--encoder", tiny_bert)
    page = (ROOT / "docs" / "your-pipeline.md").read_text("utf-8")
    added = thinc.api.Config().from_str(
        page.split("```ini\n")[1].split("```")[0], interpolate=False
    )
    load_config(tmp_path / "config.cfg").merge(added).to_disk(
        tmp_path / "config.cfg", interpolate=False
    )
    docs = list(map(formats.docbin.to_doc, TRAINING))
    for doc in docs:
        doc.ents = [
            spacy.tokens.Span(doc, t.i, t.i + 1, "PART") for t in doc if t.text in ("pump", "tank")
        ]
    DocBin(docs=docs).to_disk(data := tmp_path / "data.spacy")
    overrides = {**QUICK, "paths.train": str(data), "paths.dev": str(data)}
    spacy_train(tmp_path / "config.cfg", tmp_path, overrides=overrides)
    nlp = spacy.load(tmp_path / "model-last")
    assert answers(nlp) == EXPECTED
    assert [ent.text for ent in nlp(TRAINING[4].text).ents] == ["pump"]


def test_a_shared_transformer_learns_even_from_a_batch_without_cues(tiny_bert, tmp_path):
    settings = config("shared.cfg", tmp_path, **{"components.transformer.model.name": tiny_bert})
    nlp = spacy.util.load_model_from_config(settings, auto_fill=True)
    examples = [make_example(nlp, TRAINING[-1])]
    sgd = nlp.initialize(lambda: examples)
    before = nlp.get_pipe("transformer").to_bytes()
    for _ in range(2):  # the transformer applies its gradient before the listener adds to it
        nlp.update(examples, sgd=sgd)
    assert nlp.get_pipe("transformer").to_bytes() != before


def test_a_shared_transformer_trains_in_bf16(tiny_bert, tmp_path, monkeypatch):
    monkeypatch.setattr("spacy_negscope.training.hooks.has_bf16", lambda device: True)
    settings = {**QUICK, "components.transformer.model.name": tiny_bert}
    train(config("shared.cfg", tmp_path, **settings), tmp_path)
    assert answers(spacy.load(tmp_path / "model-last")) == EXPECTED


def test_another_pooling_is_not_exported(tiny_bert, negscope, tmp_path):
    overrides = {"components.transformer.model.name": tiny_bert, "training.max_epochs": 1}
    overrides[MODEL + "tok2vec.pooling"] = {"@layers": "reduce_max.v1"}
    best = train(config("shared.cfg", tmp_path, **overrides), tmp_path)
    assert "reduce_max" in negscope("export", best, tmp_path / "model", fails=True).err


def test_it_learns_where_arrays_are_copied_to_torch(monkeypatch, tmp_path):
    """As on Apple's GPU."""
    monkeypatch.setattr(optimizer, "xp2torch", lambda array: thinc.api.xp2torch(array).clone())
    best = train(config("tiny.cfg", tmp_path, **{"training.max_epochs": 50}), tmp_path)
    assert answers(spacy.load(best)) == EXPECTED


def test_the_device_is_printed_and_a_missing_gpu_is_an_error(negscope, tmp_path):
    config("tiny.cfg", tmp_path, **{"training.max_epochs": 1}).to_disk(path := tmp_path / "a.cfg")
    assert "Device: CPU" in negscope("train", path, "-o", tmp_path, "--gpu-id", -1).out
    assert "GPU 99" in negscope("train", path, "-o", tmp_path, "--gpu-id", 99, fails=True).err


def test_the_loops_settings_are_honoured_and_a_run_resumes(tmp_path, monkeypatch, capsys):
    overrides = {"training.max_steps": 12, "training.eval_frequency": 4}
    settings, update, calls = config("tiny.cfg", tmp_path, **overrides), spacy.Language.update, []

    def interrupted(*args, **kwargs):
        calls.append(None)
        if len(calls) == 7:
            raise KeyboardInterrupt
        return update(*args, **kwargs)

    monkeypatch.setattr(spacy.Language, "update", interrupted)
    with pytest.raises(KeyboardInterrupt):
        train(settings, tmp_path)
    assert steps(capsys.readouterr().out) == [0, 4]
    assert train(settings, tmp_path).exists()
    printed = capsys.readouterr().out
    assert "after step 5" in printed and steps(printed) == [5, 9, 12]


def test_changed_data_starts_training_over(tmp_path, capsys):
    settings = config("tiny.cfg", tmp_path, **{"training.max_epochs": 1})
    train(settings, tmp_path)
    saved(tmp_path / "data.jsonl", *TRAINING[:4])
    train(settings, tmp_path)
    assert "starts over" in capsys.readouterr().out


def test_a_model_says_which_cues_it_never_learned(tmp_path):
    settings = config("tiny.cfg", tmp_path, **{"training.max_epochs": 1})
    with pytest.raises(NegscopeError, match="Set negation_convention to 'bioscope'"):
        prediction.load(train(settings, tmp_path), negation_convention="sherlock")("No rain.")
    settings["components"]["negation_scope"]["cues"] = "given"
    with pytest.raises(NegscopeError, match="only scopes"):
        prediction.load(train(settings, tmp_path), cues="predict")("No rain.")


def test_both_commands_train_the_same_weights(tmp_path):
    config("tiny.cfg", tmp_path, **{"training.max_steps": 10}).to_disk(path := tmp_path / "a.cfg")
    train(load_config(path), tmp_path / "ours")
    spacy_train(path, tmp_path / "theirs")
    ours, theirs = (spacy.load(tmp_path / name / "model-last") for name in ("ours", "theirs"))
    assert (
        ours.get_pipe("negation_scope").model.heads.to_bytes()
        == theirs.get_pipe("negation_scope").model.heads.to_bytes()
    )


def test_a_new_kind_is_one_row_and_its_data(tmp_path):
    code = """
import sys, spacy
from pathlib import Path
from spacy.util import load_config
from spacy_negscope import formats
from spacy_negscope.apps.prediction import predict
from spacy_negscope.core import kinds
from spacy_negscope.core.records import Mark, Record
from spacy_negscope.training.loop import train

kinds.declare(kinds.Kind("dreamt", kinds.CONTEXT, cue="context_cue", reach="dreamt"))
layers = kinds.layers_of(["negation", "hedge", "dreamt"])
marks = [Mark("dreamt", "dreamt", ((3, 9),), reach=((13, 17),))]
gold = [Record("We dreamt of snow.", marks, layers=layers), Record("We saw snow.", layers=layers)]
formats.write(gold, Path("gold.spacy"))
overrides = {"paths.train": "gold.spacy", "paths.dev": "gold.spacy", "training.max_epochs": 60}
train(load_config(sys.argv[1], {**overrides, "components.negation_scope.context": True}), Path("."))
nlp = spacy.load("model-last")
formats.write(predict(nlp, gold), Path("found.spacy"))
formats.write(formats.read(Path("found.spacy")), Path("found.jsonl"))
found = formats.read(Path("found.jsonl"))
doc = nlp(gold[0].text)
print([[(m.kind, r.words(m.reach)) for m in r.marks] for r in found], doc[3:4]._.context)
"""
    command = [sys.executable, "-c", code, ROOT / "configs" / "tiny.cfg"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert done.stdout.endswith("[[('dreamt', 'snow')], []] ('dreamt',)\n"), done.stderr


def test_a_kind_and_a_type_that_come_late_in_a_stream(tmp_path):
    """The first evaluation comes before any context, and initialisation before any hedge."""
    family = Record("Mother has gout.", [Mark("family", "family", ((0, 6),), reach=((11, 15),))])
    late = replace(family, layers=frozenset(["context_cue", "family"]))
    settings = {"components.negation_scope.context": True, "training.max_epochs": -1}
    settings |= {"training.max_steps": 12, "training.batcher.size": 120}
    own = config("tiny.cfg", tmp_path, **settings)
    saved(tmp_path / "data.jsonl", *[TRAINING[0]] * 110, late, TRAINING[3])
    with pytest.warns(UserWarning, match="'doxastic'.*labels"):
        train(own, tmp_path)
    assert "family" in spacy.load(tmp_path / "model-last")("Mother has gout.").spans


def test_an_encoder_tells_ticked_boxes_from_empty_ones(tmp_path):
    from spacy_negscope.networks.encoder import Encoder

    name = tiny_encoder(tmp_path, ["∅", "■", "fever"])
    tokenizer = Encoder.pretrained(name, line_marks=True, train_embeddings=False).splitter.tokenizer
    encoding = tokenizer.encode("☐fever ☑ fever", add_special_tokens=False)
    assert encoding.tokens == ["∅", "fever", "■", "fever"]
    assert encoding.offsets[:2] == [(0, 1), (1, 6)]
