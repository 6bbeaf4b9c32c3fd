"""Our encoders as thinc models from Docs to token vectors."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy
import torch
from spacy.tokens import Doc
from thinc.api import Model, get_torch_default_device, torch2xp, xp2torch
from thinc.types import Floats2d
from torch import Tensor

from ..lang import profile_of
from ..runtime import bundle
from ..runtime.layout import EDITION
from ..runtime.windows import make_windows
from .encoder import Encoder
from .restore import build_encoder, restore_encoder
from .shim import ModuleShim
from .small import SmallEncoder

Tok2Vec = Model[list[Doc], list[Floats2d]]


class EncoderShim(ModuleShim):
    """`start` makes the module where nothing was loaded."""

    def __init__(self, start: Callable[[], Encoder | SmallEncoder], *, small: bool = False):
        super().__init__(build_encoder)
        self.start, self.small = start, small


def transformer(name: str, **settings: Any) -> Tok2Vec:
    return _wrap(EncoderShim(partial(Encoder.pretrained, name, **settings)))


def small(name: str, **settings: Any) -> Tok2Vec:
    return _wrap(EncoderShim(partial(_new_small, name, **settings), small=True))


def _new_small(name: str, **settings: Any) -> SmallEncoder:
    """`name` is an exported model or a Hugging Face encoder, whose word pieces it takes."""
    folder: Path = bundle.locate(name)
    source = (
        restore_encoder(bundle.read(folder))
        if (folder / bundle.META).exists()
        else Encoder.pretrained(name, train_embeddings=False, line_marks=True)
    )
    spec = source.spec
    return SmallEncoder.pretrained(
        source.table, spec["tokenizer"], line_marks=spec["line_marks"], **settings
    )


def _wrap(shim: EncoderShim) -> Tok2Vec:
    return Model("negscope_encoder", _forward, init=_init, shims=[shim], dims={"nO": None})


def shim_of(tok2vec: Model) -> EncoderShim | None:
    """What holds the encoder, if this is one of ours."""
    return next((shim for shim in tok2vec.shims if isinstance(shim, EncoderShim)), None)


def _init(model: Any, X: Any = None, Y: Any = None) -> None:
    (shim,) = model.shims
    if not shim.is_set:
        shim.module = shim.start()
        shim.module.spec["edition"] = EDITION
    model.set_dim("nO", shim.module.width, force=True)


def _forward(model: Any, docs: list[Doc], is_train: bool) -> tuple[list[Any], Callable]:
    (shim,) = model.shims
    edition = shim.module.spec.get("edition", 1)
    windows = make_windows(docs, profile_of(docs[0].lang_ if docs else ""), edition)
    lengths = [len(doc) for doc in docs]
    with shim.running(is_train) as encoder:
        vectors = torch.zeros(sum(lengths), encoder.width, device=get_torch_default_device())
        if len(windows):
            owned = windows.rows.owned
            vectors[to_tensor(windows.token_numbers[owned])] = encoder(windows)[to_tensor(owned)]

    def backprop(d_outputs: list[Any]) -> list[Doc]:
        if vectors.requires_grad:
            vectors.backward(to_tensor(model.ops.xp.concatenate(d_outputs)))
        return docs

    return split_by_doc(model, vectors, lengths), backprop


def split_by_doc(model: Model, vectors: Tensor, lengths: list[int]) -> list[Any]:
    array = torch2xp(vectors.contiguous(), ops=model.ops)
    return model.ops.xp.split(array, numpy.cumsum(lengths)[:-1].tolist()) if lengths else []


def to_tensor(array: Any) -> Tensor:
    return xp2torch(array, device=get_torch_default_device())
