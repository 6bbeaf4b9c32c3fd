"""Write the Spanish corpora as DocBins under corpus/es, and the Spanish model's training files."""

import random
import re
from collections.abc import Iterable
from dataclasses import replace
from functools import cache

import spacy
from spacy.language import Language

from spacy_negscope import formats
from spacy_negscope.cli import run
from spacy_negscope.core.files import Options
from spacy_negscope.core.records import Record
from spacy_negscope.formats.brat_names import NUBES
from spacy_negscope.formats.tokens import sentences_of
from spacy_negscope.training.edits import edit, matches
from spacy_negscope.training.sentences import training_sentences

from . import convert, corpora, labels, markup, sources
from .corpora import Splits, by_id, fingerprint

OUTPUT, WRITTEN = convert.OUTPUT / "es", labels.WRITTEN / "es"
# "Afebril" and its like name a state that holds, and are no cues.
_WITHOUT_AFFIXES = Options(names={k: v for k, v in NUBES.items() if k != "NegMorMarker"})
_LOOSE_SPACE = r"(?<=[(\[¿¡]) | (?=[.,;:)\]?!%])"
_STOCK_PHRASE = 5  # words; shorter sentences are trained on even where a held-out text has them


@cache
def _spanish() -> Language:
    return spacy.blank("es")


def _with_sentences(record: Record) -> Record:
    return replace(record, sentences=sentences_of(_spanish().tokenizer(record.text)))


def nubes(options: Options = _WITHOUT_AFFIXES) -> Splits:
    files = [file for file in sources.files("nubes") if file.suffix == ".ann"]
    records = (record for file in files for record in formats.read(file, "brat", options))
    return by_id(
        replace(r, sentences=[line.span() for line in re.finditer(r"\S(?:.*\S)?", r.text)])
        for r in records
    )


def _as_typed(sentence: Record) -> Record:
    """NUBes has a space on both sides of each sign, as no user's text does."""
    return edit(sentence, matches(sentence, _LOOSE_SPACE, ""))


def _labelled(pattern: str) -> list[Record]:
    files = sorted((labels.FOLDER / "es").glob(f"{pattern}.jsonl"))
    return [record for file in files for record in labels.read(f"es/{file.stem}")]


def held_out_sets() -> dict[str, Splits]:
    splits = ("dev", "test")
    return {
        "reports": {split: _labelled(f"mentions_{split}") for split in splits},
        "notes": {split: labels.written_mentions(split, WRITTEN) for split in splits},
    }


def _sentences(records: Iterable[Record]) -> list[Record]:
    return [s for record in records for s in training_sentences(_with_sentences(record))]


def _raw(split: str) -> list[Record]:
    texts = corpora.raw_part("meddocan", split)
    return [Record(text, id=key, layers=frozenset()) for key, text in texts.items()]


def training_sets(sets: dict[str, Splits]) -> dict[str, list[Record]]:
    """Sentences, less those that are held out."""
    rng = random.Random(0)
    cut = [sentence for record in sets["nubes"]["train"] for sentence in record.split()]
    written = labels.parse_documents(WRITTEN.glob("*.txt"), markup.to_record)
    chosen = {
        "nubes": [_as_typed(sentence) if rng.random() < 0.6 else sentence for sentence in cut],
        "documents": _sentences(written + _labelled("reports_*") + _labelled("mined*")),
        "raw": _sentences(_raw("train")),
    }
    others = [r for split in ("dev", "test") for r in _raw(split) + sets["notes"][split]]
    held = [s for split in ("dev", "test") for r in sets["nubes"][split] for s in r.split()]
    banned = {fingerprint(sentence.text) for sentence in held + _sentences(others)}
    kept = {}
    for name, sentences in chosen.items():
        shortest = 0 if name == "nubes" else _STOCK_PHRASE
        kept[name] = [
            sentence
            for sentence in sentences
            if fingerprint(sentence.text) not in banned or len(sentence.text.split()) < shortest
        ]
        print(f"{name}: {len(kept[name])} to train on, {len(sentences) - len(kept[name])} held out")
    return kept


def main() -> None:
    sets = {"nubes": nubes(), **held_out_sets()}
    for name, splits in sets.items():
        for split, records in splits.items():
            formats.write(records, OUTPUT / name / f"{split}.spacy")
    for name, records in training_sets(sets).items():
        formats.write(records, OUTPUT / "bundled" / f"{name}.spacy")
    formats.write(sets["reports"]["dev"] + sets["notes"]["dev"], OUTPUT / "calibration.spacy")


if __name__ == "__main__":
    run(main)
