"""The thinc models behind the Encoder, Listener and Marker architectures."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy
import torch
from spacy.tokens import Doc
from thinc.api import Model, get_torch_default_device, torch2xp, xp2torch
from thinc.types import Floats2d
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from ..errors import NegscopeError
from ..runtime.interface import Job, Query, Reading, distances
from ..runtime.windows import make_windows
from .encoder import Encoder
from .heads import Heads
from .shim import ModuleShim

Network = Model[Job, list[Reading]]
ENCODER, LISTENER, MARKER = "negscope_encoder", "listener", "marker"
_CUES_AT_ONCE = 256


def build_encoder(name: str, **settings: Any) -> Model[list[Doc], list[Floats2d]]:
    init = partial(_init_encoder, name, settings)
    return Model(ENCODER, _encode, init=init, shims=[ModuleShim(Encoder)], dims={"nO": None})


def _init_encoder(name: str, settings: dict, model: Any, X: Any = None, Y: Any = None) -> None:
    shim = model.shims[0]
    if not shim.is_set:
        shim.module = Encoder.pretrained(name, **settings)
    model.set_dim("nO", shim.module.width, force=True)


def build_network(name: str, encoder: Model, *, lr_scale: float, **spec: Any) -> Network:
    return Model(
        name,
        _listen if name == LISTENER else _mark,
        init=partial(_init_network, spec),
        layers=[encoder],
        refs={"tok2vec": encoder},
        shims=[ModuleShim(Heads, lr_scale)],
        attrs={"n_types": 0},
    )


def _init_network(spec: dict, model: Any, X: Job | None = None, Y: Any = None) -> None:
    encoder, shim = model.layers[0], model.shims[0]
    encoder.initialize(X=X.docs if X else None)
    if not shim.is_set:
        shim.module = Heads({**spec, "width": _width(encoder), "types": model.attrs["n_types"]})


def _width(tok2vec: Model) -> int:
    for node in (tok2vec, *(node for node in tok2vec.walk() if "listener" in node.name)):
        if node.has_dim("nO"):
            return node.get_dim("nO")
    raise NegscopeError("The encoder's width is unknown. Put it before negation_scope.")


def _encode(model: Any, docs: list[Doc], is_train: bool) -> tuple[list[Any], Callable]:
    windows = [window for i, doc in enumerate(docs) for window in make_windows(doc, i)]
    with model.shims[0].running(is_train) as encoder:
        vectors = encoder(encoder.splitter(windows))
    outputs = [model.ops.alloc2f(len(doc), encoder.width) for doc in docs]
    for window, tensor in zip(windows, vectors, strict=True):
        owned = slice(window.owned.start, window.owned.stop)
        outputs[window.doc][window.tokens[owned]] = model.ops.asarray(torch2xp(tensor[owned]))

    def backprop(d_outputs: list[Any]) -> list[Doc]:
        gradients = [torch.zeros_like(tensor) for tensor in vectors]
        for window, gradient in zip(windows, gradients, strict=True):
            owned = slice(window.owned.start, window.owned.stop)
            gradient[owned] = _tensor(d_outputs[window.doc][window.tokens[owned]])
        if vectors:
            torch.autograd.backward(vectors, gradients)
        return docs

    return outputs, backprop


def _listen(model: Any, job: Job, is_train: bool) -> tuple[list[Reading], Callable]:
    tok2vec = model.layers[0]
    if not is_train:
        _check_upstream(tok2vec, job.docs)
    arrays, backprop_tok2vec = tok2vec(job.docs, is_train)
    inputs = [_tensor(arrays[w.doc][w.tokens]).requires_grad_(is_train) for w in job.windows]
    with model.shims[0].running(is_train) as heads:
        readings, backprop_heads = read(
            heads, job, lambda numbers: [inputs[i] for i in numbers], None
        )

    def backprop(gradients: list[Reading]) -> Job:
        backprop_heads(gradients)
        d_arrays = [model.ops.alloc2f(*array.shape) for array in arrays]
        for window, tensor in zip(job.windows, inputs, strict=True):
            if tensor.grad is not None:
                d_arrays[window.doc][window.tokens] += model.ops.asarray(torch2xp(tensor.grad))
        backprop_tok2vec(d_arrays)  # exactly once, even with no cue: a shared encoder waits for it
        return job

    return readings, backprop


def _check_upstream(tok2vec: Model, docs: list[Doc]) -> None:
    """A listener whose encoder has not run would answer with zeros."""
    names = {node.name for node in tok2vec.walk()}
    for doc in filter(len, docs):
        if ("transformer-listener" in names and doc._.trf_data is None) or (
            "tok2vec-listener" in names and not doc.tensor.size
        ):
            raise NegscopeError(
                "negation_scope listens to an encoder that has not run on this Doc. "
                "Enable the transformer or tok2vec component, and put it first."
            )


def _mark(model: Any, job: Job, is_train: bool) -> tuple[list[Reading], Callable]:
    with (
        model.layers[0].shims[0].running(is_train) as encoder,
        model.shims[0].running(is_train) as heads,
    ):
        pieces = encoder.splitter(job.windows)
        return read(
            heads,
            job,
            lambda numbers: encoder([pieces[i] for i in numbers]),
            lambda asked: encoder(
                [pieces[i].marked(query.positions, *encoder.markers) for i, query in asked]
            ),
        )


def read(
    heads: Heads,
    job: Job,
    plain: Callable[[list[int]], list[Tensor]],
    marked: Callable[[list[tuple[int, Query]]], list[Tensor]] | None,
) -> tuple[list[Reading], Callable]:
    """Score cues on the `plain` vectors of windows, and scopes on the `marked` ones, if any."""
    readings = [Reading() for _ in job.windows]
    outputs = []
    tagged = [i for i, tasks in enumerate(job.tasks) if tasks]
    if tagged:
        features = numpy.concatenate([job.windows[i].features for i in tagged])
        outputs.append(heads.cues(torch.cat(plain(tagged)), _tensor(features)))
        ends = numpy.cumsum([len(job.windows[i]) for i in tagged])
        for i, scores in zip(tagged, numpy.split(_array(outputs[0]), ends[:-1]), strict=True):
            readings[i].cues = scores
    for i, reading in enumerate(readings):
        reading.queries = job.ask(i, reading.cues)
    asked = [(i, query) for i, reading in enumerate(readings) for query in reading.queries]
    rows: list[numpy.ndarray] = []
    for start in range(0, len(asked), _CUES_AT_ONCE):
        batch = asked[start : start + _CUES_AT_ONCE]
        lengths = [len(job.windows[i]) for i, _ in batch]
        scores = heads.scopes(
            pad_sequence(marked(batch) if marked else plain([i for i, _ in batch]), True),
            _pad([job.windows[i].features for i, _ in batch]),
            _pad([distances(query, len(job.windows[i])) for i, query in batch]),
            _tensor(numpy.array([query.task for _, query in batch])),
            _tensor(numpy.array(lengths)),
        )
        outputs.append(scores[_pad([numpy.ones(length, bool) for length in lengths])])
        rows += numpy.split(_array(outputs[-1]), numpy.cumsum(lengths)[:-1])
    remaining = iter(rows)
    for i, reading in enumerate(readings):
        if reading.queries:
            reading.scopes = numpy.stack([next(remaining) for _ in reading.queries])
            for index, query in enumerate(reading.queries):
                job.answer(i, index, query, reading.scopes[index])

    def backprop(gradients: list[Reading]) -> Job:
        d_cues = [d.cues for d in gradients if d.cues is not None]
        d_rows = [row for d in gradients if d.scopes is not None for row in d.scopes]
        parts = [d_cues] if d_cues else []
        parts += [d_rows[i : i + _CUES_AT_ONCE] for i in range(0, len(d_rows), _CUES_AT_ONCE)]
        if outputs:
            torch.autograd.backward(outputs, [_tensor(numpy.concatenate(part)) for part in parts])
        return job

    return readings, backprop


def _tensor(array: Any) -> Tensor:
    return xp2torch(array, device=get_torch_default_device())


def _array(tensor: Tensor) -> numpy.ndarray:
    return tensor.detach().float().cpu().numpy()


def _pad(rows: Sequence[numpy.ndarray]) -> Tensor:
    return pad_sequence([_tensor(row) for row in rows], batch_first=True)
