"""Scope, and the only code that knows how a Doc stores one (docs/formats.md has the format)."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy
from spacy.attrs import IDX, LENGTH, SENT_START
from spacy.tokens import Doc, Span, SpanGroup

from .errors import NegscopeError, check_choice
from .records import CUE, KINDS, LAYERS, REACH, SCOPE, Grid, Mark, Range, Ranges, Record, layers_of

FORMAT = "ns1"
_RECORD_KEY = "spacy_negscope"
_FIELDS = (("cue", CUE), ("scope", SCOPE), ("reach", REACH))
_STALE = (
    "The Doc was retokenized after its scopes were stored, so their offsets are stale. "
    "Put negation_scope after the retokenizing step, or run it on the Doc again "
    '(with cues="given", after setting the cues again).'
)


@dataclass(frozen=True)
class Scope:
    """One cue and what it governs. Character ranges default to those of the spans."""

    kind: str
    type: str
    cue: tuple[Span, ...]
    parts: tuple[Span, ...] = ()
    cue_chars: Ranges = ()
    part_chars: Ranges = ()
    score: float | None = None
    reach: tuple[Span, ...] = ()

    def __post_init__(self) -> None:
        check_choice("A Scope's kind", self.kind, KINDS)
        if not self.type or Mark(self.type, ()).kind != self.kind:
            raise NegscopeError(
                f"A {self.kind} cannot have the type {self.type!r}. "
                "A negation has the type 'negation', and a hedge any other."
            )
        if not self.cue:
            raise NegscopeError("A Scope needs a cue. Pass a tuple of at least one Span.")
        for name in ("cue", "parts", "reach"):
            value = getattr(self, name)
            object.__setattr__(self, name, (value,) if isinstance(value, Span) else tuple(value))
        for name, spans in (("cue_chars", self.cue), ("part_chars", self.parts)):
            chars = tuple(getattr(self, name)) or _chars(spans)
            if len(chars) != len(spans) or not all(map(_fits, chars, spans)):
                raise NegscopeError(
                    f"The offsets in {name} do not fit the spans. After changing the spans, "
                    f"pass {name}=() to take theirs."
                )
            object.__setattr__(self, name, chars)


def set_scopes(
    doc: Doc, scopes: Iterable[Scope], *, kinds: Iterable[str] = KINDS, reach: bool = False
) -> None:
    """Replace the scopes of a Doc.

    kinds: The kinds that were annotated. Training treats the others as unknown, not as absent.
    reach: Whether each `Scope.reach` was annotated. It is implied when any of them is not empty.
    """
    kinds = (kinds,) if isinstance(kinds, str) else tuple(kinds)
    for kind in kinds:
        check_choice("A kind", kind, KINDS)
    marks = [Mark(s.type, s.cue_chars, s.part_chars, _chars(s.reach), s.score) for s in scopes]
    tables = (CUE, SCOPE, REACH) if reach or any(mark.reach for mark in marks) else (CUE, SCOPE)
    write_marks(doc, marks, layers_of(kinds, *tables))


def make_scope(doc: Doc, grid: Grid, mark: Mark) -> Scope:
    cue, parts, reach = (
        tuple(Span(doc, *grid.bounds(*chars), label=mark.type) for chars in ranges)
        for ranges in (mark.cue, mark.scope, mark.reach)
    )
    return Scope(mark.kind, mark.type, cue, parts, mark.cue, mark.scope, mark.score, reach)


def _fits(chars: Range, span: Span) -> bool:
    """Whether the range starts at the span's first token, and ends at its last."""
    if not len(span):
        return False
    first, last = span[0], span[-1]
    return (
        first.idx - 1 <= chars[0] < first.idx + len(first)
        and last.idx < chars[1] <= span.end_char + 1
    )


def _chars(spans: Iterable[Span]) -> Ranges:
    return tuple((span.start_char, span.end_char) for span in spans)


def token_grid(doc: Doc) -> Grid:
    columns = doc.to_array([IDX, LENGTH]).reshape(-1, 2)
    return Grid(columns[:, 0].tolist(), columns.sum(axis=1).tolist())


def write_marks(doc: Doc, marks: Iterable[Mark], layers: Iterable[str] = LAYERS) -> None:
    """Fill the span groups in `layers`, and remove the others."""
    marks = sorted((mark.map(sorted) for mark in marks), key=lambda mark: mark.cue)
    grid = token_grid(doc) if marks else Grid([], [])
    groups: dict[str, list[Span]] = {layer: [] for layer in layers}
    twins: Counter[tuple[str, int]] = Counter()
    for mark in marks:
        anchor = mark.cue[0][0]
        twin = twins[mark.kind, anchor]
        twins[mark.kind, anchor] += 1
        for name, table in _FIELDS:
            for start, end in getattr(mark, name):
                if table[mark.kind] not in groups:
                    raise NegscopeError(f"A {mark.kind} was given. Add it to the annotated kinds.")
                first, last = grid.bounds(start, end)
                if not (0 <= start < end and first < last and end <= grid.ends[-1]):
                    raise NegscopeError(
                        f"The {name} at characters {start} to {end} holds no token of the Doc. "
                        "Check that its offsets belong to this text."
                    )
                left, right = grid.starts[first], grid.ends[last - 1]
                score = "" if name != "cue" or mark.score is None else f"{mark.score:.3f}"
                link = f"{FORMAT}:{anchor - left}:{twin}:{start - left}:{end - left}:"
                link += f"{right - left}:{score}"
                groups[table[mark.kind]].append(Span(doc, first, last, mark.type, kb_id=link))
    for layer in LAYERS:
        if layer in groups:
            spans = sorted(groups[layer], key=lambda span: (span.start, span.end))
            doc.spans[layer] = SpanGroup(doc, name=layer, spans=spans, attrs={"tokens": len(doc)})
        else:
            doc.spans.pop(layer, None)


def read_marks(doc: Doc, *, cues_only: bool = False) -> list[Mark]:
    """The marks in a Doc's span groups, in text order. A cue span without a link is one cue."""
    found: dict[tuple[str, int, int], tuple[str, float | None, dict[str, list[Range]]]] = {}
    for name, table in _FIELDS[: 1 if cues_only else None]:
        for kind, layer in table.items():
            for number, span in enumerate(_spans(doc, layer)):
                anchor, twin, chars, score = _read_link(span, number)
                key = kind, anchor, twin
                if name == "cue" and key not in found:
                    type = span.label_ if Mark(span.label_, ()).kind == kind else kind
                    found[key] = type or kind, score, {field: [] for field, _ in _FIELDS}
                if key not in found:
                    raise NegscopeError(
                        f"The span {span.text!r} in doc.spans[{layer!r}] is linked to no cue. "
                        "Write scopes with spacy_negscope.set_scopes."
                    )
                found[key][2][name].append(chars)
    marks = [
        Mark(type, score=score, **{name: tuple(sorted(own)) for name, own in ranges.items()})
        for type, score, ranges in found.values()
    ]
    return sorted(marks, key=lambda mark: mark.cue)


def _spans(doc: Doc, layer: str) -> list[Span]:
    group = doc.spans.get(layer)
    if not group:
        return []
    if group.attrs.get("tokens", len(doc)) != len(doc):
        raise NegscopeError(_STALE)
    try:
        return list(group)
    except IndexError:
        raise NegscopeError(_STALE) from None


def _read_link(span: Span, number: int) -> tuple[int, int, Range, float | None]:
    version, *fields = span.kb_id_.split(":")
    left, right = span.start_char, span.end_char
    if version != FORMAT:
        if fields and version.startswith("ns") and version[2:].isdigit():
            raise NegscopeError(f"These spans have format {version}. Upgrade spacy-negscope.")
        return left, -1 - number, (left, right), None
    anchor, twin, start, end, width = map(int, fields[:5])
    if width != right - left:
        raise NegscopeError(_STALE)
    return left + anchor, twin, (left + start, left + end), float(fields[5]) if fields[5] else None


def write_record(doc: Doc, record: Record) -> Doc:
    """Store a record on a Doc of its text."""
    write_marks(doc, record.marks, record.layers)
    for kind, convention in record.conventions.items():
        if CUE[kind] in record.layers:
            doc.spans[CUE[kind]].attrs["convention"] = convention
    for layer in record.partial & record.layers:
        doc.spans[layer].attrs["partial"] = True
    if record.sentences and len(doc):
        grid = token_grid(doc)
        starts: Any = numpy.full(len(doc) + 1, -1)
        starts[[0, *(grid.bounds(*chars)[0] for chars in record.sentences)]] = 1
        doc.from_array([SENT_START], starts[:-1].astype("uint64"))
    doc.user_data[_RECORD_KEY] = {
        "id": record.id,
        "sentences": record.sentences,
        "mentions": record.mentions,
        "meta": record.meta,
    }
    return doc


def read_record(doc: Doc) -> Record:
    groups = {layer: doc.spans[layer] for layer in LAYERS if layer in doc.spans}
    stored = doc.user_data.get(_RECORD_KEY, {})
    sentences = [(start, end) for start, end in stored.get("sentences", ())]
    if not sentences and doc.has_annotation("SENT_START"):
        sentences = list(_chars(doc.sents))
    return Record(
        doc.text,
        read_marks(doc),
        id=stored.get("id", ""),
        layers=frozenset(groups),
        partial=frozenset(layer for layer, group in groups.items() if group.attrs.get("partial")),
        conventions={
            kind: groups[layer].attrs["convention"]
            for kind, layer in CUE.items()
            if layer in groups and "convention" in groups[layer].attrs
        },
        sentences=sentences,
        mentions=[(start, end, label) for start, end, label in stored.get("mentions", ())],
        meta=dict(stored.get("meta", {})),
    )
