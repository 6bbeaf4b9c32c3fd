"""The bundled model in its default mode, on cases and templates that it never trained on."""

import pytest
from helpers import mention, pipeline

from scripts import accuracy, behaviour, mention_sets, peers

# Exactly the cases that it gets wrong, so that a new model shows both its gains and its losses.
KNOWN_MISSES = {
    "assertions": set(),
    "faults": {
        "Difficult intubation: no prior history",
        "I have never had a headache as bad as this one.",
        "She was started on inhaled NO for hypoxia.",
    },
    "contexts": set(),
}
LEAST_RIGHT = {
    "plain denials": 0.995,
    "plain affirmations": 0.99,
    "plain hedges": 0.97,
    "lists with or": 0.99,
    "lists without or": 0.99,
    "lists that end": 0.95,
    "headings over lists": 0.99,
    "endings": 0.99,
    "composed cues": 0.99,
    "mention with its place": 0.99,
    "signs and boxes": 0.95,
    "bullets are no cues": 0.99,
    "line breaks": 0.99,
    "family": 0.97,
    "historical": 0.98,
    "conditional": 0.97,
    "planned": 0.97,
    "sections": 0.95,
    "no context": 0.93,
    "the peers' triggers": 0.98,
    "letter case": 0.98,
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


@pytest.mark.parametrize("mode", ["balanced", "fast"])
@pytest.mark.parametrize("bullet", ["-", "{}."])
def test_a_long_list_is_denied_up_to_its_turn(mode, bullet):
    nlp = pipeline(model={"mode": mode})
    sites = "back neck knee hip wrist ankle jaw ear eye rib heel calf".split()
    denied = [f"{site} {word}" for word in ("pain", "swelling", "stiffness") for site in sites]
    items = [*denied, "but she reports nausea"]
    doc = nlp("Denies:\n" + "\n".join(f"{bullet.format(n)} {x}" for n, x in enumerate(items, 1)))
    assert [item for item in denied if mention(doc, item)._.assertion != "negated"] == []
    assert mention(doc, "nausea")._.assertion == "affirmed"
