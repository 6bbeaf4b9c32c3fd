"""BioScope XML, which CoNLL-2010 shares, and Szeged's variant with typed cues and no scopes."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import repeat
from pathlib import Path
from xml.etree.ElementTree import Element
from xml.sax.saxutils import escape, quoteattr

from ..core.errors import NegscopeError
from ..core.files import Options, atomic, read_xml
from ..core.kinds import (
    ASSERTION_KINDS,
    CUE,
    HEDGE,
    NEGATION,
    REACH,
    SCOPE,
    layers_of,
)
from ..core.ranges import Range, subtract, tidy
from ..core.records import Mark, Record, join, layers_used
from .tokens import with_sentences

VERSION = "1"
_SZEGED_TYPES = {
    "speculation_modal_probable_": "epistemic",
    "speculation_hypo_doxastic_": "doxastic",
    "speculation_hypo_investigation_": "investigation",
    "speculation_hypo_condition_": "condition",
}
_NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")


def read(path: Path, options: Options) -> Iterator[Record]:
    root = read_xml(path)
    if root.tag != "Annotation":
        raise NegscopeError(f"{path}: the root is <{root.tag}>. BioScope XML has <Annotation>.")
    if root.get("negscope", VERSION) != VERSION:
        raise NegscopeError(f"{path} was written by a later release. Upgrade spacy-negscope.")
    szeged = root.find(".//Sentence") is not None
    # CoNLL-2010 marks no negation, and only its creator tells it from BioScope.
    hedges_only = szeged or root.get("creator") == "BioscopeWriterCasConsumer"
    kinds = [HEDGE] if hedges_only else ASSERTION_KINDS
    annotated = layers_of(kinds, CUE) if szeged else layers_of(kinds, CUE, SCOPE)
    for document in root.iter("Document"):
        elements = list(document.iter("Sentence" if szeged else "sentence"))
        sentences = [_sentence(path, element) for element in elements]
        gaps = [element.get("gap", " ") for element in elements]
        record = join(sentences, gaps) if sentences else Record("")
        record.id = (document.findtext("DocID") or "").strip()
        record.layers = frozenset(document.get("layers", " ".join(annotated)).split())
        record.layers |= layers_used(record.marks)
        record.partial = frozenset(document.get("partial", "").split())
        default = "szeged" if szeged else "bioscope"
        record.conventions = {kind: document.get(kind, default) for kind in record.kinds}
        record.meta = {"sentence_ids": [element.get("id", "") for element in elements]}
        if orphans := sum(sentence.meta["scopes_without_cue"] for sentence in sentences):
            record.meta["unread"] = {"scopes without a cue": orphans}
        yield record


def _flatten(sentence: Element) -> tuple[str, list[tuple[Element, Range]]]:
    """The plain text, and each tag's range in it, in order of opening."""
    ranges: dict[Element, Range] = {}
    offset = 0
    stack = [(sentence, False)]
    while stack:
        element, closing = stack.pop()
        if closing:
            ranges[element] = ranges[element][0], offset
            offset += len(element.tail or "")
        else:
            ranges[element] = offset, offset
            offset += len(element.text or "")
            stack += [(element, True), *zip(reversed(element), repeat(False))]
    return "".join(sentence.itertext()), list(ranges.items())


def _sentence(path: Path, sentence: Element) -> Record:
    text, tags = _flatten(sentence)
    where = f"{path}, sentence {sentence.get('id', text[:30])}"
    cues, scopes, types = defaultdict(list), defaultdict(list), {}
    outside = set()
    for number, (tag, chars) in enumerate(tags):
        if tag.tag == "xcope":
            scopes[tag.get("id")].append(chars)
        elif tag.tag in ("cue", "ccue"):
            ref = tag.get("ref") or f"#{number}"
            cues[ref].append(chars)
            types[ref] = _type(tag, where)
            if tag.get("in_scope") == "no":
                outside.add(ref)
    marks = []
    for ref, ranges in cues.items():
        if ref not in scopes and ref not in outside and not ref.startswith("#"):
            raise NegscopeError(f"{where}: a cue refers to {ref}. Add an <xcope> with that id.")
        if not (cue := tidy(text, ranges)):
            raise NegscopeError(f"{where}: a cue holds no text. Remove it.")
        scope = subtract(scopes.get(ref, ()), cue if ref in outside else ())
        marks.append(Mark(*types[ref], cue, tidy(text, scope)))
    return Record(text, marks, meta={"scopes_without_cue": len(scopes.keys() - cues.keys())})


def _type(tag: Element, where: str) -> tuple[str, str]:
    name = tag.get("type", "").replace(" ", "").lower()
    known = {NEGATION: NEGATION, "speculation": tag.get("subtype", HEDGE), **_SZEGED_TYPES}
    if name not in known:
        raise NegscopeError(f"{where}: unknown cue type {name!r}. Use negation or speculation.")
    return NEGATION if name == NEGATION else HEDGE, known[name]


def write(records: Iterable[Record], path: Path) -> Counter[str]:
    lost: Counter[str] = Counter()
    with atomic(path) as scratch, scratch.open("w", encoding="utf-8", newline="") as file:
        file.write('<?xml version="1.0" encoding="utf-8"?>\n')
        file.write(f'<Annotation negscope="{VERSION}"><DocumentSet>\n')
        for number, record in enumerate(records, 1):
            record = replace(record, marks=[replace(mark, reach=()) for mark in record.marks])
            lost["control characters"] += len(_NOT_XML.findall(record.text + record.id))
            file.write(f'<Document type="Text" {_attributes(record)}>')
            file.write(f'<DocID type="ID">{_escape(record.id)}</DocID>\n')
            file.write('<DocumentPart type="Text">\n')
            ranges = _sentence_ranges(record)
            lost["ends of sentences that a scope crosses"] += max(
                len(record.sentences) - len(ranges), 0
            )
            for index, sentence in enumerate(record.split(ranges)):
                name = f"{number}.{index + 1}"
                following = ranges[index + 1][0] if index + 1 < len(ranges) else None
                gap = _NOT_XML.sub(" ", record.text[ranges[index][1] : following])
                spacing = "" if gap == " " or following is None else f" gap={quoteattr(gap)}"
                inner = _inline(sentence, name, lost)
                file.write(f'<sentence id="S{name}"{spacing}>{inner}</sentence>\n')
            file.write("</DocumentPart></Document>\n")
        file.write("</DocumentSet></Annotation>\n")
    return lost


def _attributes(record: Record) -> str:
    layers = sorted(record.layers - set(REACH.values()))
    values = {"layers": " ".join(layers), **record.conventions}
    if record.partial:
        values["partial"] = " ".join(sorted(record.partial))
    return " ".join(f"{name}={quoteattr(value)}" for name, value in values.items())


def _escape(text: str) -> str:
    return escape(_NOT_XML.sub(" ", text), {"\r": "&#13;"})


def _sentence_ranges(record: Record) -> list[Range]:
    """Whole sentences, stretched to both ends of the text."""
    ranges = with_sentences(record).whole_sentences()
    ranges[0] = 0, ranges[0][1]
    ranges[-1] = ranges[-1][0], len(record.text)
    return ranges


def _inline(sentence: Record, name: str, lost: Counter[str]) -> str:
    """Tags must nest and a scope is one stretch, so gaps are filled and crossing scopes widened."""
    tags: list[tuple[int, int, str, str]] = []
    for number, mark in enumerate(sentence.marks, 1):
        ref = f"X{name}.{number}"
        whole = tidy(sentence.text, mark.cue + mark.scope)
        lost["gaps in scopes (filled)"] += len(whole) > 1 and bool(mark.scope)
        attributes = f'type="{NEGATION if mark.kind == NEGATION else "speculation"}"'
        if mark.type not in ASSERTION_KINDS:
            attributes += f" subtype={quoteattr(mark.type)}"
        if SCOPE[mark.kind] in sentence.layers:  # CoNLL-2010's scorer needs one for each cue
            attributes += f' ref="{ref}"'
            tags.append((*_extent(mark), "xcope", f'id="{ref}"'))
        elif len(mark.cue) > 1:
            attributes += f' ref="{ref}"'
        if subtract(mark.cue, mark.scope):
            attributes += ' in_scope="no"'
        tags += [(start, end, "cue", attributes) for start, end in mark.cue]
    events = []
    for number, (start, end, tag, attributes) in enumerate(_nest(tags, lost)):
        events += [(start, 1, number, f"<{tag} {attributes}>"), (end, 0, -number, f"</{tag}>")]
    pieces, offset = [], 0
    for position, _, _, markup in sorted(events):
        pieces += [_escape(sentence.text[offset:position]), markup]
        offset = position
    return "".join(pieces) + _escape(sentence.text[offset:])


def _extent(mark: Mark) -> Range:
    return mark.extent if mark.scope else mark.cue[0]


def nested_extents(marks: Sequence[Mark]) -> list[Range]:
    """For each mark of a sentence, the one stretch that this format makes of its cue and scope."""
    tags = [(*_extent(mark), "xcope", str(number)) for number, mark in enumerate(marks)]
    return [tag[:2] for tag in sorted(_nest(tags, Counter()), key=lambda tag: int(tag[3]))]


def _nest(
    tags: list[tuple[int, int, str, str]], lost: Counter[str]
) -> list[tuple[int, int, str, str]]:
    nested = sorted(tags, key=lambda tag: (tag[0], -tag[1], tag[2] == "cue"))
    open_tags: list[int] = []
    widened = set()
    for number, (start, end, _, _) in enumerate(nested):
        open_tags = [outer for outer in open_tags if nested[outer][1] > start]
        for outer in open_tags:
            if nested[outer][1] < end:
                nested[outer] = nested[outer][0], end, *nested[outer][2:]
                widened.add(outer)
        open_tags.append(number)
    lost["crossing scopes (widened until they nest)"] += len(widened)
    return nested
