import numpy
import pytest
import spacy
from helpers import record
from spacy_negscope.runtime.interface import Reading
from spacy_negscope.training.loss import shift_maps
from spacy_negscope.training.targets import make_target

from spacy_negscope.core.kinds import (
    CUE,
)
from spacy_negscope.core.records import Record
from spacy_negscope.runtime import interface
from spacy_negscope.runtime.windows import make_windows
from spacy_negscope.training.augment import Augmenter
from spacy_negscope.training.optimizer import AdamW

make_loss = spacy.registry.misc.get("spacy_negscope.boundary_shift_loss.v1")
CONVENTIONS = {"negation": "bioscope", "hedge": "bioscope"}


@pytest.mark.parametrize(
    ("scope", "starts", "ends"),
    [
        (".SSS.", "RBLLL", "RRRBL"),
        ("..S..", "RRBLL", "RRBLL"),
        ("SS..SS", "BLRRBL", "RBLRRB"),  # a gap, and in each map a tie
        ("S..S", "BLRB", "BLRB"),
        ("S.S", "BRB", "BRB"),
        ("...", "???", "???"),
    ],
)
def test_shift_maps(scope, starts, ends):
    maps = shift_maps(numpy.array([tag == "S" for tag in scope]))
    assert ["".join("LRB?"[label] for label in labels) for labels in maps] == [starts, ends]


def loss_of(gold, epoch=None, **settings):
    (window,) = make_windows(spacy.blank("en")(gold.text))
    target = make_target(window, gold, CONVENTIONS, [])
    scopes = numpy.zeros((1, len(window), interface.N_SCOPE_SCORES)) if target.queries else None
    reading = Reading(numpy.zeros((len(window), 25)), target.queries, scopes)
    value, (gradient,) = make_loss(reach_weight=0, **settings)([reading], [target], epoch)
    return value, gradient


@pytest.mark.parametrize(
    ("epoch", "settings", "weights"),
    [
        (5, {}, [0.2, 0.4, 0.4]),
        (4, {}, [1, 0, 0]),
        (0, {"warmup_epochs": 0, "alpha": 0.5}, [0.5, 0.25, 0.25]),
        (9, {"boundary": "none"}, [1, 0, 0]),
        (0, {"boundary": "only"}, [0, 0.5, 0.5]),
    ],
)
def test_weights_of_the_three_heads(epoch, settings, weights):
    gold = record("not very warm", ("negation", "not", "very warm"))
    value, gradient = loss_of(gold, epoch, cue_weight=0, **settings)
    assert value == pytest.approx(3 * numpy.log(3))
    # At even odds, the right one of three classes has the gradient -2/3.
    heads = (interface.SCOPE_HEAD, interface.START_HEAD, interface.END_HEAD)
    assert [-1.5 * gradient.scopes[0, 0, head].min() for head in heads] == pytest.approx(weights)


def test_what_is_not_annotated_is_not_taught():
    gold = Record(
        "maybe not", layers=frozenset([CUE["negation"]]), conventions={"negation": "sherlock"}
    )
    gradient = loss_of(gold)[1].cues
    assert [gradient[:, interface.tags_of(task)].any() for task in range(4)] == [
        False,
        True,
        False,
        False,
    ]


def test_class_weights_balance_the_tags():
    gold = record("it is not warm", ("negation", "not", "warm"), layers=frozenset(["neg_cue"]))
    gradient = loss_of(gold, class_weights=True)[1].cues
    assert gradient[2].min() == pytest.approx(3 * gradient[0].min())


def test_plateau_halves_after_three_epochs_and_then_waits_for_two():
    optimizer, rates = AdamW(1.0, schedule="plateau", weight_decay=0), []
    for epochs in range(1, 10):
        optimizer.follow(0, [0.5] * epochs)
        rates.append(optimizer.learn_rate)
    assert rates == [1, 1, 1, 0.5, 0.5, 0.5, 0.5, 0.5, 0.25]


def test_augmenting_keeps_marks_on_their_words():
    spacy.util.fix_random_seed(0)
    gold = record(
        "Mild pain, but no heat, swelling or pus.", ("negation", "no", "heat, swelling or pus")
    )
    changed = Augmenter([gold])([gold] * 300, 1.0)
    assert len({item.text for item in changed}) > 40
    for item in changed:
        for mark in item.marks:
            assert item.words(mark.cue).lower() == "no"
            assert "".join(item.words(mark.scope).lower().split()) == "heat,swellingorpus"
