import json
import random
import subprocess
import sys

import numpy
import pytest
import spacy
from helpers import BUNDLED, pipeline, random_text, results
from tokenizers import Tokenizer, models, pre_tokenizers, processors

from spacy_negscope import NegscopeError
from spacy_negscope.runtime import bundle, pieces
from spacy_negscope.runtime.windows import make_windows

FILES = bundle.read(BUNDLED)


def bytes_tokenizer():
    """Like RoBERTa's, it keeps spaces as pieces."""
    vocab = {
        piece: i for i, piece in enumerate(["<s>", "</s>", *pre_tokenizers.ByteLevel.alphabet()])
    }
    tokenizer = Tokenizer(models.BPE(vocab, []))
    tokenizer.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    tokenizer.post_processor = processors.RobertaProcessing(("</s>", 1), ("<s>", 0), True, False)
    return tokenizer.to_str()


@pytest.mark.parametrize("seed", range(6))
def test_windows_split_together_as_the_tokenizer_splits_each(seed, monkeypatch):
    monkeypatch.setattr(pieces, "_MOST_KEPT", 10)
    source = FILES["tokenizer.json"].decode() if seed % 2 else bytes_tokenizer()
    splitter, english = pieces.Splitter(source, line_marks=False), spacy.blank("en")
    windows = make_windows([english(random_text(20 * seed + i, 30)) for i in range(20)])
    split = splitter(windows)
    for number in range(len(windows)):
        grid = windows.grid(number)
        encoding = splitter.tokenizer.encode(windows.text[grid.starts[0] : grid.ends[-1]])
        assert split.ids[slice(*split.bounds[number : number + 2])].tolist() == encoding.ids
        offsets = numpy.array(encoding.offsets) + grid.starts[0]
        for row, (start, end) in enumerate(
            zip(grid.starts, grid.ends, strict=True), split.rows[number]
        ):
            own = [i for i, (a, b) in enumerate(offsets[:-1]) if i and a < end and start < b]
            assert list(range(split.first[row], split.last[row])) == own
    assert len(splitter.encodings) <= 10


def everything(doc):
    spans = [doc[i : i + 1] for i in range(len(doc))]
    return results(doc), [(s._.assertion, s._.context, s._.assertion_score) for s in spans]


@pytest.mark.parametrize(("seed", "mode"), [*enumerate(["balanced", "balanced", "full", "fast"])])
def test_no_result_depends_on_its_batch_mates(seed, mode):
    rng = random.Random(seed)
    texts = [random_text(100 * seed + i, rng.randint(1, 25)) for i in range(80)]
    nlp = pipeline(
        negation_convention=("bioscope", "sherlock")[seed % 2],
        context=True,
        model={"threads": 2, "mode": mode},
    )
    alone = [everything(nlp(text)) for text in texts]
    assert sum(len(scopes) for scopes, _ in alone) > 20
    assert [everything(doc) for doc in nlp.pipe(texts)] == alone


@pytest.mark.parametrize(
    ("word", "affix"),
    [("unbookable", "un"), ("cashless", "less"), ("unvaccinated", "un"), ("meatless", "less")],
)
def test_the_gate_lets_affixes_through(word, affix):
    text = f"The whole village was {word} that summer."
    gated, plain = (
        pipeline(negation_convention="sherlock", model={"gate": gate, "mode": "full"})(text)
        for gate in (True, False)
    )
    assert [text[slice(*scope.cue_chars[0])] for scope in gated._.scopes] == [affix]
    assert results(gated) == results(plain)


@pytest.mark.parametrize(("version", "remedy"), [(1, "Export it again"), (4, "Upgrade")])
def test_another_model_format_is_refused(tmp_path, version, remedy):
    meta = {**json.loads(FILES["meta.json"]), "negscope_model": version}
    (tmp_path / "meta.json").write_text(json.dumps(meta))
    with pytest.raises(NegscopeError, match=remedy):
        pipeline(model={"path": str(tmp_path)})


def test_runs_in_a_thread_that_outlives_the_main_one():
    code = """
import spacy, threading
nlp = spacy.blank("en")
nlp.add_pipe("negation_scope", config={"model": {"threads": 2}})

def work():
    threading.main_thread().join()
    print(len(nlp("No fever. She may have a cough today.")._.scopes))

threading.Thread(target=work).start()
"""
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert done.stdout.strip() == "2", done.stderr
