"""The only code that knows how a Doc stores marks. docs/formats.md has the format."""

from collections import Counter
from collections.abc import Collection, Iterable
from typing import Any

import numpy
from spacy.attrs import IDX, LENGTH, SENT_START
from spacy.tokens import Doc, Span, SpanGroup

from ..core.errors import NegscopeError
from ..core.kinds import (
    ASSERTION,
    BY_ROLE,
    CUE,
    NEGATION,
    REACH,
    ROLES,
    SCOPE,
    may_have_type,
    ordered_layers,
)
from ..core.ranges import Grid, Range
from ..core.records import Mark, Mention, Record

FORMAT = "ns1"
_RECORD_KEY = "spacy_negscope"
_FIELDS = (("cue", CUE), ("scope", SCOPE), ("reach", REACH))
_STALE = (
    "The Doc was retokenized after its scopes were stored, so their offsets are stale. "
    "Put negation_scope after the retokenizing step, or run it on the Doc again "
    '(with cues="given", after setting the cues again).'
)
# Doc.from_docs drops a group's attrs, but moves such a key of the user data with its text.
_READ_KEY = "._.", "negscope_read"


def token_grid(doc: Doc) -> Grid:
    columns = doc.to_array([IDX, LENGTH]).reshape(-1, 2)
    return Grid(columns[:, 0].tolist(), columns.sum(axis=1).tolist())


def own_layers(doc: Doc, roles: Iterable[str] = ROLES) -> list[str]:
    """The groups of ours that a Doc has. One called "family" is the user's, unless it has cues."""
    present = doc.spans.data
    roles = [r for r in roles if r == ASSERTION or _has_cues(present.get(CUE[BY_ROLE[r][0]]), r)]
    return [layer for layer in ordered_layers(roles) if layer in present]


def _has_cues(group: SpanGroup | None, role: str) -> bool:
    if group is None or "tokens" in group.attrs or not len(group):
        return group is not None
    return any(span.label_ in BY_ROLE[role] for span in group)


def foreign_layers(doc: Doc, layers: Iterable[str]) -> list[str]:
    """Those of these groups that hold spans which we did not write."""
    return [
        layer
        for layer in layers
        if (group := doc.spans.get(layer))
        and "tokens" not in group.attrs
        and not group[0].kb_id_.startswith(FORMAT)
    ]


def write_marks(doc: Doc, marks: Iterable[Mark], layers: Collection[str]) -> None:
    """Fill the span groups in `layers`, and remove the others of the same roles."""
    marks = sorted(marks, key=lambda mark: sorted(mark.cue))
    grid = token_grid(doc) if marks else Grid([], [])
    groups: dict[str, list[tuple[int, int, str, str]]] = {layer: [] for layer in layers}
    twins: Counter[tuple[str, int]] = Counter()
    for mark in marks:
        anchor = min(mark.cue)[0]
        twin = twins[mark.kind, anchor]
        twins[mark.kind, anchor] += 1
        for name, table in _FIELDS:
            score = "" if name != "cue" or mark.score is None else f"{mark.score:.3f}"
            for start, end in getattr(mark, name):
                if table.get(mark.kind) not in groups:
                    raise NegscopeError(
                        f"A {name} of the kind {mark.kind} was given. "
                        "Add it to the annotated kinds."
                    )
                first, last = grid.bounds(start, end)
                if not (0 <= start < end and first < last and end <= grid.ends[-1]):
                    raise NegscopeError(
                        f"The {name} at characters {start} to {end} holds no token of the Doc. "
                        "Check that its offsets belong to this text."
                    )
                left, right = grid.starts[first], grid.ends[last - 1]
                link = f"{FORMAT}:{anchor - left}:{twin}:{start - left}:{end - left}:"
                link += f"{right - left}:{score}"
                groups[table[mark.kind]].append((first, last, mark.type, link))
    roles = [r for r in ROLES if groups.keys() & ordered_layers([r])] or [ASSERTION]
    for layer in own_layers(doc, roles):
        if layer not in groups:
            del doc.spans[layer]
    for layer in ordered_layers(roles):
        if layer in groups:
            rows = sorted(groups[layer], key=lambda row: row[:2])
            spans = [Span(doc, first, last, label, kb_id=link) for first, last, label, link in rows]
            doc.spans[layer] = SpanGroup(doc, name=layer, spans=spans, attrs={"tokens": len(doc)})


def write_confidence(doc: Doc, confidence: bytes) -> None:
    """Note that the model read this Doc, and how sure it is of each token."""
    doc.spans[REACH[NEGATION]].attrs["confidence"] = confidence
    if len(doc):
        key: Any = (*_READ_KEY, 0, doc[-1].idx + len(doc[-1]))
        doc.user_data[key] = True


def read_confidence(doc: Doc) -> bytes | None:
    return doc.spans[REACH[NEGATION]].attrs.get("confidence")


def unread_stretches(doc: Doc, marks: Iterable[Mark]) -> Grid:
    """In a Doc that was joined from others, the parts on which the component never ran."""
    if not len(doc) or any("tokens" in doc.spans[key].attrs for key in own_layers(doc)):
        return Grid([], [])
    read: list[Any] = sorted(
        k[2:] for k in doc.user_data if isinstance(k, tuple) and k[:2] == _READ_KEY
    )
    edges = [0, *(edge for stretch in read for edge in stretch), doc[-1].idx + len(doc[-1])]
    gaps = Grid.of(list(zip(edges[::2], edges[1::2], strict=True)) if read else [])
    marked = set(gaps.touched(chars for mark in marks for chars in mark.cue))
    pairs = enumerate(zip(gaps.starts, gaps.ends, strict=True))
    return Grid.of([(a, b) for i, (a, b) in pairs if i not in marked and b - a > 1])


def read_marks(doc: Doc, roles: Iterable[str] = ROLES, *, cues_only: bool = False) -> list[Mark]:
    """The marks in a Doc's span groups, in text order. A cue span without a link is one cue."""
    found: dict[tuple[str, int, int], tuple[str, float | None, dict[str, list[Range]]]] = {}
    layers = own_layers(doc, roles)
    for name, table in _FIELDS[: 1 if cues_only else None]:
        for layer in layers:
            kinds = [kind for kind, group in table.items() if group == layer]
            for number, span in enumerate(_spans(doc, layer) if kinds else ()):
                kind = kinds[0] if len(kinds) == 1 else _kind_of(span, layer, kinds)
                anchor, twin, chars, score = _read_link(span, number)
                key = kind, anchor, twin
                if name == "cue" and key not in found:
                    type = span.label_ if may_have_type(kind, span.label_) else kind
                    found[key] = type, score, {field: [] for field, _ in _FIELDS}
                if key not in found:
                    raise NegscopeError(
                        f"The span {span.text!r} in doc.spans[{layer!r}] is linked to no cue. "
                        "Write scopes with spacy_negscope.set_scopes."
                    )
                found[key][2][name].append(chars)
    marks = [
        Mark(key[0], type, score=score, **{n: tuple(sorted(own)) for n, own in ranges.items()})
        for key, (type, score, ranges) in found.items()
    ]
    return sorted(marks, key=lambda mark: mark.cue)


def _kind_of(span: Span, layer: str, kinds: list[str]) -> str:
    if span.label_ not in kinds:
        raise NegscopeError(
            f"The span {span.text!r} in doc.spans[{layer!r}] has the label {span.label_!r}. "
            f"Use one of: {', '.join(kinds)}."
        )
    return span.label_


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
        if CUE.get(kind) in record.layers:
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
        "mentions": [m[: 5 if m.label else 3 if m.context is None else 4] for m in record.mentions],
        "meta": record.meta,
    }
    if record.sections:
        doc.user_data[_RECORD_KEY]["sections"] = [(s.kind, s.cue, s.reach) for s in record.sections]
    return doc


def read_record(doc: Doc) -> Record:
    groups = {layer: doc.spans[layer] for layer in own_layers(doc)}
    stored = doc.user_data.get(_RECORD_KEY, {})
    sentences = [(start, end) for start, end in stored.get("sentences", ())]
    if not sentences and doc.has_annotation("SENT_START"):
        sentences = [(sentence.start_char, sentence.end_char) for sentence in doc.sents]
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
        mentions=[Mention(*map(_frozen, fields)) for fields in stored.get("mentions", ())],
        sections=[
            Mark(kind, kind, _frozen(governed), reach=_frozen(reach))
            for kind, governed, reach in stored.get("sections", ())
        ],
        meta=dict(stored.get("meta", {})),
    )


def _frozen(value: Any) -> Any:
    return tuple(map(_frozen, value)) if isinstance(value, list | tuple) else value
