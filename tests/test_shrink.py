import pytest
import spacy
import torch
from helpers import ROOT, TRAINING, essence, saved
from spacy.util import load_config
from spacy_negscope.training.encoder import Encoder
from spacy_negscope.training.prune import prune
from spacy_negscope.training.restore import restore_encoder

from scripts import shrink
from spacy_negscope import NegscopeError
from spacy_negscope.apps import prediction
from spacy_negscope.runtime import bundle
from spacy_negscope.runtime.windows import make_windows
from spacy_negscope.training.loop import train

SETTINGS = {"pooling": "mean", "train_embeddings": False, "line_marks": True}


def test_pruning_drops_the_idle_heads_and_neurons(tiny_bert):
    encoder = Encoder.pretrained(tiny_bert, **SETTINGS).eval()
    (layer,) = encoder.transformer.encoder.layer
    layer.attention.output.dense.weight.data[:, :16] = 0
    layer.output.dense.weight.data[:, ::2] = 0
    english = spacy.blank("en")
    sample = encoder.splitter([w for item in TRAINING for w in make_windows(english(item.text))])

    def error(**sizes):
        narrow = prune(encoder, sample, **sizes).eval()
        with torch.no_grad():
            return float((torch.cat(narrow(sample)) - torch.cat(encoder(sample))).square().mean())

    assert 10 * error(heads=1, neurons=32) < error(heads=1, neurons=2)
    with pytest.raises(NegscopeError, match="Cannot keep 3 heads"):
        error(heads=3, neurons=32)


def test_a_student_learns_from_unlabelled_text_exports_and_resumes(
    tiny_bert, negscope, tmp_path, capsys
):
    data = str(saved(tmp_path / "data.jsonl", *TRAINING))
    settings = load_config(ROOT / "configs/tiny.cfg", {"paths.train": data, "paths.dev": data})
    encoder = {"@architectures": "spacy_negscope.Encoder.v1", "name": tiny_bert}
    settings["components"]["negation_scope"]["model"]["tok2vec"] = encoder
    settings["training"]["max_epochs"] = 60
    teacher = train(settings, tmp_path, log=lambda _: None)
    raw = [type(item)(item.text, layers=frozenset()) for item in TRAINING]
    settings = load_config(ROOT / "configs/student.cfg")
    settings["student"].update(heads=1, neurons=2, epochs=30, batch_size=2, plain=1.0)
    settings["student"].update(learn_rate=0.004, heads_learn_rate=0.004)
    settings["sources"] = {"raw": {"path": str(saved(tmp_path / "raw.jsonl", *raw))}}
    settings.to_disk(tmp_path / "student.cfg")
    for _ in range(2):
        shrink.main(teacher, tmp_path / "student", tmp_path / "student.cfg")
    assert capsys.readouterr().out.count("Epoch") == 30
    negscope("export", tmp_path / "student", tmp_path / "model")
    found = prediction.predict(prediction.load(tmp_path / "model"), TRAINING)
    assert list(map(essence, found)) == list(map(essence, TRAINING))
    (layer,) = restore_encoder(bundle.read(tmp_path / "model")).transformer.encoder.layer
    assert (layer.attention.self.key.out_features, layer.output.dense.in_features) == (16, 2)
