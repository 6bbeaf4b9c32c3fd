"""Write every corpus as DocBins under corpus/, and the bundled model's training files."""

import math
import random
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import srsly
from tqdm import tqdm

from spacy_negscope import formats
from spacy_negscope.cli import run
from spacy_negscope.core.assertion import AFFIRMED, NEGATED
from spacy_negscope.core.kinds import (
    HEDGE,
    NEGATION,
)
from spacy_negscope.core.ranges import overlap, subtract, tidy
from spacy_negscope.core.records import Record
from spacy_negscope.evaluation import agreement
from spacy_negscope.formats.tokens import with_sentences
from spacy_negscope.training.sentences import training_sentences

from . import corpora, kim, labels, mist, sources
from .corpora import Splits, by_id, fingerprint
from .sources import ROOT

OUTPUT = Path("corpus")
_SENTENCE_END = re.compile(r"\n|(?<=[.!?])\s+(?=[A-Z])")
# Whole documents keep their sentences of fewer words, such as "Plan:" or "No edema.", in any case.
_STOCK_PHRASE = 5
_RAW_CLINICAL = dict.fromkeys(("mts_dialog", "aci_bench", "maccrobat", "primock57"), math.inf)
_RAW_PROSE = {
    "acl_abstracts": math.inf,
    **dict.fromkeys(("medquad", "mist", "masc", "movie_reviews"), 9e4),
}
_LONGEST_RAW = 6000  # characters of one text


def _without_conll(records: Iterable[Record]) -> list[Record]:
    ids = {record.id for record in corpora.conll2010()}
    return [record for record in records if record.id not in ids]


def _hbc() -> Splits:
    splits = by_id(corpora.szeged("bio_hbc"))
    return {**splits, "train": _without_conll(splits["train"])}


def _sherlock_written() -> Splits:
    """Less the stock phrases that Sherlock's dev and test parts have too."""
    splits = corpora.sherlock()
    banned = {fingerprint(s.text) for r in splits["dev"] + splits["test"] for s in r.split()}
    return {"train": [r for r in labels.written_sherlock() if fingerprint(r.text) not in banned]}


def _acl() -> Splits:
    """The cues on which both labellings agree."""
    rows = zip(labels.read("acl_first"), labels.read("acl_second"), strict=True)
    merged = (agreement.merge(row, "intersection", Counter()) for row in rows)
    return by_id(replace(record, conventions={HEDGE: "kim"}) for record in merged)


SETS: dict[str, Callable[[], Splits]] = {
    "sherlock": corpora.sherlock,
    "sherlock_written": _sherlock_written,
    "bioscope": lambda: by_id(corpora.bioscope("abstracts")),
    "bioscope_full": corpora.full_paper_sentences,
    "conll2010": lambda: {"test": corpora.conll2010()},
    "sfu": corpora.sfu,
    "wiki": lambda: by_id(corpora.szeged("wiki")),
    "hbc": _hbc,
    "maccrobat": lambda: corpora.brat("maccrobat"),
    "leaf": lambda: corpora.brat("leaf"),
    "notes": lambda: by_id(labels.read("notes")),
    "whole_notes": lambda: by_id(labels.read("mentions")),
    "genres": lambda: {split: labels.written_mentions(split) for split in ("dev", "test")},
    "acl": _acl,
    "mist": lambda: {"test": list(mist.sentences("test"))},
}


def write_set(name: str) -> Splits:
    splits = SETS[name]()
    for split, records in splits.items():
        formats.write(records, OUTPUT / name / f"{split}.spacy")
    return splits


def held_out(sets: dict[str, Splits]) -> set[str]:
    """The fingerprint of every dev and test sentence. All of the full papers may be trained on."""
    texts = [
        sentence.text
        for name, splits in sets.items()
        for split, records in splits.items()
        if split != "train" and name != "bioscope_full"
        for record in records
        for sentence in with_sentences(record).split()
    ]
    for name in ("mts_dialog", "aci_bench", "acl_abstracts", "primock57"):
        for key, text in corpora.raw_texts(name).items():
            if corpora.split_of(key) != "train":
                texts += _SENTENCE_END.split(text)
    for name in filter(sources.is_present, ("negex", "open_i")):
        texts += [
            part for text in _texts(sources.files(name)) for part in _SENTENCE_END.split(text)
        ]
    return set(map(fingerprint, texts))


def _texts(files: Iterable[Path]) -> list[str]:
    rows: Any = (row for file in files for row in srsly.read_jsonl(file))
    return [row["text"] for row in rows]


def with_polarities(notes: Iterable[Record], reports: Iterable[Record]) -> Iterator[Record]:
    """Give each finding that MACCROBAT labels, and no cue reaches, to the nearest fitting cue."""
    mentions = {report.id: report.mentions for report in reports}
    for note in notes:
        corpus, offset, stop = note.meta["source"]
        marks = list(note.marks)
        for start, end, label, *_ in mentions.get(note.id, ()) if corpus == "maccrobat" else ():
            chars = start - offset, end - offset
            own = [m for m in marks if m.kind == (NEGATION if label == NEGATED else HEDGE)]
            covered = any(overlap([chars], mark.reach + mark.cue) for mark in marks)
            if label != AFFIRMED and offset <= start and end <= stop and own and not covered:
                mark = min(own, key=lambda mark: abs(mark.cue[0][0] - chars[0]))
                reach = tidy(note.text, subtract([*mark.reach, chars], mark.cue))
                marks[marks.index(mark)] = replace(mark, reach=reach)
        yield replace(note, marks=marks)


def raw_text(words: Mapping[str, float]) -> Iterator[Record]:
    """About so many words from the train part of each corpus, for a teacher to label."""
    for name, left in words.items():
        texts = list(corpora.raw_part(name, "train").items())
        random.Random(0).shuffle(texts)
        for key, text in texts:
            if left > 0 and text.strip():
                record = with_sentences(Record(text[:_LONGEST_RAW], id=key, layers=frozenset()))
                left -= len(record.text.split())
                yield record


def training_sets(sets: dict[str, Splits]) -> dict[str, list[Record]]:
    """Sentences, less all that are held out in any corpus."""
    papers = [r for part in ("bio_bmc", "bio_fly") for r in corpora.szeged(part)]
    papers = _without_conll(by_id(papers)["train"])
    chosen = {
        "bioscope": sets["bioscope"]["train"] + corpora.bioscope("full_papers"),
        "szeged_bio": sets["hbc"]["train"] + papers,
        "szeged_wiki": sets["wiki"]["train"],
        "sherlock": sets["sherlock"]["train"],
        "leaf": [record for record in sets["leaf"]["train"] if record.marks],
        "notes": list(with_polarities(sets["notes"]["train"], sets["maccrobat"]["train"])),
        **{name: labels.read(name) for name in ("wiki", "written", "distilled")},
        "raw": list(raw_text(_RAW_CLINICAL)),
        "prose": list(raw_text(_RAW_PROSE)),
        "documents": labels.written() + labels.read("documents") + labels.read("mined"),
        "kim": labels.written(kim=True) + labels.read("kim") + sets["acl"]["train"],
    }
    chosen["kim"] = [with_sentences(kim.without_cover_type(r)) for r in chosen["kim"]]
    cut = {name: [s for r in own for s in training_sentences(r)] for name, own in chosen.items()}
    cut["mist"] = kim.plain_modals(mist.sentences("train"), cut["kim"])
    cut["kim_shared"] = kim.shared(cut["bioscope"] + cut["documents"] + cut["notes"])
    cases = set(map(fingerprint, _texts((ROOT / "tests" / "data" / "cases").glob("*.jsonl"))))
    banned, kept = held_out(sets), {}
    for name, sentences in cut.items():
        shortest = _STOCK_PHRASE if name in ("documents", "raw") else 0
        kept[name] = [
            sentence
            for sentence in sentences
            if (key := fingerprint(sentence.text)) not in cases
            and (key not in banned or len(sentence.text.split()) < shortest)
        ]
        print(f"{name}: {len(kept[name])} to train on, {len(sentences) - len(kept[name])} held out")
    return kept


def main() -> None:
    sets = {name: write_set(name) for name in tqdm(SETS, desc="Converting", leave=False)}
    for name, records in training_sets(sets).items():
        for suffix in (".spacy", ".jsonl"):
            formats.write(records, OUTPUT / "bundled" / f"{name}{suffix}")
    calibration = sets["genres"]["dev"] + sets["whole_notes"]["dev"] + sets["notes"]["dev"]
    formats.write(calibration, OUTPUT / "calibration.spacy")
    for name in ("notes_second", "acl_first", "acl_second"):
        for split, records in by_id(labels.read(name)).items():
            if records:
                formats.write(records, OUTPUT / "labels" / f"{name}_{split}.jsonl")
    first = {(record.id, record.text): record for record in labels.read("documents")}
    second = labels.read("documents_second")
    formats.write(
        [first[r.id, r.text] for r in second], OUTPUT / "labels" / "documents_first.jsonl"
    )
    formats.write(second, OUTPUT / "labels" / "documents_second.jsonl")


if __name__ == "__main__":
    run(main)
