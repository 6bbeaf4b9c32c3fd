"""Folders of BRAT files, and our own scheme for them."""

import re
from codecs import BOM_UTF8
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from functools import cache
from pathlib import Path

from ..core.errors import NegscopeError
from ..core.files import Options, atomic, read_lines, read_text
from ..core.kinds import (
    ASSERTION_KINDS,
    CUE,
    NEGATION,
    SCOPE,
    layers_of,
)
from ..core.ranges import Ranges, tidy
from ..core.records import Mark, Record, layers_used
from . import brat_corpora, brat_names
from .stamps import mark_named, needs_version_2, other_conventions
from .standoff import Standoff, parse

_STAMP = "# spacy-negscope format "
_CUE_PREFIX = "Cue_"
_IDS = "ids.tsv"
# A fragment holds nothing that brat takes for the end of a line.
_FRAGMENT = re.compile("[^\r\n\v\f\x1c-\x1e\x85\u2028\u2029]+")


def files_of(path: Path, suffix: str) -> list[Path]:
    """Those in a folder, or beside one file, that have the suffix in either letter case."""
    spellings = (suffix, suffix.upper())
    if path.is_dir():
        return [file for file in path.rglob("*") if file.suffix in spellings]
    return [file for file in map(path.with_suffix, spellings) if file.exists()][:1]


def owns(file: Path) -> bool:
    """Whether a file in a BRAT folder is part of that format."""
    return file.suffix.lower() in (".txt", ".ann", ".conf") or file.name == _IDS


def _listed(folder: Path) -> tuple[int | None, dict[str, list[str]]]:
    """The version, and for each file name its layers and conventions, and its id."""
    if not (folder / _IDS).exists():
        return None, {}
    stamp, *lines = (line for _, line in read_lines(folder / _IDS))
    version = stamp.removeprefix(_STAMP).strip()
    if version not in ("1", "2"):
        raise NegscopeError(f"{folder} was written by a later release. Upgrade spacy-negscope.")
    return int(version), {n: rest for n, *rest in (line.split("\t", 2) for line in lines if line)}


def _standoff(file: Path, source: Path, encoding: str) -> Standoff:
    """Brat counts a byte order mark in its offsets, unless an editor added it later."""
    text = read_text(source, newline="", encoding=encoding)
    try:
        return parse(file, text, encoding)
    except NegscopeError:
        if not source.read_bytes().startswith(BOM_UTF8):
            raise
        return parse(file, "\ufeff" + text, encoding)


def read(path: Path, options: Options) -> Iterator[Record]:
    """One .ann file, or all in a folder."""
    texts, annotations = (
        {f.with_suffix(""): f for f in files_of(path, s)} for s in (".txt", ".ann")
    )
    listing = cache(_listed)
    for stem in sorted({*texts, *annotations}) if path.is_dir() else [path.with_suffix("")]:
        file = annotations.get(stem, path)
        version, listed = listing(stem.parent)
        cell, id = listed.get(
            stem.name, (" ".join(layers_of(ASSERTION_KINDS, CUE, SCOPE)), stem.name)
        )
        if stem not in texts:
            raise NegscopeError(f"{file} has no text. Put {stem.name}.txt beside it.")
        if stem not in annotations:
            text = read_text(texts[stem], newline="", encoding=options.encoding)
            yield Record(text, id=id, layers=frozenset())
            continue
        found = _standoff(file, texts[stem], options.encoding)
        if options.names or brat_names.is_nubes(found):
            yield brat_names.to_record(found, id, options.names or brat_names.NUBES, file)
            continue
        types = {type for type, _ in found.entities.values()}
        if not (listed or not types or any(type.startswith(_CUE_PREFIX) for type in types)):
            yield brat_corpora.to_record(found, id)
            continue
        marks = _own_marks(found, file, version)
        layers = frozenset(item for item in cell.split() if "=" not in item) | layers_used(marks)
        conventions = dict(item.split("=") for item in cell.split() if "=" in item)
        yield Record(found.text, marks, id, layers, conventions=conventions)


def _own_marks(found: Standoff, path: Path, version: int | None) -> list[Mark]:
    linked: dict[tuple[str, str], Ranges] = defaultdict(tuple)
    for _, first, second in found.relations:
        cue, part = (
            (first, second) if found.entity(first)[0].startswith(_CUE_PREFIX) else (second, first)
        )
        linked[cue, found.entity(part)[0]] += found.entity(part)[1]
    used = {id for _, *ids in found.relations for id in ids}
    marks = []
    for id, (type, ranges) in found.entities.items():
        if type.startswith(_CUE_PREFIX):
            parts = (
                tidy(found.text, r) for r in (ranges, linked[id, "Scope"], linked[id, "Reach"])
            )
            cue_parts, scope, reach = parts
            if not cue_parts:
                raise NegscopeError(f"{path}: the cue {id} holds no text. Delete it.")
            marks.append(
                mark_named(type.removeprefix(_CUE_PREFIX), version, cue_parts, scope, reach)
            )
        elif id not in used:
            raise NegscopeError(f"{path}: the {type} {id} belongs to no cue. Link or delete it.")
    return sorted(marks, key=lambda mark: mark.cue)


def check_target(path: Path) -> None:
    if path.exists() and any(path.iterdir() if path.is_dir() else [path]):
        raise NegscopeError(f"{path} is not empty, and may hold corrections. Name a new folder.")


def write(records: Iterable[Record], path: Path) -> Counter[str]:
    """A folder, with one numbered text for each record. It is version 1 unless it needs 2."""
    types, ids, version = {NEGATION, "epistemic"}, [], 1
    with atomic(path) as folder:
        folder.mkdir()
        for number, record in enumerate(records, 1):
            name = f"{number:06}_{re.sub(r'[^A-Za-z0-9_-]+', '_', record.id)[:60]}".rstrip("_")
            conventions = list(map("=".join, other_conventions(record).items()))
            version = 2 if conventions or needs_version_2(record) else version
            types |= {kind for kind in record.kinds if kind not in ASSERTION_KINDS}
            cells = (
                name,
                " ".join(sorted(record.layers) + conventions),
                " ".join(record.id.splitlines()),
            )
            ids.append("\t".join(cells) + "\n")
            types |= {_name(mark) for mark in record.marks}
            (folder / f"{name}.txt").write_text(record.text, "utf-8", newline="")
            (folder / f"{name}.ann").write_text("".join(_lines(record)), "utf-8", newline="")
        cues = [_CUE_PREFIX + type for type in sorted(types)]
        conf = [
            "[entities]",
            *cues,
            "Scope",
            "Reach",
        ]
        conf += ["[relations]", f"Governs\tArg1:{'|'.join(cues)}, Arg2:Scope|Reach"]
        conf += ["<OVERLAP>\tArg1:<ENTITY>, Arg2:<ENTITY>, <OVL-TYPE>:<ANY>"]
        (folder / "annotation.conf").write_text(
            "\n".join([*conf, "[events]", "[attributes]", ""]), "utf-8"
        )
        (folder / _IDS).write_text("".join([f"{_STAMP}{version}\n", *ids]), "utf-8")
    return Counter()


def _name(mark: Mark) -> str:
    return "_".join(mark.type.split())


def _lines(record: Record) -> Iterator[str]:
    for number, mark in enumerate(record.marks):
        cue = 3 * number + 1
        entities = (
            (_CUE_PREFIX + _name(mark), mark.cue),
            ("Scope", mark.scope),
            ("Reach", mark.reach),
        )
        for id, (type, ranges) in enumerate(entities, cue):
            fragments = [m for a, b in ranges for m in _FRAGMENT.finditer(record.text, a, b)]
            if fragments:
                offsets = ";".join(f"{m.start()} {m.end()}" for m in fragments)
                yield f"T{id}\t{type} {offsets}\t{' '.join(m.group() for m in fragments)}\n"
                if id != cue:
                    yield f"R{id}\tGoverns Arg1:T{cue} Arg2:T{id}\n"
