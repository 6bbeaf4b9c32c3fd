"""Our JSONL: one text a line, with its scopes as character offsets. Plain texts read too."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

from ..core.errors import NegscopeError, check_choice
from ..core.files import DEFAULTS, Options
from ..core.kinds import (
    ASSERTION_KINDS,
    CONTEXT_KINDS,
    CUE,
    KINDS,
    REACH,
    SCOPE,
    kind_and_type,
    layers_of,
    may_have_type,
    ordered_layers,
)
from ..core.ranges import Ranges
from ..core.records import Mark, Mention, Record, layers_used
from . import rows

# A line is stamped 2 only where it holds contexts, so that earlier releases read all others.
VERSION = 2
_KEYS_OF_A_MARK = ("type", "kind", "cue", "parts", "reach", "score")
_OWN_KEYS = {"negscope", "id", "text", "scopes", "layers", "partial", "conventions"}
_OWN_KEYS |= {"sentences", "mentions", "contexts", "meta"}


def read_objects(
    path: Path, parse: Callable[[dict[str, Any]], Record], options: Options = DEFAULTS
) -> Iterator[Record]:
    def named(row: rows.Row) -> Record:
        record = parse(row.cells)
        if not (record.id or {"negscope", "negscope_prodigy", "source"} & row.cells.keys()):
            record.id = row.default_id
        return record

    return rows.parse_each(rows.read_objects(path, options), named, options)


def read(path: Path, options: Options) -> Iterator[Record]:
    return read_objects(
        path, lambda item: from_dict(with_id(item, options), options.column), options
    )


def with_id(item: dict[str, Any], options: Options) -> dict[str, Any]:
    return {**item, "id": item[options.id_column]} if options.id_column else item


def text_of(item: Mapping[str, Any], column: str = "text") -> str:
    if not (key := rows.key_like(item, column)):
        raise NegscopeError(f"found no key {column!r} among {list(item)}. Name it with --column.")
    text = item[key]
    if not isinstance(text, str | None):
        raise NegscopeError(f"{column!r} holds {text!r}. It must be a string.")
    (text or "").encode()  # a lone surrogate is an error here, where the line is known
    return text or ""


def ranges_in(text: str, pairs: Iterable[Any]) -> Ranges:
    ranges = tuple(sorted((start, end) for start, end in pairs))
    for start, end in ranges:
        if not (type(start) is type(end) is int and 0 <= start <= end <= len(text)):
            raise NegscopeError(
                f"[{start!r}, {end!r}] is no range in this text. "
                f"Use two whole numbers from 0 to {len(text)}, the smaller first."
            )
    return ranges


def _mark(text: str, item: dict[str, Any], kinds: Iterable[str]) -> Mark:
    for key in item:
        check_choice("A scope's key", key, _KEYS_OF_A_MARK)
    cue, label = ranges_in(text, item["cue"]), item.get("type", item.get("kind"))
    if not cue or not all(text[a:b].strip() for a, b in cue) or not isinstance(label, str):
        raise NegscopeError("a scope needs a type and a cue. Add them.")
    kind, type = kind_and_type(label, kinds)
    if item.get("kind") is not None:
        kind = kind_and_type(item["kind"])[1]
        check_choice("A scope's kind", kind, tuple(KINDS))
        if KINDS[kind].open_types and not may_have_type(kind, type):
            raise NegscopeError(f"a {kind} cannot have the type {type!r}. Correct one of them.")
        type = type if KINDS[kind].open_types else kind
    parts, reach = (
        tuple((a, b) for a, b in ranges_in(text, item.get(key, ())) if text[a:b].strip())
        for key in ("parts", "reach")
    )
    if not isinstance(score := item.get("score"), float | int | None):
        raise NegscopeError(f"a scope has the score {score!r}. Use a number, or leave it out.")
    if kind not in SCOPE:
        parts, reach = (), reach or parts
    return Mark(kind, type, cue, parts, reach, score)


def mention_in(text: str, item: Any) -> Mention:
    """From [start, end], with an assertion and contexts if known, or from an object of those."""
    if isinstance(item, dict):
        label = str(item.get("label") or "")
        item = item["start"], item["end"], item.get("assertion"), item.get("context"), label
    mention = Mention(*item)
    ranges_in(text, [mention[:2]])
    if mention.context is not None:
        for kind in mention.context:
            check_choice("A mention's context", kind, tuple(CONTEXT_KINDS))
        return mention._replace(context=tuple(k for k in CONTEXT_KINDS if k in mention.context))
    return mention


def _has_our_form(key: str, value: Any) -> bool:
    """In a line that we did not write, a key such as "mentions" may be the user's own."""

    def each(test: Callable[[Any], bool]) -> bool:
        return isinstance(value, list) and all(map(test, value))

    def is_range(item: Any) -> bool:
        pair = [item.get("start"), item.get("end")] if isinstance(item, dict) else item
        return isinstance(pair, list) and [type(edge) for edge in pair[:2]] == [int, int]

    if key == "mentions":
        return each(is_range)
    if key == "sentences":
        return each(lambda item: is_range(item) and isinstance(item, list) and len(item) == 2)
    if key in ("layers", "partial"):
        return each(lambda item: item in ordered_layers())
    if key == "contexts":
        return bool(value) and each(lambda item: isinstance(item, dict) and "cue" in item)
    if key == "scopes":
        return each(lambda item: isinstance(item, dict))
    if key == "conventions":
        return isinstance(value, dict) and value.keys() <= KINDS.keys()
    return key in _OWN_KEYS and (key != "meta" or isinstance(value, dict))


def from_dict(item: dict[str, Any], column: str = "text") -> Record:
    version = item.get("negscope")
    if version not in (None, *range(1, VERSION + 1)):
        raise NegscopeError(f"this is format {version}. Upgrade spacy-negscope.")
    text = text_of(item, column)
    own = {
        key: value
        for key, value in item.items()
        if _has_our_form(key, value)
        or (version and key in _OWN_KEYS - {"meta", "contexts"})
        or (version == VERSION and key == "contexts")
        or (key == "layers" and "scopes" in item)
    }
    others = {
        key: value
        for key, value in item.items()
        if key not in own and key.lower() not in ("id", "text", column.lower())
    }
    rows.dumps([others, own.get("meta"), own.get("id")]).encode()  # as for the text
    # The first release took every other type for a hedge's.
    kinds = ASSERTION_KINDS if version == 1 and "layers" in own else KINDS
    marks = [_mark(text, scope, kinds) for scope in own.get("scopes", ())]
    marks += [_mark(text, scope, KINDS) for scope in own.get("contexts", ())]
    has_reach = any(mark.reach for mark in marks if mark.kind in ASSERTION_KINDS)
    layers = layers_of(ASSERTION_KINDS * ("scopes" in own), CUE, SCOPE, *[REACH] * has_reach)
    layers |= layers_of(CONTEXT_KINDS * ("contexts" in own))
    for layer in own.get("layers", ()):
        check_choice("A layer", layer, tuple(ordered_layers()))
    ids = [value for key, value in item.items() if key.lower() == "id" and value is not None]
    return Record(
        text,
        marks,
        id=str(ids[0]) if ids else "",
        layers=frozenset(own.get("layers", layers)) | layers_used(marks),
        partial=frozenset(own.get("partial", ())),
        conventions=dict(own.get("conventions", {})),
        sentences=list(ranges_in(text, own.get("sentences", ()))),
        mentions=[mention_in(text, mention) for mention in own.get("mentions", ())],
        meta={**own.get("meta", {}), **others},
    )


def _entry(mark: Mark, record: Record) -> dict[str, Any]:
    entry: dict[str, Any] = {"type": mark.type, "cue": mark.cue}
    if kind_and_type(mark.type)[0] != mark.kind:
        entry["kind"] = mark.kind
    if mark.kind in SCOPE:
        entry["parts"] = mark.scope
    if REACH.get(mark.kind) in record.layers:
        entry["reach"] = mark.reach
    return entry if mark.score is None else {**entry, "score": round(mark.score, 3)}


def to_dict(record: Record) -> dict[str, Any]:
    others = [kind for kind in record.kinds if kind not in ASSERTION_KINDS]
    mentions = [
        m[: 4 if m.context is not None else 3 if m.assertion else 2] for m in record.mentions
    ]
    optional = {
        "partial": sorted(record.partial),
        "conventions": record.conventions,
        "sentences": record.sentences,
        "mentions": mentions,
        "meta": record.meta,
    }
    return {
        "negscope": VERSION if others or any(len(mention) != 3 for mention in mentions) else 1,
        "id": record.id,
        "text": record.text,
        "scopes": [_entry(mark, record) for mark in record.of_kind(*ASSERTION_KINDS)],
        **({"contexts": [_entry(m, record) for m in record.of_kind(*others)]} if others else {}),
        "layers": [layer for layer in ordered_layers() if layer in record.layers],
        **{key: value for key, value in optional.items() if value},
    }


def write(records: Iterable[Record], path: Path, *, array: bool = False) -> Counter[str]:
    rows.write_objects(map(to_dict, records), path, array=array)
    return Counter()
