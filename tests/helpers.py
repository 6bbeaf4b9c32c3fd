import csv
import random
import re
import string
from pathlib import Path

import spacy
from spacy.util import load_config
from thinc.api import Config

from spacy_negscope import formats
from spacy_negscope.apps import prediction
from spacy_negscope.core.kinds import ASSERTION_KINDS, CUE, SCOPE, kind_and_type, layers_of
from spacy_negscope.core.records import Mark, Record

ROOT = Path(__file__).parent.parent
BUNDLED = ROOT / "spacy_negscope" / "model"
RELEASED = ROOT / "tests" / "data" / "released"


def pipeline(**settings):
    nlp = spacy.blank("en")
    nlp.add_pipe("negation_scope", config=settings)
    return nlp


def record(text, *marks, **fields):
    """Each mark is (type, cue, scope), whose parts are quoted from the text and joined by " & "."""

    def ranges(quoted):
        parts = filter(None, quoted.split(" & "))
        found = (
            (re.search(rf"\b{re.escape(p)}\b", text) or re.search(re.escape(p), text))
            for p in parts
        )
        return tuple(match.span() for match in found)

    built = [Mark(*kind_and_type(type), ranges(cue), ranges(scope)) for type, cue, scope in marks]
    fields.setdefault("layers", layers_of(ASSERTION_KINDS, CUE, SCOPE))
    return Record(text, sorted(built, key=lambda mark: mark.cue), **fields)


def saved(path, *records):
    formats.write(records, path)
    return path


def results(doc):
    return [
        (s.type, s.cue_chars, s.part_chars, [(r.start, r.end) for r in s.reach], s.score)
        for s in doc._.scopes
    ]


def essence(record):
    return record.text, [(mark.type, mark.cue, mark.scope) for mark in record.marks]


def mention(doc, words):
    start = doc.text.index(words)
    return doc.char_span(start, start + len(words), alignment_mode="expand")


def table(path, **options):
    with open(path, encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file, **options))


def config(name, folder, **overrides):
    """A shipped config that trains and scores on TRAINING."""
    data = str(saved(folder / "data.jsonl", *TRAINING))
    settings = load_config(ROOT / "configs" / name, {"paths.train": data, "paths.dev": data})
    for corpus in settings["corpora"].values():
        if "main" not in corpus["sources"]:
            corpus["sources"] = {"main": {"path": data}}
    return Config().from_str(
        settings.to_str(interpolate=False), interpolate=False, overrides=overrides
    )


def answers(nlp):
    return [essence(item) for item in prediction.predict(nlp, TRAINING)]


def random_text(seed, length=60):
    rng = random.Random(seed)
    words = ["no", "not", "may", "fever", "Unhappy", "doesn't", "[SEP]", "<s>", "🙂", "naïve", "?"]
    words += [
        "the",
        "Scan",
        ".",
        ",",
        "\n",
        "\n\n",
        "  ",
        "\t",
        "\x00",
        "\u200b",
        "癌",
        "r/o",
        "neither",
    ]
    return "".join(rng.choice(words) + rng.choice([" ", " ", ""]) for _ in range(length))


def tiny_encoder(folder, words):
    """A random BERT with a vocabulary of letters and these words."""
    import torch
    from transformers import BertConfig, BertModel, BertTokenizer

    pieces = [*string.ascii_lowercase, *".,¶", *(f"##{c}" for c in string.ascii_lowercase)]
    vocab = dict.fromkeys(["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *pieces, *sorted(words)])
    BertTokenizer(vocab={piece: i for i, piece in enumerate(vocab)}).save_pretrained(folder)
    torch.manual_seed(0)
    config = BertConfig(
        vocab_size=len(vocab),
        hidden_size=32,
        num_hidden_layers=1,
        num_attention_heads=2,
        intermediate_size=64,
        hidden_dropout_prob=0.0,
        initializer_range=0.1,
    )
    BertModel(config).save_pretrained(folder)
    return str(folder)


TRAINING = [
    record("The valve does not leak, but it rattles.", ("negation", "not", "leak")),
    record(
        "Rust may spread without warning.",
        ("epistemic", "may", "spread without warning"),
        ("negation", "without", "warning"),
    ),
    record("We found neither oil nor water.", ("negation", "neither & nor", "oil & water")),
    record("They think the pump is old.", ("doxastic", "think", "the pump is old")),
    record("The pump no longer hums.", ("negation", "no longer", "hums")),
    record("The crew, I hear, never came.", ("negation", "never", "The crew & came")),
    record("The lid is unsafe.", ("negation", "un", "The lid is & safe")),
    record("Nope, the tank is full.", ("negation", "Nope", "")),
    record("The tank holds water."),
]
EXPECTED = [essence(item) for item in TRAINING]
