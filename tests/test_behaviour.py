"""The bundled model in its default mode, on cases and templates that it never trained on."""

import pytest

from scripts import accuracy, behaviour, mention_sets, peers

# Exactly the cases that it gets wrong, so that a new model shows both its gains and its losses.
KNOWN_MISSES = {
    "assertions": set(),
    "faults": {
        "CT shows gallstones, no duct dilatation, fatty liver, and a 3 cm left renal cyst.",
        "Difficult intubation: no prior history",
        "I have never had a headache as bad as this one.",
        "No acute, displaced clavicle fracture.",
        "She was started on inhaled NO for hypoxia.",
        "The shaft appears to be intact with no fracture or lytic process.",
        "The team took him off heparin yesterday.",
        "We considered endocarditis, but it was ruled out.",
    },
    "contexts": set(),
}
LEAST_RIGHT = {
    "plain denials": 0.995,
    "plain affirmations": 0.93,
    "plain hedges": 0.99,
    "lists with or": 0.99,
    "lists without or": 0.98,
    "lists that end": 0.92,
    "headings over lists": 0.98,
    "endings": 0.99,
    "composed cues": 0.9,
    "mention with its place": 0.99,
    "signs and boxes": 0.8,
    "bullets are no cues": 0.98,
    "line breaks": 0.99,
    "family": 0.95,
    "historical": 0.99,
    "conditional": 0.94,
    "planned": 0.88,
    "sections": 0.93,
    "no context": 0.92,
    "the peers' triggers": 0.97,
    "letter case": 0.97,
}


@pytest.fixture(scope="module")
def misses():
    sets = {name: mention_sets.cases(name) for name in KNOWN_MISSES} | behaviour.suite()
    result = peers.ours(None, context=True).ask(sets)
    return {
        name: [
            None if all(accuracy.passes(*pair) for pair in own) else record.text
            for record, own in zip(
                records, accuracy.judged(records, result[name]["answers"]), strict=True
            )
        ]
        for name, records in sets.items()
    }


@pytest.mark.parametrize("name", KNOWN_MISSES)
def test_cases(misses, name):
    assert set(misses[name]) - {None} == KNOWN_MISSES[name]


def test_every_capability_keeps_its_share(misses):
    shares = {k: own.count(None) / len(own) for k, own in misses.items() if k not in KNOWN_MISSES}
    assert shares.keys() == LEAST_RIGHT.keys()
    assert {name: share for name, share in shares.items() if share < LEAST_RIGHT[name]} == {}
