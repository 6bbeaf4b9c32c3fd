"""BRAT standoff: our own scheme, MACCROBAT's polarities and Leaf's negation events."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

from ..assertion import AFFIRMED, HEDGED, NEGATED
from ..errors import NegscopeError
from ..files import atomic, read_lines, read_text
from ..records import (
    CUE,
    HEDGE,
    KINDS,
    NEGATION,
    REACH,
    SCOPE,
    Mark,
    Ranges,
    Record,
    layers_of,
    layers_used,
    tidy,
    type_named,
)

VERSION = "1"
_STAMP = "# spacy-negscope format "
_POLARITIES = {"NEG": NEGATED, "UNCERTAIN": HEDGED, "POS": AFFIRMED}
_FINDINGS = ("Sign_symptom", "Disease_disorder")
_CUE_PREFIX = "Cue_"
_IDS = "ids.tsv"


@dataclass
class Standoff:
    """An .ann file. An event's id also stands for its trigger."""

    text: str
    entities: dict[str, tuple[str, Ranges]] = field(default_factory=dict)
    events: dict[str, list[str]] = field(default_factory=dict)  # trigger, then arguments
    attributes: dict[tuple[str, str], str] = field(default_factory=dict)
    relations: list[tuple[str, str, str]] = field(default_factory=list)

    def entity(self, id: str) -> tuple[str, Ranges]:
        return self.entities[self.events[id][0] if id in self.events else id]


def files_of(path: Path, suffix: str) -> list[Path]:
    """Those in a folder, or beside one file, that have the suffix in either letter case."""
    spellings = (suffix, suffix.upper())
    if path.is_dir():
        return [file for file in path.rglob("*") if file.suffix in spellings]
    return [file for file in map(path.with_suffix, spellings) if file.exists()][:1]


def _parse(path: Path, text: str) -> Standoff:
    found = Standoff(text)
    references = []
    for number, line in read_lines(path):
        if not line.strip() or line[0] in "#*N":
            continue
        try:
            id, body, *quoted = line.split("\t")
            type, *values = body.split()
            if id[0] == "T":
                pairs = (pair.split() for pair in " ".join(values).split(";"))
                found.entities[id] = type, tuple((int(start), int(end)) for start, end in pairs)
                spelled = "".join(found.text[a:b] for a, b in found.entities[id][1])
                if "".join(spelled.split()) != "".join("".join(quoted).split()):
                    raise NegscopeError(
                        f"{path}, line {number}: these offsets hold {spelled!r}, not {quoted}. "
                        "Restore the text file, line ends included, as it was when annotated."
                    )
                continue
            if id[0] == "E":
                ids = found.events[id] = [value.split(":")[1] for value in (type, *values)]
            elif id[0] == "R":
                ids = [value.split(":")[1] for value in values]
                found.relations.append((type, ids[0], ids[1]))
            else:
                ids = values[:1]
                found.attributes[values[0], type] = values[1] if values[1:] else ""
            references += [(number, target) for target in ids]
        except NegscopeError:
            raise
        except (ValueError, IndexError):
            raise NegscopeError(
                f"{path}, line {number}: this is no BRAT annotation. "
                "A line has an id, a tab, and a type with its offsets or arguments."
            ) from None
    for number, target in references:
        if target not in found.entities and target not in found.events:
            raise NegscopeError(
                f"{path}, line {number}: {target} is not defined. Add or unlink it."
            )
    return found


def read(path: Path) -> Iterator[Record]:
    """One .ann file, or all in a folder."""
    folder = path if path.is_dir() else path.parent
    listed = {}
    if (folder / _IDS).exists():
        stamp, *lines = (line for _, line in read_lines(folder / _IDS))
        if stamp != _STAMP + VERSION:
            raise NegscopeError(f"{folder} was written by a later release. Upgrade spacy-negscope.")
        listed = {name: rest for name, *rest in (line.split("\t", 2) for line in lines if line)}
    texts, annotations = (
        {f.with_suffix(""): f for f in files_of(path, s)} for s in (".txt", ".ann")
    )
    for stem in sorted({*texts, *annotations}) if path.is_dir() else [path.with_suffix("")]:
        file = annotations.get(stem, path)
        if stem not in texts:
            raise NegscopeError(f"{file} has no text. Put {stem.name}.txt beside it.")
        text = read_text(texts[stem], newline="")
        if stem not in annotations:
            yield Record(text, id=listed.get(stem.name, [stem.name])[-1], layers=frozenset())
            continue
        found = _parse(file, text)
        layers, id = listed.get(file.stem, (" ".join(layers_of(KINDS, CUE, SCOPE)), file.stem))
        record = Record(found.text, id=id, layers=frozenset())
        types = {type for type, _ in found.entities.values()}
        if listed or not types or any(type.startswith(_CUE_PREFIX) for type in types):
            record.marks = _own_marks(found, file)
            record.layers = frozenset(layers.split()) | layers_used(record.marks)
        else:
            record.sentences = [m.span() for m in re.finditer(r"\S(?:.*\S)?", found.text)]
            record.marks = list(_leaf_marks(found))
            record.layers = record.partial = layers_of(KINDS if record.marks else (), CUE, REACH)
            record.mentions = list(_maccrobat_mentions(found, record))
        yield record


def _own_marks(found: Standoff, path: Path) -> list[Mark]:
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
            marks.append(Mark(type_named(type.removeprefix(_CUE_PREFIX)), cue_parts, scope, reach))
        elif id not in used:
            raise NegscopeError(f"{path}: the {type} {id} belongs to no cue. Link or delete it.")
    return sorted(marks, key=lambda mark: mark.cue)


def _leaf_marks(found: Standoff) -> Iterator[Mark]:
    """Leaf often links one conjunct alone, so the others come through its Or relations."""
    alternatives = defaultdict(set)
    for type, first, second in found.relations:
        if type == "Or":
            alternatives[first].add(second)
            alternatives[second].add(first)
    for id, (_, *targets) in found.events.items():
        type, cue = found.entity(id)
        if type == "Negation" or found.attributes.get((id, "Assertion-Type-Value")) == "possible":
            for target in targets:
                targets += sorted(alternatives[target] - set(targets))
            reach = tidy(found.text, [chars for t in targets for chars in found.entity(t)[1]])
            yield Mark(NEGATION if type == "Negation" else HEDGE, cue, reach=reach)


def _maccrobat_mentions(found: Standoff, record: Record) -> Iterator[tuple[int, int, str]]:
    """The findings in lines that carry a polarity. Elsewhere, no label does not mean affirmed."""
    lines = {
        record.text.count("\n", 0, found.entity(id)[1][0][0])
        for id, name in found.attributes
        if name == "POLARITY"
    }
    for id in found.events if lines else ():
        type, ranges = found.entity(id)
        label = _POLARITIES.get(found.attributes.get((id, "POLARITY"), "POS"))
        if label and type in _FINDINGS and record.text.count("\n", 0, ranges[0][0]) in lines:
            yield ranges[0][0], ranges[-1][1], label


def write(records: Iterable[Record], path: Path) -> Counter[str]:
    """A folder, with one numbered text for each record."""
    if path.exists() and any(path.iterdir() if path.is_dir() else [path]):
        raise NegscopeError(f"{path} is not empty, and may hold corrections. Name a new folder.")
    types, ids = {NEGATION, "epistemic"}, [_STAMP + VERSION + "\n"]
    with atomic(path) as folder:
        folder.mkdir()
        for number, record in enumerate(records, 1):
            name = f"{number:06}_{re.sub(r'[^A-Za-z0-9_-]+', '_', record.id)[:60]}".rstrip("_")
            cells = name, " ".join(sorted(record.layers)), " ".join(record.id.splitlines())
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
        (folder / _IDS).write_text("".join(ids), "utf-8")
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
            # A BRAT fragment cannot hold a line break.
            fragments = [
                m for a, b in ranges for m in re.compile(r"[^\r\n]+").finditer(record.text, a, b)
            ]
            if fragments:
                offsets = ";".join(f"{m.start()} {m.end()}" for m in fragments)
                yield f"T{id}\t{type} {offsets}\t{' '.join(m.group() for m in fragments)}\n"
                if id != cue:
                    yield f"R{id}\tGoverns Arg1:T{cue} Arg2:T{id}\n"
