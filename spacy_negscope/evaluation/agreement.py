"""Cohen's kappa between two labellings, and the merger of several."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import replace
from typing import Any

from ..core.errors import check_choice
from ..core.kinds import (
    ASSERTION_KINDS,
    CONTEXT_KINDS,
    CUE,
    KINDS,
    REACH,
    SCOPE,
)
from ..core.ranges import Grid, Ranges, tidy
from ..core.records import Mark, Record
from ..formats.tokens import tokens_of
from .measures import Words, pair_up

METHODS = ("intersection", "union", "majority")
Table = Counter[tuple[Hashable, Hashable]]


def kappa(table: Table) -> float | None:
    """From the count of each pair of labels. None where all labels are one, and chance is 1."""
    n = table.total()
    first: Counter[Hashable] = Counter()
    second: Counter[Hashable] = Counter()
    for (a, b), count in table.items():
        first[a] += count
        second[b] += count
    chance = sum(first[label] * second[label] for label in first)
    agreed = sum(count for (a, b), count in table.items() if a == b)
    return None if chance == n * n else (agreed * n - chance) / (n * n - chance)


def _token_labels(record: Record, kinds: Sequence[str], grid: Grid) -> dict[str, dict[int, Any]]:
    labels: dict[str, dict[int, Any]] = defaultdict(lambda: defaultdict(frozenset))
    for mark in (mark for mark in record.marks if mark.kind in kinds):
        cue = grid.touched(mark.cue)
        scope = set(grid.touched(mark.scope)) - set(cue)
        left = {token for token in scope if token < cue[0]} if cue else set()
        sides = {"left_scope": left, "right_scope": scope - left, "full_scope": scope}
        for name, tokens in {"cue": cue, **sides, "reach": grid.touched(mark.reach)}.items():
            for token in tokens:
                labels[name][token] |= {mark.kind}
        for token in cue:
            labels["type"][token] |= {mark.type}
    return labels


def shared_kinds(records: Sequence[Record]) -> list[str]:
    return [kind for kind in REACH if all(kind in record.kinds for record in records)]


def agreement(pairs: Sequence[Sequence[Record]]) -> dict[str, Any]:
    names = ("cue", "type", "left_scope", "right_scope", "full_scope", "reach")
    tables: dict[str, Table] = {name: Counter() for name in names}
    disagreements: list[dict[str, Any]] = []
    contexts: dict[str, Table] = defaultdict(Counter)
    n_tokens = 0
    for pair in pairs:
        shared, grid = shared_kinds(pair), Grid.of(tokens_of(pair[0]))
        kinds = [kind for kind in shared if kind in ASSERTION_KINDS]
        for kind in (kind for kind in shared if kind in CONTEXT_KINDS):
            first, second = (
                set(grid.touched(chars for mark in record.of_kind(kind) for chars in mark.reach))
                for record in pair
            )
            cells = ((token in first, token in second) for token in range(len(grid)))
            contexts[kind].update(cells)
        a, b = (_token_labels(record, kinds, grid) for record in pair)
        n_tokens += len(grid)
        for name, table in tables.items():
            layer = SCOPE if "scope" in name else REACH if name == "reach" else CUE
            if all(layer[kind] in record.layers for kind in kinds for record in pair):
                marked = a[name].keys() | b[name].keys()
                table.update((a[name][token], b[name][token]) for token in marked)
                table[frozenset(), frozenset()] += len(grid) - len(marked)
        disagreements += _disagreements(pair[0], pair[1], shared)
    kappas = {f"{name}_kappa": kappa(table) for name, table in (tables | contexts).items()}
    return {"texts": len(pairs), "tokens": n_tokens, **kappas, "disagreements": disagreements}


def _disagreements(first: Record, second: Record, kinds: Sequence[str]) -> Iterator[dict[str, Any]]:
    words = Words.of(first)
    for kind in kinds:
        shared = first.layers & second.layers
        for a, b in pair_up(first.of_kind(kind), second.of_kind(kind)):
            found: dict[str, list[str | None]] = {}
            if not (a and b) or a.cue != b.cue:
                found["cue"] = [first.words(mark.cue) if mark else None for mark in (a, b)]
            if a and b:
                cue = words(a.cue + b.cue)
                if a.type != b.type:
                    found["type"] = [a.type, b.type]
                for name, layer in (("scope", SCOPE.get(kind)), ("reach", REACH[kind])):
                    sides = [getattr(mark, name) for mark in (a, b)]
                    if layer in shared and words(sides[0]) - cue != words(sides[1]) - cue:
                        found[name] = [first.words(ranges) for ranges in sides]
            mark = next(filter(None, (a, b)))
            place = {"id": first.id, "offset": mark.cue[0][0], "cue": first.words(mark.cue)}
            yield from ({**place, "about": k, "a": x, "b": y} for k, (x, y) in found.items())


def merge(records: Sequence[Record], method: str, notes: Counter[str]) -> Record:
    """Keep each cue, and each of its characters, that enough labellings have."""
    check_choice("The method", method, METHODS)

    def needed(voters: int) -> int:
        return {"intersection": voters, "union": 1, "majority": voters // 2 + 1}[method]

    def vote(sides: list[Ranges]) -> Ranges:
        counts = Counter(c for ranges in sides for c in {c for r in ranges for c in range(*r)})
        return tidy(
            records[0].text, [(c, c + 1) for c, n in counts.items() if n >= needed(len(sides))]
        )

    marks = []
    for kind in KINDS:
        voters = [record for record in records if kind in record.kinds]
        groups: list[list[tuple[Record, Mark]]] = []
        for record in voters:
            by_first = {id(group[0][1]): group for group in groups}
            for known, mark in pair_up([group[0][1] for group in groups], record.of_kind(kind)):
                if known and mark:
                    by_first[id(known)].append((record, mark))
                elif mark:
                    groups.append([(record, mark)])
        for group in groups:
            cue = vote([mark.cue for _, mark in group])
            if len(group) < needed(len(voters)) or not cue:
                notes["cues left out, with too few votes"] += 1
                continue
            types = Counter(mark.type for _, mark in group if mark.type != kind).most_common()
            tied = len(types) > 1 and (method == "intersection" or types[0][1] == types[1][1])
            notes["hedges left untyped, since their types differ"] += tied
            scope = vote([mark.scope for record, mark in group if SCOPE.get(kind) in record.layers])
            reach = vote([mark.reach for record, mark in group if REACH.get(kind) in record.layers])
            marks.append(Mark(kind, types[0][0] if types and not tied else kind, cue, scope, reach))
    layers = frozenset().union(*(record.layers for record in records))
    return replace(records[0], marks=sorted(marks, key=lambda mark: mark.cue), layers=layers)
