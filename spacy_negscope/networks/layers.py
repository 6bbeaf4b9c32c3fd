"""The thinc models behind the Listener and Marker architectures."""

from collections.abc import Callable, Mapping
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import numpy
import torch
from numpy.typing import NDArray
from spacy.pipeline.tok2vec import Tok2VecListener
from spacy.tokens import Doc
from thinc.api import Model
from torch import Tensor

from ..core.errors import NegscopeError
from ..runtime import bundle
from ..runtime.exchange import Queries, Request, Scores, TrainableModel, as_request
from ..runtime.layout import N_SCOPE_SCORES, Layout
from ..runtime.windows import Windows
from .heads import Heads
from .restore import restore_encoder, restore_heads
from .shim import ModuleShim
from .tok2vec import shim_of, split_by_doc, to_tensor

# Queries are padded to the longest of those that lie between two of these lengths.
_LENGTHS = (12, 24, 48)
_CUES_AT_ONCE = 256


class Network(TrainableModel):
    """An encoder, and the heads on it. Subclasses say how the heads get their vectors."""

    architecture = ""

    def __init__(self, tok2vec: Model, *, lr_scale: float, **spec: Any):
        self.heads, self._spec, self._layout = ModuleShim(Heads, lr_scale), spec, Layout().grown()
        super().__init__(
            self.architecture,
            _forward,
            init=_init,
            layers=[tok2vec],
            refs={"tok2vec": tok2vec},
            shims=[self.heads],
        )

    @property
    def tok2vec(self) -> Model:
        return self.layers[0]

    @property
    def has_weights(self) -> bool:
        return self.heads.is_set

    def prepare(self, layout: Layout, files: Mapping[str, bytes] | None = None) -> None:
        self._layout = layout
        if files is None:
            return
        own = shim_of(self.tok2vec)
        if own and own.small:
            files = bundle.small_part(files) or files
        meta = bundle.read_meta(files)
        small = "config" not in meta["encoder"] if "encoder" in meta else None
        if meta["architecture"] != self.architecture or small != (own.small if own else None):
            names = {None: "its tok2vec", False: "Encoder.v1", True: "Small.v1"}
            raise NegscopeError(
                f"The exported model is a {meta['architecture']}. "
                f"Use that architecture, with {names[small]}."
            )
        if own:
            own.module = restore_encoder(files)
            own.module.spec["edition"] = layout.edition
        else:
            self.tok2vec.from_bytes(files[bundle.TOK2VEC])
        self.heads.module = restore_heads(files).grown(Layout.from_dict(meta), layout)

    def _modules(self, folder: Path) -> list[tuple[ModuleShim, Path]]:
        shims = {"heads": self.heads, "encoder": shim_of(self.tok2vec)}
        return [(shim, folder / f"{name}.safetensors") for name, shim in shims.items() if shim]

    def save_weights(self, folder: Path) -> bytes:
        with ExitStack() as stack:
            for shim, path in self._modules(folder):
                stack.enter_context(shim.saved_in(path))
            return self.to_bytes()

    def load_weights(self, folder: Path) -> None:
        for shim, path in self._modules(folder):
            shim.load_from(path)

    def encode(self, request: Request, is_train: bool) -> tuple[Tensor | None, Callable[[], None]]:
        """A vector for each row, and what hands their gradient on once torch has found it."""
        raise NotImplementedError

    def for_queries(self, request: Request, vectors: Any, is_train: bool) -> Tensor:
        """A vector for each row of the queries."""
        assert request.queries
        return vectors.index_select(0, to_tensor(request.queries.rows))


class Listener(Network):
    """Encodes the text once, with its own encoder or a shared one."""

    architecture = "listener"

    def encode(self, request: Request, is_train: bool) -> tuple[Tensor, Callable[[], None]]:
        windows, own = request.windows, shim_of(self.tok2vec)
        if own and own.module.spec.get("edition", 1) > 1:  # it need not cut the Docs again
            with own.running(is_train) as encoder:
                return encoder(windows), lambda: None
        docs = list(windows.texts.docs)
        if not is_train and request.checked:
            _check_upstream(self.tok2vec, docs)
        arrays, backprop = self.tok2vec(docs, is_train)
        tokens = to_tensor(self.ops.xp.concatenate([a for a in arrays if len(a)]))
        tokens.requires_grad_(is_train)

        def hand_on() -> None:
            """Exactly once, even with no cue: a shared encoder waits for it."""
            gradient = torch.zeros_like(tokens) if tokens.grad is None else tokens.grad
            backprop(split_by_doc(self, gradient, [len(array) for array in arrays]))

        return tokens[to_tensor(windows.token_numbers)], hand_on


class Marker(Network):
    """Encodes the window again for each cue, with markers round it."""

    architecture = "marker"

    def _running(self, is_train: bool) -> Any:
        shim = shim_of(self.tok2vec)
        assert shim
        return shim.running(is_train)

    def encode(self, request: Request, is_train: bool) -> tuple[Tensor | None, Callable[[], None]]:
        with self._running(is_train) as encoder:
            return encoder(request.windows) if request.cues else None, lambda: None

    def for_queries(self, request: Request, vectors: Any, is_train: bool) -> Tensor:
        with self._running(is_train) as encoder:
            pieces = encoder.splitter(request.windows)
            return encoder.transform(pieces.marked(request.queries, *encoder.markers))


def _init(model: Any, X: list[Doc] | None = None, Y: Any = None) -> None:
    model.tok2vec.initialize(X=X)
    if not model.has_weights:
        sizes = {"slots": len(model._layout.slots), "types": len(model._layout.labels)}
        model.heads.module = Heads({**model._spec, **sizes, "width": _width(model.tok2vec)})


def _width(tok2vec: Model) -> int:
    for node in (tok2vec, *filter(_listens, tok2vec.walk())):
        if node.has_dim("nO"):
            return node.get_dim("nO")
    raise NegscopeError("The encoder's width is unknown. Put it before negation_scope.")


def _listens(node: Model) -> bool:
    return hasattr(node, "upstream_name")


def _check_upstream(tok2vec: Model, docs: list[Doc]) -> None:
    """A listener whose encoder has not run would answer with zeros."""
    for node in filter(_listens, tok2vec.walk()):
        plain = isinstance(node, Tok2VecListener)
        if not all(d.tensor.size if plain else d._.trf_data is not None for d in docs if len(d)):
            raise NegscopeError(
                "negation_scope listens to an encoder that has not run on this Doc. "
                "Enable the transformer or tok2vec component, and put it first."
            )


def _forward(model: Any, given: Request, is_train: bool) -> tuple[Scores, Callable]:
    request = as_request(given)
    vectors, hand_on = request.vectors, lambda: None
    if vectors is None:
        vectors, hand_on = model.encode(request, is_train)
    outputs = {}
    with model.heads.running(is_train) as heads:
        if request.cues:
            outputs["cues"] = heads.cues(vectors, to_tensor(request.windows.rows.features))
        if request.queries:
            own = model.for_queries(request, vectors, is_train)
            outputs["scopes"] = _score_scopes(heads, request.windows, request.queries, own)

    def backprop(gradient: Scores) -> Request:
        if outputs:
            d_outputs = [to_tensor(getattr(gradient, name)) for name in outputs]
            torch.autograd.backward(list(outputs.values()), d_outputs)
        hand_on()
        return request

    arrays = {name: output.detach().float().cpu().numpy() for name, output in outputs.items()}
    return Scores(vectors=vectors, **arrays), backprop


def _score_scopes(heads: Heads, windows: Windows, queries: Queries, vectors: Tensor) -> Tensor:
    lengths, features = queries.lengths, windows.rows.features[queries.rows]
    sizes = numpy.searchsorted(_LENGTHS, lengths)
    scores = vectors.new_zeros(len(vectors), N_SCOPE_SCORES)
    for size in numpy.unique(sizes):
        numbers = (sizes == size).nonzero()[0]
        for batch in numpy.array_split(numbers, -(-len(numbers) // _CUES_AT_ONCE)):
            columns = numpy.arange(lengths[batch].max())
            present = columns < lengths[batch, None]
            cells: NDArray = (queries.bounds[batch, None] + columns) * present
            padded = heads.scopes(
                vectors.index_select(0, to_tensor(cells.ravel())).view(*cells.shape, -1),
                to_tensor(features[cells]),
                to_tensor(queries.distances[cells] * present),
                to_tensor(queries.slots[batch]),
                to_tensor(lengths[batch]),
            )
            scores = scores.index_copy(0, to_tensor(cells[present]), padded[to_tensor(present)])
    return scores
