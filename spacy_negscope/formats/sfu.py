"""The SFU Review corpus: one review a file, with tokens, cues and linked scopes in XML."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from itertools import repeat
from pathlib import Path
from xml.etree.ElementTree import Element

from ..core.errors import NegscopeError
from ..core.files import Options, read_xml
from ..core.kinds import (
    ASSERTION_KINDS,
    CUE,
    HEDGE,
    NEGATION,
    SCOPE,
    layers_of,
)
from ..core.ranges import Range, Ranges, tidy
from ..core.records import Mark, Record, join
from .tokens import detokenize

# Windows punctuation stands in the corpus as C1 control characters.
_WINDOWS = {code: bytes([code]).decode("cp1252", "replace") for code in range(0x80, 0xA0)}
_TYPES = {NEGATION: NEGATION, "speculation": HEDGE}


def read(path: Path, options: Options) -> Iterator[Record]:
    root = read_xml(path)
    if root.tag != "DOCUMENT":
        raise NegscopeError(f"{path}: the root is <{root.tag}>. An SFU review has <DOCUMENT>.")
    unread: Counter[str] = Counter()
    sentences = [
        _sentence(element, f"{path}, sentence {number}", unread)
        for number, element in enumerate(root.iter("SENTENCE"), 1)
    ]
    record = join(sentences, repeat(" ")) if sentences else Record("")
    record.id = f"{path.resolve().parent.name}/{path.name}"
    record.layers = layers_of(ASSERTION_KINDS, CUE, SCOPE)
    record.meta = {"unread": dict(+unread)}
    yield record


def _sentence(sentence: Element, where: str, unread: Counter[str]) -> Record:
    words = [word for word in sentence.iter("W") if (word.text or "").strip()]
    text, tokens = detokenize([(word.text or "").translate(_WINDOWS).strip() for word in words])
    ranges = dict(zip(words, tokens, strict=True))

    def covered(element: Element) -> Ranges:
        return tidy(text, [ranges[word] for word in element.iter("W") if word in ranges])

    scopes: dict[str | None, list[Range]] = defaultdict(list)
    cue_ids = {cue.get("ID") for cue in sentence.iter("cue")}
    for scope in sentence.iter("xcope"):
        sources = [ref.get("SRC") for ref in scope.findall("ref")]
        unread["scopes without a cue"] += not cue_ids.intersection(sources)
        for source in sources:
            scopes[source] += covered(scope)
    marks = []
    for cue in sentence.iter("cue"):
        name = cue.get("type", "").lower()
        if name not in _TYPES:
            raise NegscopeError(f"{where}: unknown cue type {name!r}. Use negation or speculation.")
        if covered(cue):
            kind, own = _TYPES[name], tidy(text, scopes[cue.get("ID")])
            marks.append(Mark(kind, kind, covered(cue), own))
        else:
            unread["cues without words"] += 1
    return Record(text, marks)
