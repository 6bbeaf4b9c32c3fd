"""Each corpus as records, with its document splits."""

import csv
import json
import re
import zlib
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import cache
from pathlib import Path, PurePosixPath
from zipfile import ZipFile

from spacy_negscope import formats
from spacy_negscope.core.alignment import align
from spacy_negscope.core.files import read_text, read_xml
from spacy_negscope.core.kinds import (
    HEDGE,
)
from spacy_negscope.core.ranges import overlap
from spacy_negscope.core.records import Record

from . import mist
from .sources import files

SPLITS = ("train", "dev", "test")
Splits = dict[str, list[Record]]


def split_of(key: str) -> str:
    """MedQuAD's answers go with their file, whose stem ends their key."""
    number = zlib.crc32(re.sub(r"^\d_\w+/\d+/", "", key).encode()) % 100
    return "train" if number < 70 else "dev" if number < 85 else "test"


def by_id(records: Iterable[Record]) -> Splits:
    splits: Splits = {split: [] for split in SPLITS}
    for record in records:
        splits[split_of(record.id)].append(record)
    return splits


def fingerprint(text: str) -> str:
    """What two copies of a sentence share, whatever their spacing, case and punctuation."""
    return re.sub(r"[\W_]+", "", text.lower())


def _read(name: str, part: str = "", suffix: str = "") -> Iterator[Record]:
    for file in files(name):
        if part in file.name and file.name.endswith(suffix):
            yield from formats.read(file)


def sherlock() -> Splits:
    return {split: list(_read("sherlock", f"-{split}")) for split in SPLITS}


@cache
def szeged(part: str) -> list[Record]:
    return list(_read("szeged", part))


@cache
def _szeged_sentences() -> dict[str, list[Record]]:
    sentences = defaultdict(list)
    for sentence in (s for record in szeged("bio_") for s in record.split() if s.marks):
        sentences["".join(sentence.text.split())].append(sentence)
    return sentences


def with_types(record: Record) -> Record:
    """Give each hedge the type of the Szeged cue that overlaps it in the same sentence."""
    marks = []
    for (start, _), sentence in zip(record.sentences, record.split(), strict=True):
        twins = _szeged_sentences().get("".join(sentence.text.split()), ())
        typed = [mark for twin in twins for mark in align(twin, sentence.text).marks]
        for mark in sentence.marks:
            types = [t.type for t in typed if mark.type == HEDGE and overlap(t.cue, mark.cue)]
            marks.append(replace(mark, type=types[0] if types else mark.type).shift(start))
    return replace(record, marks=marks)


@cache
def bioscope(part: str) -> list[Record]:
    return [with_types(record) for record in _read("bioscope", part)]


def full_paper_sentences() -> Splits:
    """Nine papers are too few to split, so their sentences are split by id."""
    return by_id(
        replace(sentence, id=id)
        for record in bioscope("full_papers")
        for id, sentence in zip(record.meta["sentence_ids"], record.split(), strict=True)
    )


@cache
def conll2010() -> list[Record]:
    return [with_types(record) for record in _read("conll2010")]


def sfu() -> Splits:
    return by_id(_read("sfu"))


def brat(name: str) -> Splits:
    return by_id(_read(name, suffix=".ann"))


def rows(file: Path) -> Iterator[dict[str, str]]:
    with file.open(encoding="utf-8-sig", newline="") as lines:
        yield from csv.DictReader(lines)


@cache
def raw_texts(name: str) -> dict[str, str]:
    """The texts that assets/labels points into, by their key."""
    if name == "mts_dialog":
        return {f"{f.name}/{r['ID']}": r["section_text"] for f in files(name) for r in rows(f)}
    if name == "aci_bench":
        return {row["encounter_id"]: row["note"] for file in files(name) for row in rows(file)}
    if name in ("maccrobat", "meddocan"):
        return {f.stem: read_text(f, newline="") for f in files(name) if f.suffix == ".txt"}
    if name == "primock57":
        return {file.stem: json.loads(read_text(file))["note"] for file in files(name)}
    if name == "medquad":
        return {
            f"{file.parent.name}/{number}/{file.stem}": answer.text
            for file in files(name)
            for number, answer in enumerate(read_xml(file).iter("Answer"))
            if answer.text
        }
    if name == "movie_reviews":
        return _zipped("movie_reviews", "latin1")
    if name == "masc":
        tagged = _zipped("masc", "utf-8")
        return {key: re.sub(r"_[^\s_]*(?!\S)", "", text) for key, text in tagged.items()}
    if name == "mist":
        return mist.papers()
    if name == "wiki":
        return {record.id: record.text for record in szeged("wiki")}
    return {
        paper.findtext("url", "").strip(): "".join(abstract.itertext())
        for paper in read_xml(files(name)[0]).iter("paper")
        if (abstract := paper.find("abstract")) is not None
    }


def _zipped(name: str, encoding: str) -> dict[str, str]:
    with ZipFile(next(file for file in files("nltk") if name in file.name)) as archive:
        paths = (PurePosixPath(member) for member in sorted(archive.namelist()))
        return {
            path.stem: archive.read(str(path)).decode(encoding, "replace")
            for path in paths
            if path.suffix == ".txt" and len(path.parts) == 3
        }


def raw_part(name: str, split: str) -> dict[str, str]:
    """The texts of a raw corpus that lie in one split."""
    texts = raw_texts(name)
    if name == "mist":
        return {key: text for key, text in texts.items() if mist.split_of(key) == split}
    return {key: text for key, text in texts.items() if split_of(key) == split}
