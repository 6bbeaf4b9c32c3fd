"""The table that `negscope mentions` writes, read back as sentences with their mentions."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import Any

from ..core.assertion import ANSWERS
from ..core.errors import NegscopeError, check_choice
from ..core.files import Options, suffix_of
from ..core.kinds import CONTEXT_KINDS
from ..core.records import Mention, Record
from . import rows
from .delimited import unguarded

COLUMNS = {"id": str, "label": str, "term": str, "start": int, "end": int, "assertion": str}
COLUMNS |= {"context": str, "score": float, "cues": str, "sentence": str}
CUE_SEPARATOR = "; "


def _rows(path: Path, options: Options) -> Iterator[rows.Row]:
    options = replace(options, column="sentence")
    if suffix_of(path) in rows.TABLES:
        return rows.read_table(path, options, Counter())
    return rows.read_objects(path, options)


def is_one(path: Path, options: Options) -> bool:
    try:
        names = {name.lower() for row in islice(_rows(path, options), 1) for name in row.cells}
    except NegscopeError:
        return False
    return names >= {"term", "assertion", "sentence"} and "text" not in names


def _parse(row: rows.Row) -> tuple[tuple[str, str], str, Mention, list[str]]:
    cells = {name.lower(): cell for name, cell in row.cells.items()}
    sentence, term = (unguarded(str(cells[n])).replace("\r\n", "\n") for n in ("sentence", "term"))
    if not term.strip() or term not in sentence:
        raise NegscopeError(f"the term {term!r} is not in its sentence. Restore both cells.")
    if assertion := str(cells["assertion"] or "").strip().lower() or None:
        check_choice("the assertion", assertion, ANSWERS)
    context = None
    if cells.get("context") is not None:
        named = set(re.findall(r"[^\W_]+", str(cells["context"]).lower())) - {"none"}
        for name in sorted(named):
            check_choice("a context", name, tuple(CONTEXT_KINDS))
        context = tuple(kind for kind in CONTEXT_KINDS if kind in named)
    start, cues = int(float(cells.get("start") or 0)), cells.get("cues") or []
    cues = unguarded(cues).split(CUE_SEPARATOR) if isinstance(cues, str) else cues
    mention = Mention(start, start + len(term), assertion, context, str(cells.get("label") or ""))
    return (str(cells.get("id", "")), sentence), term, mention, cues


def read(path: Path, options: Options) -> Iterator[Record]:
    groups = defaultdict(list)
    for key, *found in rows.parse_each(_rows(path, options), _parse, options):
        groups[key].append(found)
    for (id, sentence), own in groups.items():
        # A cue that is not in the sentence is the heading above it.
        outside = (
            c for _, m, cues in own if m.context for c in cues if c.lower() not in sentence.lower()
        )
        heading = "".join(f"{cue}:\n" for cue in islice(outside, 1))
        mentions = [mention.shift(len(heading)) for mention in _placed(sentence, own)]
        unread = {"mentions whose term stands twice in its sentence": len(own) - len(mentions)}
        yield Record(
            heading + sentence, [], id, frozenset(), mentions=mentions, meta={"unread": unread}
        )


def _placed(sentence: str, own: Sequence[Any]) -> Iterator[Mention]:
    """The rows' offsets count from the text's start, so find where the sentence began."""
    places = []
    for term, _, _ in own:
        whole = [m.start() for m in re.finditer(rf"(?<!\w){re.escape(term)}(?!\w)", sentence)]
        places.append(whole or [m.start() for m in re.finditer(re.escape(term), sentence)])
    pairs = list(zip(places, (mention for _, mention, _ in own), strict=True))
    votes = Counter(mention.start - place for starts, mention in pairs for place in starts)
    for starts, mention in pairs:
        ranked = sorted(
            ((votes[mention.start - s] * (s <= mention.start), s) for s in starts), reverse=True
        )
        if len(ranked) == 1 or ranked[0][0] > ranked[1][0]:
            yield mention.shift(ranked[0][1] - mention.start)
