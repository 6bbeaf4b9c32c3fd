"""Others' BRAT schemes: MACCROBAT's polarities and Leaf's negation events."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator

from ..core.assertion import AFFIRMED, HEDGED, NEGATED
from ..core.kinds import ASSERTION_KINDS, CUE, HEDGE, NEGATION, REACH, layers_of
from ..core.ranges import tidy
from ..core.records import Mark, Mention, Record
from .standoff import Standoff

_POLARITIES = {"NEG": NEGATED, "UNCERTAIN": HEDGED, "POS": AFFIRMED}
_FINDINGS = ("Sign_symptom", "Disease_disorder")


def to_record(found: Standoff, id: str) -> Record:
    record = Record(found.text, list(_leaf_marks(found)), id)
    record.sentences = [m.span() for m in re.finditer(r"\S(?:.*\S)?", found.text)]
    record.layers = record.partial = layers_of(ASSERTION_KINDS if record.marks else (), CUE, REACH)
    record.mentions = list(_maccrobat_mentions(found, record))
    if not (record.marks or record.mentions):
        names = Counter(f"BRAT entities named {type}" for type, _ in found.entities.values())
        record.meta["unread"] = dict(names)
    return record


def _leaf_marks(found: Standoff) -> Iterator[Mark]:
    """Leaf often links one conjunct alone, so the others come through its Or relations."""
    alternatives = defaultdict(set)
    for type, first, second in found.relations:
        if type == "Or":
            alternatives[first].add(second)
            alternatives[second].add(first)
    for id, (_, *targets) in found.events.items():
        type, cue = found.entity(id)
        if type == "Negation" or found.attributes.get((id, "Assertion-Type-Value")) == "possible":
            for target in targets:
                targets += sorted(alternatives[target] - set(targets))
            reach = tidy(found.text, [chars for t in targets for chars in found.entity(t)[1]])
            kind = NEGATION if type == "Negation" else HEDGE
            yield Mark(kind, kind, cue, reach=reach)


def _maccrobat_mentions(found: Standoff, record: Record) -> Iterator[Mention]:
    """The findings in lines that carry a polarity. Elsewhere, no label does not mean affirmed."""
    lines = {
        record.text.count("\n", 0, found.entity(id)[1][0][0])
        for id, name in found.attributes
        if name == "POLARITY"
    }
    for id in found.events if lines else ():
        type, ranges = found.entity(id)
        label = _POLARITIES.get(found.attributes.get((id, "POLARITY"), "POS"))
        if label and type in _FINDINGS and record.text.count("\n", 0, ranges[0][0]) in lines:
            yield Mention(ranges[0][0], ranges[-1][1], label)
