"""The bundled model in its default mode, on cases and templates that it never trained on."""

import pytest

from scripts import accuracy, behaviour, mention_sets, peers

# Exactly the cases that it gets wrong, so that a new model shows both its gains and its losses.
KNOWN_MISSES = {"assertions": set(), "faults": set(), "contexts": set()}
LEAST_RIGHT = {}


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
