"""BRAT schemes in which relations lead from a cue to its other parts, such as that of NUBes."""

import re
from collections import Counter, defaultdict
from collections.abc import Mapping
from pathlib import Path

from ..core.errors import NegscopeError
from ..core.kinds import CUE, HEDGE, NEGATION, REACH, SCOPE, kind_and_type, layers_of
from ..core.ranges import Ranges, tidy
from ..core.records import Mark, Record
from .standoff import Standoff

_PARTS = ("cue", "scope", "reach")
NUBES = {
    **dict.fromkeys(("NegSynMarker", "NegLexMarker", "NegMorMarker"), NEGATION),
    **dict.fromkeys(("UncertSynMarker", "UncertLexMarker"), HEDGE),
    **dict.fromkeys(("Scope", "DiscScope"), "scope"),
    "DiscMarker": "cue",
}


def is_nubes(found: Standoff) -> bool:
    return any(type.endswith("Marker") and type in NUBES for type, _ in found.entities.values())


def to_record(found: Standoff, id: str, names: Mapping[str, str], path: Path) -> Record:
    """names: For an entity, the kind or type of cue. For a relation, the part that it adds."""
    meanings = {name.lower(): meaning.lower() for name, meaning in names.items()}
    kinds = {name: kind_and_type(own) for name, own in meanings.items() if own not in _PARTS}
    cues = {key: type.lower() for key, (type, _) in found.entities.items() if type.lower() in kinds}
    parts: dict[tuple[str, str], Ranges] = defaultdict(tuple)
    linked, unread = set(), Counter[str]()
    for name, *ends in found.relations:
        cue, other = sorted(ends, key=lambda end: end not in cues)
        if (part := meanings.get(name.lower())) not in _PARTS or cue not in cues:
            unread[f"BRAT relations named {name}"] += 1
            continue
        parts[cue, part] += found.entity(other)[1]
        if part == "cue" or other not in cues:
            linked.add(other)
    marks = []
    for key, (name, ranges) in found.entities.items():
        # A cue's later part is no cue of its own, unless it governs something.
        if key in cues and (key not in linked or any(parts[key, part] for part in _PARTS)):
            parts[key, "cue"] += ranges
            words, scope, reach = (tidy(found.text, parts[key, part]) for part in _PARTS)
            if not words:
                raise NegscopeError(f"{path}: the cue {key} holds no text. Delete it.")
            marks.append(Mark(*kinds[cues[key]], words, scope, reach))
        elif key not in linked:
            unread[f"BRAT entities named {name}"] += 1
    known = {kind for kind, _ in kinds.values()}
    tables = dict(zip(_PARTS, (CUE, SCOPE, REACH), strict=True))
    layers = layers_of(known, CUE, *(tables[part] for part in _PARTS if part in meanings.values()))
    if "reach" not in meanings.values():  # a context has no scope
        layers |= layers_of(known - SCOPE.keys(), REACH)
        marks = [m if m.kind in SCOPE else Mark(m.kind, m.type, m.cue, (), m.scope) for m in marks]
    marks.sort(key=lambda mark: mark.cue)
    record = Record(found.text, marks, id, layers, meta={"unread": dict(unread)})
    if is_nubes(found):  # it has a sentence a line
        record.sentences = [line.span() for line in re.finditer(r"\S(?:.*\S)?", found.text)]
    return record


def parse_names(pairs: list[str]) -> dict[str, str]:
    """From the NAME=MEANING of a command line."""
    names = {name.strip(): own.strip() for name, _, own in (pair.partition("=") for pair in pairs)}
    if not all([*names, *names.values()]) or {own.lower() for own in names.values()} <= {*_PARTS}:
        raise NegscopeError(
            "Give --map as NAME=MEANING, and for at least one cue's entity, as in "
            "--map Neg=negation --map Governs=scope."
        )
    return names
