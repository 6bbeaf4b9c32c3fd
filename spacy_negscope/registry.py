"""Every name that a config can use. spaCy imports this with each Language, so it stays light."""

import warnings
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import Any, cast

from spacy.language import Language
from spacy.tokens import Doc, Span
from spacy.training import Example
from spacy.util import registry
from thinc.api import Model, Optimizer

from .core.errors import NegscopeError, check_choice, require
from .core.kinds import ASSERTION_KINDS, CUE, HEDGE, NEGATION, REACH, SCOPE
from .lang import ENGLISH, PROFILES

SMALL_ENCODER = ENGLISH.encoder


@Language.factory(
    "negation_scope",
    assigns=["doc.spans"],
    default_config={
        "model": {"@architectures": "spacy_negscope.Compact.v1"},
        "cues": "predict",
        "negation_convention": "bioscope",
        "hedge_convention": "bioscope",
        "context": False,
        "include_cue": False,
        "extra_cues": None,
        "ignore_cues": None,
        "compat": None,
        "loss": {"@misc": "spacy_negscope.boundary_shift_loss.v1"},
        "scorer": {"@scorers": "spacy_negscope.scorer.v1"},
    },
    default_score_weights={
        **{f"{table[kind]}_f": 0.25 for kind in ASSERTION_KINDS for table in (CUE, SCOPE)},
        **{f"{REACH[kind]}_f": 0.0 for kind in ASSERTION_KINDS},
    },
)
def make_negation_scope(
    nlp: Language,
    name: str,
    model: Model,
    cues: str,
    negation_convention: str,
    hedge_convention: str,
    context: bool,
    include_cue: bool,
    extra_cues: dict[str, list[str]] | None,
    ignore_cues: list[str] | None,
    compat: list[str] | None,
    loss: Callable,
    scorer: Callable | None,
) -> Any:
    from .pipeline.compat import Compat
    from .pipeline.component import NegationScope
    from .pipeline.loss import Loss
    from .pipeline.steering import Steering

    for setting, value in (("include_cue", include_cue), ("context", context)):
        if not isinstance(value, bool):
            raise NegscopeError(f"{setting} cannot be {value!r}. Use true or false.")
    if not isinstance(loss, Loss):
        raise NegscopeError("loss must come from spacy_negscope.boundary_shift_loss.v1.")
    component = NegationScope(
        nlp.vocab,
        cast(Any, model),
        name,
        cues=cues,
        conventions={NEGATION: negation_convention, HEDGE: hedge_convention},
        context=context,
        include_cue=include_cue,
        steering=Steering(extra_cues or {}, ignore_cues or []),
        compat=Compat(compat or [], context),
        loss=loss,
        scorer=scorer,
    )
    for message in _clashes(nlp, component):
        warnings.warn(message, stacklevel=2)
    return component


def _clashes(nlp: Language, component: Any) -> Iterator[str]:
    from .pipeline.extensions import register
    from .runtime.compact import Compact

    if taken := [name for name in register() if component.context or ".context" not in name]:
        yield (
            f"Other code has registered {', '.join(taken)}, and that stays, so it does not give "
            f"the answers of {component.name}. Rename yours, or read the span groups."
        )
    alike = (name for name, other in nlp.pipeline if type(other) is type(component))
    twins = [name for name in alike if name != component.name]
    if twins and component.cues == "predict":
        yield (
            f"{component.name} and {twins[0]} write the same span groups, so the later one "
            "replaces the results of the other. Use a pipeline for each."
        )
    model = component.model
    bundled = {code: profile for code, profile in PROFILES.items() if profile.model}
    if isinstance(model, Compact) and model.is_bundled and nlp.lang not in bundled:
        names = ", ".join(f"{profile.name} ({code})" for code, profile in bundled.items())
        yield (
            f"No model is bundled for the language {nlp.lang!r}, so the English one is used. "
            f"There are models for: {names}. Set model.path to use your own."
        )


@registry.architectures("spacy_negscope.Compact.v1")
def compact(
    path: str | None = None,
    threads: int | None = None,
    provider: str = "CPUExecutionProvider",
    gate: bool = True,
    mode: str = "balanced",
) -> Model:
    from .runtime.compact import Compact, Settings

    return Compact(path, Settings(threads, provider, gate, mode))


def _networks(module: str) -> Any:
    return require(f"spacy_negscope.networks.{module}", "train")


def _encoder(name: str, pooling: str, train_embeddings: bool, markers: bool) -> Model:
    check_choice("pooling", pooling, ("mean", "first"))
    return _networks("tok2vec").transformer(
        name, pooling=pooling, train_embeddings=train_embeddings, markers=markers, line_marks=True
    )


@registry.architectures("spacy_negscope.Small.v1")
def small(name: str = SMALL_ENCODER, width: int = 128, depth: int = 4) -> Model:
    dilations = [2 ** (number % 3) for number in range(depth)]
    return _networks("tok2vec").small(name, width=width, dilations=dilations)


@registry.architectures("spacy_negscope.Encoder.v1")
def encoder(
    name: str = SMALL_ENCODER, pooling: str = "mean", train_embeddings: bool = False
) -> Model:
    return _encoder(name, pooling, train_embeddings, markers=False)


@registry.architectures("spacy_negscope.Listener.v1")
def listener(
    tok2vec: Model, hidden: int = 96, dropout: float = 0.1, lr_scale: float = 1.0, depth: int = 2
) -> Model:
    settings = {"hidden": hidden, "depth": depth, "dropout": dropout, "lr_scale": lr_scale}
    return _networks("layers").Listener(tok2vec, **settings)


@registry.architectures("spacy_negscope.Marker.v1")
def marker(
    name: str = "FacebookAI/roberta-base",
    pooling: str = "mean",
    train_embeddings: bool = False,
    hidden: int = 128,
    dropout: float = 0.1,
    lr_scale: float = 1.0,
) -> Model:
    marked = _encoder(name, pooling, train_embeddings, markers=True)
    settings = {"hidden": hidden, "depth": 0, "dropout": dropout, "lr_scale": lr_scale}
    return _networks("layers").Marker(marked, **settings)


@registry.misc("spacy_negscope.boundary_shift_loss.v1")
def boundary_shift_loss(
    alpha: float = 0.2,
    warmup_epochs: int = 5,
    boundary: str = "shift",
    class_weights: bool = False,
    cue_weight: float = 2.0,
    reach_weight: float = 0.5,
) -> Callable:
    from .pipeline.loss import Loss

    return Loss(alpha, warmup_epochs, boundary, class_weights, cue_weight, reach_weight)


@registry.callbacks("spacy_negscope.count_epochs.v1")
def count_epochs() -> Callable[[Language, dict[str, Any]], None]:
    from .training.clock import Timekeeper

    return Timekeeper()


@registry.callbacks("spacy_negscope.tune_transformer.v1")
def tune_transformer(train_embeddings: bool = False) -> Callable[[Language, dict[str, Any]], None]:
    return require("spacy_negscope.training.hooks", "train").Tuner(train_embeddings)


@registry.callbacks("spacy_negscope.prune.v1")
def prune(heads: int, neurons: int, layers: int | None = None) -> Callable[[Language], Language]:
    hooks = require("spacy_negscope.training.hooks", "train")
    return partial(hooks.prune_pipeline, heads=heads, neurons=neurons, layers=layers)


@registry.optimizers("spacy_negscope.AdamW.v1")
def adamw(learn_rate: float, schedule: str = "linear", weight_decay: float = 0.01) -> Optimizer:
    optimizer = require("spacy_negscope.training.optimizer", "train")
    return optimizer.AdamW(learn_rate, schedule=schedule, weight_decay=weight_decay)


@registry.readers("spacy_negscope.Corpus.v1")
def corpus(
    sources: dict[str, dict[str, Any]], given_cues: bool = False, shuffle: bool = False
) -> Callable[[Language], Iterator[Example]]:
    from .training.corpus import Source, make_reader

    return make_reader([Source(**source) for source in sources.values()], given_cues, shuffle)


@registry.scorers("spacy_negscope.scorer.v1")
def scorer() -> Callable[..., dict[str, Any]]:
    from .evaluation.scorer import score_examples

    return score_examples


@registry.misc("spacy_negscope.windows.v1")
def windows() -> Callable[[Iterable[Doc]], list[list[Span]]]:
    from .pipeline.spans import WindowSpans

    return WindowSpans(edition=1, line_marks=False)


@registry.misc("spacy_negscope.windows.v2")
def lined_windows() -> Callable[[Iterable[Doc]], list[list[Span]]]:
    from .pipeline.spans import WindowSpans

    return WindowSpans(edition=2, line_marks=True)
