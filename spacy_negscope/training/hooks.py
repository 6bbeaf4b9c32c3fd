"""Callbacks that change an encoder before or while it trains."""

from itertools import islice
from typing import Any
from weakref import WeakSet

import torch
from spacy.language import Language
from spacy.util import resolve_dot_names

from ..core.errors import NegscopeError
from ..export.model import find_component
from ..lang import profile_of
from ..networks.cpu import has_bf16, pool_dropout
from ..networks.encoder import Encoder
from ..networks.prune import prune
from ..networks.tok2vec import shim_of
from ..runtime.windows import make_windows
from .clock import Timekeeper

_REFIT_SENTENCES = 1200


class Tuner(Timekeeper):
    """Also makes the `transformer` component train as Encoder.v1 does."""

    def __init__(self, train_embeddings: bool):
        super().__init__()
        self.train_embeddings = train_embeddings
        self.tuned: WeakSet[torch.nn.Module] = WeakSet()

    def __call__(self, nlp: Language, info: dict[str, Any]) -> None:
        super().__call__(nlp, info)
        for _, pipe in nlp.pipeline:
            module = getattr(getattr(pipe, "model", None), "transformer", None)
            if module is not None and module not in self.tuned:
                self.tuned.add(module)
                module.get_input_embeddings().requires_grad_(self.train_embeddings)
                pool_dropout(module)
                if has_bf16(module.device.type):
                    _train_in_bf16(module)


def _train_in_bf16(module: Any) -> None:
    """Thinc's own mixed precision is float16, and raises on a CPU."""
    opened: list[torch.autocast] = []

    def enter(module: Any, arguments: Any) -> None:
        opened.append(torch.autocast(module.device.type, torch.bfloat16, enabled=module.training))
        opened[-1].__enter__()

    def leave(module: Any, arguments: Any, output: Any) -> None:
        opened.pop().__exit__(None, None, None)
        for name, value in list((output or {}).items()):  # numpy has no bf16
            if isinstance(value, torch.Tensor):
                output[name] = value.float()

    module.register_forward_pre_hook(enter)
    module.register_forward_hook(leave, always_call=True)


def prune_pipeline(nlp: Language, **sizes: Any) -> Language:
    """Narrow the component's own encoder, unless it is that narrow already."""
    shim = shim_of(find_component(nlp).model.tok2vec)
    if not (shim and isinstance(encoder := shim.module, Encoder)):
        raise NegscopeError("Only spacy_negscope.Encoder.v1 can be pruned. Use it as the tok2vec.")
    own = encoder.transformer.config
    now = {"heads": encoder.spec.get("attention_heads"), "neurons": own.intermediate_size}
    if {**sizes, "layers": sizes["layers"] or own.num_hidden_layers} != {
        **now,
        "layers": own.num_hidden_layers,
    }:
        config = nlp.config.interpolate()
        (corpus,) = resolve_dot_names(config, [config["training"]["train_corpus"]])
        docs = [example.predicted for example in islice(corpus(nlp), _REFIT_SENTENCES)]
        shim.module = prune(
            encoder, encoder.splitter(make_windows(docs, profile_of(nlp.lang))), **sizes
        )
    return nlp
