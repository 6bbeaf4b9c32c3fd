"""These need the public corpora, in the folder that NEGSCOPE_CORPORA names."""

import io
import tarfile
from statistics import fmean

import pytest
from helpers import BUNDLED, TRAINING, pipeline

from scripts import convert, sources, spanish
from spacy_negscope import NegscopeError, formats
from spacy_negscope.apps import prediction
from spacy_negscope.core.files import Options
from spacy_negscope.evaluation.scorer import score_pairs
from spacy_negscope.formats.brat_names import NUBES
from spacy_negscope.training.corpus import make_example


def counts(records):
    records = list(records)
    kinds = [mark.kind for record in records for mark in record.marks]
    return sum(len(r.sentences) for r in records), kinds.count("negation"), kinds.count("hedge")


@pytest.fixture(scope="module")
def sets(corpora):
    return {name: make() for name, make in convert.SETS.items()}


def test_counts(corpora, sets):
    splits = {
        name: [counts(part) for part in sets[name].values()]
        for name in ("sherlock", "bioscope", "sfu")
    }
    assert splits["sherlock"] == [(3644, 984, 0), (787, 173, 0), (1089, 264, 0)]
    assert [part[1:] for part in splits["bioscope"]] == [(1217, 1816), (276, 461), (226, 382)]
    assert [part[1:] for part in splits["sfu"]] == [(2530, 3956), (445, 651), (553, 756)]
    assert [sum(part[0] for part in splits[name]) for name in ("bioscope", "sfu")] == [11871, 17263]
    assert counts(corpora.bioscope("full_papers")) == (2670, 376, 668)
    assert counts(corpora.conll2010()) == (5003, 0, 1033)
    szeged = [counts(corpora.szeged(part))[::2] for part in ("bmc", "fly", "hbc", "wiki")]
    modals = [mention.label for record in sets["mist"]["test"] for mention in record.mentions]
    assert (len(modals), modals.count("dynamic")) == (927, 193)
    assert szeged == [(2773, 685), (3470, 981), (13232, 3895), (20748, 3265)]


def test_counts_of_nubes(corpora):
    whole = spanish.nubes(Options(names=NUBES))
    assert [counts(part)[0] for part in whole.values()] == [21139, 4063, 4480]
    records = [record for part in whole.values() for record in part]
    assert counts(records)[1:] == (9431, 2575)
    assert sum(counts(part)[1] for part in spanish.nubes().values()) == 9431 - 972


def test_szeged_types_nearly_all_hedges(corpora):
    records = corpora.bioscope("abstracts") + corpora.conll2010()
    types = [mark.type for record in records for mark in record.of_kind("hedge")]
    assert types.count("hedge") < 0.04 * len(types)


def test_no_held_out_sentence_reaches_training(sets):
    def squeezed(text):
        return "".join(text.split()).lower()

    held_out = {
        squeezed(sentence.text)
        for name, splits in sets.items()
        for split in ("dev", "test")
        for record in (splits.get(split, ()) if name != "bioscope_full" else ())
        for sentence in record.split()
    }
    # Whole notes keep their stock phrases, such as "Plan:".
    training = [
        sentence
        for name, part in convert.training_sets(sets).items()
        for sentence in part
        if name not in ("documents", "raw") or len(sentence.text.split()) > 4
    ]
    assert len(training) > 40_000
    assert not held_out & {squeezed(sentence.text) for sentence in training}


def test_sherlock_columns_survive_a_docbin(sets, tmp_path):
    formats.write(sets["sherlock"]["dev"], tmp_path / "dev.spacy")
    formats.write(formats.read(tmp_path / "dev.spacy"), tmp_path / "dev.txt")
    (original,) = (file for file in sources.files("sherlock") if "-dev-" in file.name)

    def columns(path):  # each negation's cue and scope, in any order; events are not kept
        rows = [line.split("\t") for line in path.read_text().split("\n") if line]
        return [(row[:7], sorted(zip(row[7::3], row[8::3], strict=False))) for row in rows]

    assert columns(tmp_path / "dev.txt") == columns(original)


def test_the_bundled_model_keeps_its_scores_and_size(sets):
    """On dev. A few cues move one measure by half a point, so the comparison takes the mean."""
    sherlock = score_pairs(prediction.against_gold(None, sets["sherlock"]["dev"]))
    assert sherlock["neg_cue"]["f"] > 0.92 and sherlock["neg_scope"]["f"] > 0.85
    gold = sets["bioscope"]["dev"]
    compact = score_pairs(prediction.against_gold(None, gold, mode="full"))
    encoder = {"@architectures": "spacy_negscope.Encoder.v1"}
    nlp = pipeline(model={"@architectures": "spacy_negscope.Listener.v1", "tok2vec": encoder})
    examples = [make_example(nlp, TRAINING[0])]
    nlp.get_pipe("negation_scope").initialize(lambda: examples, exported="bundled")
    in_torch = score_pairs(zip(gold, prediction.predict(nlp, gold), strict=True))
    names = ("neg_cue", "neg_scope", "hedge_cue", "hedge_scope")
    ours, theirs = ([scores[name]["f"] for name in names] for scores in (compact, in_torch))
    assert min(ours) > 0.85
    assert fmean(ours) == pytest.approx(fmean(theirs), abs=0.005), (ours, theirs)
    assert sum(file.stat().st_size for file in BUNDLED.iterdir()) < 30e6


def test_a_changed_corpus_is_refused(tmp_path, monkeypatch):
    (tmp_path / "conll2010").mkdir()
    (tmp_path / "conll2010" / "task2_eval_rev.xml").write_text("<Annotation/>")
    monkeypatch.setenv("NEGSCOPE_CORPORA", str(tmp_path))
    with pytest.raises(NegscopeError, match="checksum"):
        sources.files.__wrapped__("conll2010")


def test_a_missing_corpus_is_fetched_and_checked(tmp_path, monkeypatch):
    with tarfile.open(tmp_path / "served.tar.gz", "w:gz") as tar:
        member = tarfile.TarInfo("repository/data/conll10/data/task2_eval_rev.xml")
        member.size = 4
        tar.addfile(member, io.BytesIO(b"<a/>"))
    url = (tmp_path / "served.tar.gz").as_uri()
    asset = f"{{dest: assets/downloads/conll2010.tar.gz, url: '{url}'}}"
    (tmp_path / "project.yml").write_text(f"assets: [{asset}]")
    monkeypatch.delenv("NEGSCOPE_CORPORA", raising=False)
    monkeypatch.setattr(sources, "ROOT", tmp_path)
    with pytest.raises(NegscopeError, match="checksum.*fetch it again"):
        sources.files.__wrapped__("conll2010")
    assert (tmp_path / "assets/corpora/conll2010/task2_eval_rev.xml").read_text() == "<a/>"
