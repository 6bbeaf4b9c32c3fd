import re

import numpy
import pytest
import spacy
from helpers import pipeline, record

from spacy_negscope.core.records import Record
from spacy_negscope.pipeline.loss import shift_maps
from spacy_negscope.runtime import layout
from spacy_negscope.runtime.exchange import Scores
from spacy_negscope.runtime.scopes import between_boundaries
from spacy_negscope.training.augment import Augmenter
from spacy_negscope.training.corpus import make_example
from spacy_negscope.training.optimizer import AdamW

MODEL = {
    "@architectures": "spacy_negscope.Listener.v1",
    "tok2vec": {"@architectures": "spacy_negscope.Encoder.v1"},
}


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


def loss_of(gold, epoch=None, rng=None, **settings):
    """What the component's get_loss gives for even odds, or for random scores."""
    nlp = pipeline(model=MODEL, loss={"reach_weight": 0, **settings})
    pipe, examples = nlp.get_pipe("negation_scope"), [make_example(nlp, gold)]
    pipe.clock.epoch = epoch
    request = pipe.targets(examples).request
    shapes = [
        (len(examples[0]), pipe.layout.width),
        (len(request.queries.rows), layout.N_SCOPE_SCORES),
    ]
    scores = Scores(*(rng.normal(size=shape) if rng else numpy.zeros(shape) for shape in shapes))
    return *pipe.get_loss(examples, scores), lambda other: pipe.get_loss(examples, other)[0], scores


def test_a_convention_teaches_nothing_against_a_type_that_it_lacks():
    nlp = pipeline(model=MODEL)
    pipe = nlp.get_pipe("negation_scope")
    for label in ("epistemic", "doxastic", "dynamic"):
        pipe.add_label(label)
    gold = record("we think it should hold", ("doxastic", "think", ""), ("epistemic", "should", ""))
    examples = [make_example(nlp, gold)]
    rows = len(pipe.targets(examples).request.queries.rows)
    even = Scores(numpy.zeros((5, pipe.layout.width)), numpy.zeros((rows, layout.N_SCOPE_SCORES)))
    should = pipe.get_loss(examples, even)[1].cues[3, pipe.layout.types]
    assert should.tolist() == pytest.approx([-0.5, 0.5, 0])


def test_the_gradient_is_that_of_the_loss():
    gold = record("it is not very warm", ("negation", "not", "very warm"))
    rng = numpy.random.default_rng(0)
    value, gradient, loss, scores = loss_of(gold, 9, rng, reach_weight=0.5)
    cues, scopes = (1e-5 * rng.normal(size=own.shape) for own in (scores.cues, scores.scopes))
    change = loss(Scores(scores.cues + cues, scores.scopes + scopes)) - value
    assert change == pytest.approx(
        (gradient.cues * cues).sum() + (gradient.scopes * scopes).sum(), rel=1e-3
    )


@pytest.mark.parametrize(
    ("starts", "ends", "inside"),
    [(".B...", "...B.", ".SSS."), ("B..B.", ".B..B", "SS.SS"), ("...B.", ".B...", ".....")],
)
def test_a_scope_from_the_boundaries_alone(starts, ends, inside):
    scores = numpy.zeros((5, layout.N_SCOPE_SCORES))
    for head, tags in ((layout.START_HEAD, starts), (layout.END_HEAD, ends)):
        scores[:, head.start + layout.BOUNDARY] = [1 if tag == "B" else -1 for tag in tags]
    assert "".join(".S"[flag] for flag in between_boundaries(scores).tolist()) == inside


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
    value, gradient, *_ = loss_of(gold, epoch, cue_weight=0, **settings)
    assert value == pytest.approx(3 * numpy.log(3))
    # At even odds, the right one of three classes has the gradient -2/3.
    heads = (layout.SCOPE_HEAD, layout.START_HEAD, layout.END_HEAD)
    assert [-1.5 * gradient.scopes[0, head].min() for head in heads] == pytest.approx(weights)


def test_what_is_not_annotated_is_not_taught():
    gold = Record("maybe not", layers=frozenset(["neg_cue"]), conventions={"negation": "sherlock"})
    gradient = loss_of(gold)[1].cues
    slots = pipeline(model=MODEL).get_pipe("negation_scope").layout
    taught = [slot for slot in slots.slots if gradient[:, slots.tags(slot)].any()]
    assert taught == ["negation/sherlock"]


def test_class_weights_balance_the_tags():
    gold = record("it is not warm", ("negation", "not", ""), layers=frozenset(["neg_cue"]))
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
            scope = "".join(item.words(mark.scope).lower().split())
            assert re.fullmatch("heat,sw[eli]{3,5}ngorpus", scope)  # it may be misspelt
