"""Prodigy's span JSONL. A number in each label ties a scope to its cue."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from itertools import compress, pairwise
from pathlib import Path
from typing import Any

from ..core.errors import NegscopeError
from ..core.files import Options
from ..core.kinds import (
    ASSERTION_KINDS,
    CUE,
    SCOPE,
    layers_of,
)
from ..core.ranges import Grid, Range, tidy
from ..core.records import Record, layers_used
from . import jsonl, rows
from .stamps import mark_named, needs_version_2, other_conventions
from .tokens import english

# A task is stamped 2 only where it holds contexts.
VERSION = 2
_LABEL = re.compile(r"(.+?)(?:_(\d+))?")
# In a task that shows no other sign of our scheme, any other label is an entity's.
_CUE_LABEL = re.compile(
    r"neg|negation|hedge|speculation|epistemic|doxastic|investigation|hypothetical|.*_cue", re.I
)
_SCHEME = re.compile(r"(?:neg_|negation_|hedge_)?scope|reach|.+_\d+", re.I)
_KEYS_OF_PRODIGY = {"tokens", "spans", "meta", "answer", "id", "negscope_prodigy"}


def read(path: Path, options: Options) -> Iterator[Record]:
    def parse(task: dict[str, Any]) -> Record:
        return _from_task(jsonl.with_id(task, options), options.column)

    return jsonl.read_objects(path, parse, options)


def _from_task(task: dict[str, Any], column: str) -> Record:
    text, meta = jsonl.text_of(task, column), dict(task.get("meta", {}))
    if "scopes" in task:
        raise NegscopeError("this is our own JSONL, not Prodigy's. Use --from jsonl.")
    own = task.get("negscope_prodigy", {})
    if own.get("format", VERSION) > VERSION:
        raise NegscopeError("a later release wrote this. Upgrade spacy-negscope.")
    spans, entities = list(task.get("spans") or ()), []
    labels = [str(span.get("label", "")) for span in spans]
    if not own and not any(map(_SCHEME.fullmatch, labels)):
        cues = [bool(_CUE_LABEL.fullmatch(label)) for label in labels]
        entities = [span for span, is_cue in zip(spans, cues, strict=True) if not is_cue]
        spans = list(compress(spans, cues))
    others = task.keys() - _KEYS_OF_PRODIGY - {rows.key_like(task, column)}
    meta |= {key: task[key] for key in task if key in others and not key.startswith("_")}
    meta |= {"spans": entities} if entities else {}
    rows.dumps(meta).encode()  # a lone surrogate is an error here, where the line is known
    parts: dict[str, dict[str, list[Range]]] = defaultdict(lambda: defaultdict(list))
    for index, span in enumerate(spans):
        if not (label := _LABEL.fullmatch(span["label"])):
            raise NegscopeError("a span has no label. Add one.")
        role = re.sub(r"^(neg|negation|hedge)_(?=scope$)", "", label[1].lower())
        # Without numbers, each cue stands alone, and a lone cue takes the scope.
        number = label[2] or ("" if role in ("scope", "reach") else f"#{index}")
        parts[number][role] += jsonl.ranges_in(text, [(span["start"], span["end"])])
    if "" in parts and len(parts) == 2:
        loose = parts.pop("")
        for role, ranges in loose.items():
            next(iter(parts.values()))[role] += ranges
    marks = []
    for number, roles in parts.items():
        scope, reach = (tidy(text, roles.pop(role, [])) for role in ("scope", "reach"))
        if len(roles) != 1:
            raise NegscopeError(
                f"the spans numbered {number or 'with nothing'} have {len(roles)} cue types. "
                "Give each cue and its scope one number: NEGATION_1, SCOPE_1, EPISTEMIC_2, SCOPE_2."
            )
        ((type, cue),) = roles.items()
        if not tidy(text, cue):
            raise NegscopeError("a cue holds no text. Delete it.")
        label = own.get("types", {}).get(type, type)
        marks.append(mark_named(label, own.get("format"), tidy(text, cue), scope, reach))
    annotated = ASSERTION_KINDS if marks or not entities else ()
    layers = frozenset(own.get("layers", layers_of(annotated, CUE, SCOPE)))
    layers |= layers_used(marks)
    record = Record(
        text, sorted(marks, key=lambda m: m.cue), str(meta.pop("id", task.get("id", ""))), layers
    )
    if task.get("answer", "accept") != "accept":
        record.marks, record.layers = [], frozenset()
        meta["unread"] = {"labels of rejected or ignored tasks": 1}
    record.meta, record.conventions = meta, dict(own.get("conventions", {}))
    record.mentions = [jsonl.mention_in(text, entity) for entity in entities]
    return record


def _to_task(record: Record) -> dict[str, Any]:
    """Tokens are cut where a span starts or ends, since Prodigy's spans hold whole tokens."""
    marks = record.marks
    cuts = {x for mark in marks for chars in mark.cue + mark.scope + mark.reach for x in chars}
    tokens = []
    for token in english().tokenizer(record.text):
        stop = token.idx + len(token)
        edges = [token.idx, *(x for x in range(token.idx + 1, stop) if x in cuts), stop]
        tokens += [(a, b, b == stop and bool(token.whitespace_)) for a, b in pairwise(edges)]
    grid = Grid.of([token[:2] for token in tokens])
    spans = []
    for number, mark in enumerate(marks, 1):
        for role, ranges in ((mark.type, mark.cue), ("scope", mark.scope), ("reach", mark.reach)):
            for start, end in ranges:
                first, last = grid.bounds(start, end)
                span = {"start": start, "end": end, "token_start": first, "token_end": last - 1}
                spans.append({**span, "label": f"{role.upper()}_{number}"})
    scores = [mark.score for mark in marks if mark.score is not None]
    return {
        "text": record.text,
        "tokens": [
            {"text": record.text[a:b], "start": a, "end": b, "id": i, "ws": space}
            for i, (a, b, space) in enumerate(tokens)
        ],
        "spans": spans,
        "meta": {"id": record.id, **({"score": min(scores)} if scores else {})},
        "negscope_prodigy": {
            "format": VERSION if needs_version_2(record) else 1,
            "layers": sorted(record.layers),
            "types": {m.type.lower(): m.type for m in marks if m.type != m.type.lower()},
            **({"conventions": own} if (own := other_conventions(record)) else {}),
        },
    }


def write(records: Iterable[Record], path: Path) -> Counter[str]:
    rows.write_objects(map(_to_task, records), path)
    return Counter()
