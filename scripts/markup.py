"""Reads the inline marks of assets/written, which that folder's README describes."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import partial

from spacy_negscope.core.assertion import AFFIRMED
from spacy_negscope.core.kinds import (
    CONTEXT_KINDS,
    CUE,
    HEADING,
    HEDGE,
    KINDS,
    NEGATION,
    REACH,
    SCOPE,
    layers_of,
)
from spacy_negscope.core.ranges import Range, intersect, subtract, tidy
from spacy_negscope.core.records import Mark, Mention, Record

_TAG = re.compile(
    r"\{(?:([NEDIKYFHCP]\+?|[nefhcp][>^]?|#[NEFHCP]?|x|=[ne]?f?h?c?p?) )?|\}",
)
_REACH_OF = {**dict.fromkeys("EDIKY", "e"), **{letter: letter.lower() for letter in "NFHCP"}}
_KINDS = {"n": NEGATION, "e": HEDGE, **{kind[0]: kind for kind in CONTEXT_KINDS}}
_TYPES = {"E": "epistemic", "D": "doxastic", "I": "investigation", "K": "condition", "Y": "dynamic"}
_WHOLE_SECTION = ("#F", "#H")


@dataclass
class Cue:
    tag: str
    parts: list[Range]
    reach: list[Range] = field(default_factory=list)

    @property
    def letter(self) -> str:
        """That of its reach, or none for a heading that governs nothing."""
        return _REACH_OF.get(self.tag[-1], "")


@dataclass
class Marked:
    text: str
    cues: list[Cue]
    exempt: list[Range]
    mentions: list[tuple[int, int, str]]


def documents(source: str) -> Iterator[tuple[str, str]]:
    _, *rest = re.split(r"^=== *(.*)\n", source, flags=re.M)
    for name, body in zip(rest[::2], rest[1::2], strict=True):
        yield name.strip(), body.strip("\n")


def _stretches(source: str) -> tuple[str, list[tuple[int, int, str]]]:
    text, done = "", 0
    opened: list[tuple[int, str]] = []
    found = []
    for match in _TAG.finditer(source):
        text += source[done : match.start()]
        done = match.end()
        if match[1]:
            opened.append((len(text), match[1]))
        elif match[0] == "}" and opened and text[opened[-1][0] :].strip():
            start, tag = opened.pop()
            found.append((start, len(text), tag))
        else:
            near = source[max(0, match.start() - 30) : match.end() + 30]
            raise ValueError(f"An unknown tag, a stray brace or an empty mark in {near!r}")
    if opened:
        raise ValueError(f"The mark on {text[opened[0][0] :][:40]!r} is never closed")
    return text + source[done:], sorted(found, key=lambda item: (item[0], -item[1]))


def parse(source: str) -> Marked:
    text, stretches = _stretches(source)
    cues = [Cue(tag, [(a, b)]) for a, b, tag in stretches if re.fullmatch(r"#.?|[A-Z]", tag)]
    marked = Marked(text, cues, [], [])
    for start, end, tag in stretches:
        if tag == "x":
            marked.exempt.append((start, end))
        elif tag[0] == "=":
            marked.mentions.append((start, end, tag[1:]))
        elif tag[0].islower() or tag.endswith("+"):
            owner = _owner(text, cues, start, end, tag)
            (owner.parts if tag.endswith("+") else owner.reach).append((start, end))
    return marked


def _owner(text: str, cues: list[Cue], start: int, end: int, tag: str) -> Cue:
    letter = _REACH_OF.get(tag[0], tag[0])
    own = [cue for cue in cues if cue.tag.startswith("#") == tag.endswith("^")]
    if tag.endswith(">"):
        choices = [cue for cue in own if cue.letter == letter and cue.parts[0][0] >= end][:1]
    else:
        before = [cue for cue in own if cue.parts[0][1] <= start]
        choices = [cue for cue in before if cue.letter == letter or tag.endswith("^")][-1:]
    if not choices or choices[0].letter != letter:
        raise ValueError(f"{{{tag} {text[start:end][:40]}}} has no cue of its kind")
    return choices[0]


def _section_reach(marked: Marked, heading: Cue) -> list[Range]:
    start = heading.parts[-1][1]
    later = [
        cue.parts[0][0] for cue in marked.cues if cue.tag[0] == "#" and cue.parts[0][0] >= start
    ]
    section = [(start, min([len(marked.text), *later]))]
    if heading.tag in _WHOLE_SECTION:
        return list(subtract(section, marked.exempt))
    if _KINDS[heading.letter] not in CONTEXT_KINDS:
        return heading.reach
    alike = (chars for cue in marked.cues if cue.letter == heading.letter for chars in cue.reach)
    return list(intersect(alike, section))


def to_record(source: str, id: str = "") -> Record:
    """A text with cues, reaches and headings."""
    marked, marks = parse(source), []
    for cue in marked.cues:
        parts, is_heading = tidy(marked.text, cue.parts), cue.tag[0] == "#"
        marks += [Mark(HEADING, HEADING, parts)] * is_heading
        if kind := _KINDS.get(cue.letter):
            governed = _section_reach(marked, cue) if is_heading else cue.reach
            reach = tidy(marked.text, subtract(governed, parts), ".,:;")
            marks.append(Mark(kind, _TYPES.get(cue.tag[-1], kind), parts, reach=reach))
    marks.sort(key=lambda mark: mark.cue)
    conventions = dict.fromkeys([NEGATION, HEDGE], "bioscope")
    return Record(marked.text, marks, id, layers_of(KINDS, CUE, REACH), conventions=conventions)


def to_scope_record(kind: str, convention: str, source: str, id: str = "") -> Record:
    """A text with the cues of one kind alone, whose reaches are read as scopes."""
    record = to_record(source, id)
    marks = [Mark(m.kind, m.type, m.cue, scope=m.reach) for m in record.of_kind(kind)]
    layers = layers_of([kind], CUE, SCOPE)
    return Record(record.text, marks, id, layers, conventions={kind: convention})


to_kim_record = partial(to_scope_record, HEDGE, "kim")


def to_mention_record(source: str, id: str = "") -> Record:
    marked, mentions = parse(source), []
    for start, end, letters in marked.mentions:
        kinds = [_KINDS[letter] for letter in letters]
        contexts = tuple(kind for kind in kinds if kind in CONTEXT_KINDS)
        answers = [REACH[kind] for kind in kinds if kind not in contexts] or [AFFIRMED]
        mentions.append(Mention(start, end, answers[0], contexts))
    return Record(marked.text, id=id, layers=frozenset(), mentions=mentions)
