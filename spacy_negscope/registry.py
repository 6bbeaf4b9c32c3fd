"""Every name that a config can use. spaCy imports this with each Language, so it stays light."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any

from spacy.language import Language
from spacy.tokens import Doc, Span
from spacy.training import Example
from spacy.util import registry
from thinc.api import Model, Optimizer

from .errors import NegscopeError, check_choice, require
from .records import CUE, HEDGE, KINDS, NEGATION, REACH, SCOPE

SMALL_ENCODER = "sentence-transformers/all-MiniLM-L6-v2"


@Language.factory(
    "negation_scope",
    assigns=["doc.spans"],
    default_config={
        "model": {"@architectures": "spacy_negscope.Compact.v1"},
        "cues": "predict",
        "negation_convention": "bioscope",
        "hedge_convention": "bioscope",
        "include_cue": False,
        "extra_cues": None,
        "ignore_cues": None,
        "compat": None,
        "loss": {"@misc": "spacy_negscope.boundary_shift_loss.v1"},
        "scorer": {"@scorers": "spacy_negscope.scorer.v1"},
    },
    default_score_weights={
        **{f"{table[kind]}_f": 0.25 for kind in KINDS for table in (CUE, SCOPE)},
        **{f"{layer}_f": 0.0 for layer in REACH.values()},
    },
)
def make_negation_scope(
    nlp: Language,
    name: str,
    model: Model,
    cues: str,
    negation_convention: str,
    hedge_convention: str,
    include_cue: bool,
    extra_cues: dict[str, list[str]] | None,
    ignore_cues: list[str] | None,
    compat: list[str] | None,
    loss: Callable,
    scorer: Callable | None,
) -> Any:
    from .pipeline.compat import Compat
    from .pipeline.component import NegationScope
    from .pipeline.steering import Steering
    from .training.loss import Loss

    if not isinstance(include_cue, bool):
        raise NegscopeError(f"include_cue cannot be {include_cue!r}. Use true or false.")
    if not isinstance(loss, Loss):
        raise NegscopeError("loss must come from spacy_negscope.boundary_shift_loss.v1.")
    return NegationScope(
        nlp.vocab,
        model,
        name,
        cues=cues,
        conventions={NEGATION: negation_convention, HEDGE: hedge_convention},
        include_cue=include_cue,
        steering=Steering(extra_cues or {}, ignore_cues or []),
        compat=Compat(compat or []),
        loss=loss,
        scorer=scorer,
    )


@registry.architectures("spacy_negscope.Compact.v1")
def compact(
    path: str | None = None,
    threads: int | None = None,
    provider: str = "CPUExecutionProvider",
    gate: bool = True,
) -> Model:
    from .runtime.compact import build_compact

    return build_compact(path, threads=threads, provider=provider, gate=gate)


def _encoder(name: str, pooling: str, train_embeddings: bool, markers: bool) -> Model:
    check_choice("pooling", pooling, ("mean", "first"))
    return require("spacy_negscope.training.layers", "train").build_encoder(
        name, pooling=pooling, train_embeddings=train_embeddings, markers=markers, line_marks=True
    )


@registry.architectures("spacy_negscope.Encoder.v1")
def encoder(
    name: str = SMALL_ENCODER, pooling: str = "mean", train_embeddings: bool = False
) -> Model:
    return _encoder(name, pooling, train_embeddings, markers=False)


@registry.architectures("spacy_negscope.Listener.v1")
def listener(
    tok2vec: Model, hidden: int = 96, dropout: float = 0.1, lr_scale: float = 1.0
) -> Model:
    layers = require("spacy_negscope.training.layers", "train")
    return layers.build_network(
        layers.LISTENER, tok2vec, hidden=hidden, depth=2, dropout=dropout, lr_scale=lr_scale
    )


@registry.architectures("spacy_negscope.Marker.v1")
def marker(
    name: str = "FacebookAI/roberta-base",
    pooling: str = "mean",
    train_embeddings: bool = False,
    hidden: int = 128,
    dropout: float = 0.1,
    lr_scale: float = 1.0,
) -> Model:
    layers = require("spacy_negscope.training.layers", "train")
    marked = _encoder(name, pooling, train_embeddings, markers=True)
    return layers.build_network(
        layers.MARKER, marked, hidden=hidden, depth=0, dropout=dropout, lr_scale=lr_scale
    )


@registry.misc("spacy_negscope.boundary_shift_loss.v1")
def boundary_shift_loss(
    alpha: float = 0.2,
    warmup_epochs: int = 5,
    boundary: str = "shift",
    class_weights: bool = False,
    cue_weight: float = 2.0,
    reach_weight: float = 0.5,
) -> Callable:
    from .training.loss import Loss

    return Loss(alpha, warmup_epochs, boundary, class_weights, cue_weight, reach_weight)


@registry.callbacks("spacy_negscope.count_epochs.v1")
def count_epochs() -> Callable[[Language, dict[str, Any]], None]:
    def tell(nlp: Language, info: dict[str, Any]) -> None:
        for name in nlp.pipe_names:
            if nlp.get_pipe_meta(name).factory == "negation_scope":
                pipe: Any = nlp.get_pipe(name)
                pipe.epoch = info["epoch"]

    return tell


@registry.optimizers("spacy_negscope.AdamW.v1")
def adamw(learn_rate: float, schedule: str = "linear", weight_decay: float = 0.01) -> Optimizer:
    optimizer = require("spacy_negscope.training.optimizer", "train")
    return optimizer.AdamW(learn_rate, schedule=schedule, weight_decay=weight_decay)


@registry.readers("spacy_negscope.Corpus.v1")
def corpus(
    sources: dict[str, dict[str, Any]], given_cues: bool = False
) -> Callable[[Language], Iterator[Example]]:
    from .training.corpus import Source, make_reader

    return make_reader([Source(**source) for source in sources.values()], given_cues)


@registry.scorers("spacy_negscope.scorer.v1")
def scorer() -> Callable[..., dict[str, Any]]:
    from .evaluation.scorer import score_examples

    return score_examples


def _window_spans(docs: Iterable[Doc]) -> list[list[Span]]:
    from .runtime.windows import make_windows

    # The transformer component fails on a batch of blank Docs that has no span at all.
    return [
        [doc[w.tokens[0] : w.tokens[-1] + 1] for w in make_windows(doc)] or [doc[:]] * bool(doc)
        for doc in docs
    ]


@registry.misc("spacy_negscope.windows.v1")
def windows() -> Callable[[Iterable[Doc]], list[list[Span]]]:
    """A span getter for spacy-transformers that cuts text as the exported model will."""
    return _window_spans
