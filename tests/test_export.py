import pytest
import spacy
import torch
from helpers import BUNDLED, TRAINING, answers, pipeline

from spacy_negscope import NegscopeError
from spacy_negscope.export.sample import sample_ids
from spacy_negscope.networks.encoder import Encoder
from spacy_negscope.networks.prune import prune
from spacy_negscope.networks.quantize import dequantize, quantize
from spacy_negscope.networks.restore import restore_encoder
from spacy_negscope.runtime import bundle
from spacy_negscope.runtime.windows import make_windows
from spacy_negscope.training.corpus import make_example

SETTINGS = {"pooling": "mean", "train_embeddings": False, "line_marks": True}


def test_pruning_drops_the_idle_heads_and_neurons(tiny_bert):
    encoder = Encoder.pretrained(tiny_bert, **SETTINGS).eval()
    (layer,) = encoder.transformer.encoder.layer
    layer.attention.output.dense.weight.data[:, :16] = 0
    layer.output.dense.weight.data[:, ::2] = 0
    english = spacy.blank("en")
    sample = encoder.splitter(make_windows([english(item.text) for item in TRAINING]))

    def error(**sizes):
        narrow = prune(encoder, sample, **sizes).eval()
        with torch.no_grad():
            return float((narrow.transform(sample) - encoder.transform(sample)).square().mean())

    assert 10 * error(heads=1, neurons=32) < error(heads=1, neurons=2)
    with pytest.raises(NegscopeError, match="Cannot keep 3 heads"):
        error(heads=3, neurons=32)


def test_export_keeps_a_change_that_is_smaller_than_an_integer_step():
    encoder = restore_encoder(bundle.read(BUNDLED))
    layer = encoder.transformer.encoder.layer[0].output
    before = layer.dense.weight.detach().clone()
    nudge = before.abs().amax(dim=1, keepdim=True) / 63 / 5
    layer.dense.weight.data += nudge
    sample = map(torch.from_numpy, sample_ids(encoder.splitter, None))
    quantize(encoder.transformer, sample, restored=encoder.spec["restored"])
    after = dequantize(layer.state_dict())["dense.weight"]
    assert float(((after - before) / nudge).mean()) == pytest.approx(1, abs=0.05)


def test_the_bundled_model_answers_alike_in_torch():
    encoder = {"@architectures": "spacy_negscope.Encoder.v1"}
    restored = pipeline(model={"@architectures": "spacy_negscope.Listener.v1", "tok2vec": encoder})
    examples = [make_example(restored, TRAINING[0])]
    restored.get_pipe("negation_scope").initialize(lambda: examples, exported="bundled")
    assert answers(restored) == answers(pipeline(model={"mode": "full"}))


def test_export_spares_a_folder_of_other_files(negscope, tmp_path):
    (tmp_path / "notes.txt").write_text("mine")
    assert "other files" in negscope("export", "anything", tmp_path, fails=True).err
    assert (tmp_path / "notes.txt").exists()
