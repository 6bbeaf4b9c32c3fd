"""Our JSONL: one text a line, with its scopes as character offsets. Plain texts read too."""

import json
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any

from ..errors import NegscopeError, check_choice
from ..files import atomic, read_lines
from ..records import (
    CUE,
    KINDS,
    LAYERS,
    REACH,
    SCOPE,
    Mark,
    Ranges,
    Record,
    layers_of,
    layers_used,
    type_named,
)

VERSION = 1
_OWN_KEYS = {"negscope", "id", "text", "scopes", "layers", "partial", "conventions"}
_OWN_KEYS |= {"sentences", "mentions", "meta"}


def read_objects(path: Path, parse: Callable[[dict[str, Any]], Record]) -> Iterator[Record]:
    """Parse each line's object, and name the line in any error."""
    for number, line in read_lines(path):
        if not line.strip():
            continue
        try:
            item = json.loads(line)
            if not isinstance(item, dict):
                raise NegscopeError('Each line must be an object, such as {"text": "..."}.')
            record = parse(item)
        except json.JSONDecodeError as error:
            problem = f"broken JSON ({error.msg}, column {error.colno}). Write one object a line."
        except KeyError as error:
            problem = f"the key {error} is missing. Add it."
        except NegscopeError as error:
            problem = str(error)
        except (TypeError, ValueError, AttributeError) as error:
            problem = f"a value has the wrong form ({error}). See docs/formats.md."
        else:
            record.id = record.id or (
                ""
                if {"negscope", "negscope_prodigy", "source"} & item.keys()
                else f"{path.name}:{number}"
            )
            yield record
            continue
        raise NegscopeError(f"{path}, line {number}: {problem}")


def write_objects(items: Iterable[dict[str, Any]], path: Path) -> None:
    with atomic(path) as scratch, scratch.open("w", encoding="utf-8", newline="") as file:
        for item in items:
            file.write(json.dumps(item, ensure_ascii=False, separators=(",", ":")) + "\n")


def read(path: Path, column: str = "text", id_column: str | None = None) -> Iterator[Record]:
    def parse(item: dict[str, Any]) -> Record:
        return from_dict({**item, "id": item[id_column]} if id_column else item, column)

    return read_objects(path, parse)


def text_of(item: dict[str, Any], column: str = "text") -> str:
    keys = [column] if column in item else [key for key in item if key.lower() == column.lower()]
    if len(keys) != 1:
        raise NegscopeError(f"found no key {column!r} among {list(item)}. Name it with --column.")
    text = item[keys[0]]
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


def from_dict(item: dict[str, Any], column: str = "text") -> Record:
    if item.get("negscope", VERSION) != VERSION:
        raise NegscopeError(f"this is format {item['negscope']}. Upgrade spacy-negscope.")
    text = text_of(item, column)
    marks = []
    for scope in item.get("scopes", ()):
        for key in scope:
            check_choice("A scope's key", key, ("type", "kind", "cue", "parts", "reach", "score"))
        cue = ranges_in(text, scope["cue"])
        if (
            not cue
            or not all(text[a:b].strip() for a, b in cue)
            or not isinstance(scope["type"], str)
        ):
            raise NegscopeError("a scope needs a type and a cue. Add them.")
        parts, reach = (
            tuple((a, b) for a, b in ranges_in(text, scope.get(key, ())) if text[a:b].strip())
            for key in ("parts", "reach")
        )
        marks.append(Mark(type_named(scope["type"]), cue, parts, reach, scope.get("score")))
    tables = (CUE, SCOPE, REACH) if any(mark.reach for mark in marks) else (CUE, SCOPE)
    layers = item.get("layers", layers_of(KINDS if "scopes" in item else (), *tables))
    for layer in layers:
        check_choice("A layer", layer, LAYERS)
    known = _OWN_KEYS | {column.lower()}
    own_meta = isinstance(item.get("meta", {}), dict)
    others = {
        k: v for k, v in item.items() if k.lower() not in known or (k == "meta" and not own_meta)
    }
    ids = [value for key, value in item.items() if key.lower() == "id" and value is not None]
    return Record(
        text,
        marks,
        id=str(ids[0]) if ids else "",
        layers=frozenset(layers) | layers_used(marks),
        partial=frozenset(item.get("partial", ())),
        conventions=dict(item.get("conventions", {})),
        sentences=list(ranges_in(text, item.get("sentences", ()))),
        mentions=[(*ranges_in(text, [m[:2]])[0], m[2]) for m in item.get("mentions", ())],
        meta={**(item.get("meta", {}) if own_meta else {}), **others},
    )


def to_dict(record: Record) -> dict[str, Any]:
    scopes = []
    for mark in record.marks:
        scope: dict[str, Any] = {"type": mark.type, "cue": mark.cue, "parts": mark.scope}
        if REACH[mark.kind] in record.layers:
            scope["reach"] = mark.reach
        scopes.append(scope if mark.score is None else {**scope, "score": round(mark.score, 3)})
    optional = {
        "partial": sorted(record.partial),
        "conventions": record.conventions,
        "sentences": record.sentences,
        "mentions": record.mentions,
        "meta": record.meta,
    }
    return {
        "negscope": VERSION,
        "id": record.id,
        "text": record.text,
        "scopes": scopes,
        "layers": [layer for layer in LAYERS if layer in record.layers],
        **{key: value for key, value in optional.items() if value},
    }


def write(records: Iterable[Record], path: Path) -> Counter[str]:
    write_objects(map(to_dict, records), path)
    return Counter()
