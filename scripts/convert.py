"""Write every corpus as DocBins under corpus/, and the bundled model's training files."""

import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from pathlib import Path

import srsly
from tqdm import tqdm

from spacy_negscope import formats
from spacy_negscope.assertion import AFFIRMED, NEGATED
from spacy_negscope.cli import run
from spacy_negscope.formats.tokens import with_sentences
from spacy_negscope.records import HEDGE, NEGATION, Record, overlap, subtract, tidy

from . import corpora, labels
from .corpora import Splits, by_id, fingerprint
from .sources import ROOT

OUTPUT = Path("corpus")
_SENTENCE_END = re.compile(r"\n|(?<=[.!?])\s+(?=[A-Z])")


def _without_conll(records: Iterable[Record]) -> list[Record]:
    ids = {record.id for record in corpora.conll2010()}
    return [record for record in records if record.id not in ids]


def _hbc() -> Splits:
    splits = by_id(corpora.szeged("bio_hbc"))
    return {**splits, "train": _without_conll(splits["train"])}


SETS: dict[str, Callable[[], Splits]] = {
    "sherlock": corpora.sherlock,
    "bioscope": lambda: by_id(corpora.bioscope("abstracts")),
    "bioscope_full": corpora.full_paper_sentences,
    "conll2010": lambda: {"test": corpora.conll2010()},
    "sfu": corpora.sfu,
    "wiki": lambda: by_id(corpora.szeged("wiki")),
    "hbc": _hbc,
    "maccrobat": lambda: corpora.brat("maccrobat"),
    "leaf": lambda: corpora.brat("leaf"),
    "notes": lambda: by_id(labels.read("notes")),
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
        for sentence in record.split()
    ]
    for name in ("mts_dialog", "aci_bench", "acl_abstracts"):
        for key, text in corpora.raw_texts(name).items():
            if corpora.split_of(key) != "train":
                texts += _SENTENCE_END.split(text)
    for file in (*corpora.optional_negex(), ROOT / "tests" / "data" / "assertions.jsonl"):
        texts += [row["text"] for row in srsly.read_jsonl(file)]  # type: ignore[index,call-overload]
    return set(map(fingerprint, texts))


def with_polarities(notes: Iterable[Record], reports: Iterable[Record]) -> Iterator[Record]:
    """Give each finding that MACCROBAT labels, and no cue reaches, to the nearest fitting cue."""
    mentions = {report.id: report.mentions for report in reports}
    for note in notes:
        corpus, offset, stop = note.meta["source"]
        marks = list(note.marks)
        for start, end, label in mentions.get(note.id, ()) if corpus == "maccrobat" else ():
            chars = start - offset, end - offset
            own = [m for m in marks if m.kind == (NEGATION if label == NEGATED else HEDGE)]
            covered = any(overlap([chars], mark.reach + mark.cue) for mark in marks)
            if label != AFFIRMED and offset <= start and end <= stop and own and not covered:
                mark = min(own, key=lambda mark: abs(mark.cue[0][0] - chars[0]))
                reach = tidy(note.text, subtract([*mark.reach, chars], mark.cue))
                marks[marks.index(mark)] = replace(mark, reach=reach)
        yield replace(note, marks=marks)


def raw_text() -> Iterator[Record]:
    """Unlabelled text, for a teacher to label. The texts on which speed is measured stay unseen."""
    timed = {text for texts in corpora.timed_texts().values() for text in texts}
    for name in ("mts_dialog", "aci_bench", "acl_abstracts", "maccrobat"):
        for key, text in corpora.raw_texts(name).items():
            if corpora.split_of(key) == "train" and text not in timed and text.strip():
                yield with_sentences(Record(text, id=key, layers=frozenset()))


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
        "raw": list(raw_text()),
    }
    banned = held_out(sets)
    kept = {}
    for name, records in chosen.items():
        sentences = [sentence for record in records for sentence in record.split()]
        kept[name] = [s for s in sentences if fingerprint(s.text) not in banned]
        print(f"{name}: {len(kept[name])} to train on, {len(sentences) - len(kept[name])} held out")
    return kept


def main() -> None:
    sets = {name: write_set(name) for name in tqdm(SETS, desc="Converting", leave=False)}
    for name, records in training_sets(sets).items():
        formats.write(records, OUTPUT / "bundled" / f"{name}.jsonl")
    for name in ("notes_second", "acl_first", "acl_second"):
        for split, records in by_id(labels.read(name)).items():
            if records:
                formats.write(records, OUTPUT / "labels" / f"{name}_{split}.jsonl")


if __name__ == "__main__":
    run(main)
