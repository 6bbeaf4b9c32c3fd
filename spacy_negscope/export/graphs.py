"""Torch modules as ONNX graphs."""

import warnings
from copy import deepcopy
from io import BytesIO
from typing import Any

import onnx
import torch
from torch import Tensor, nn

from ..networks.encoder import Encoder
from ..networks.quantize import RUNTIME_DOMAIN, IntegerEmbedding, quantize
from ..networks.small import SmallEncoder
from ..runtime import bundle
from ..runtime.exchange import MAX_DISTANCE
from .sample import sample_ids


class _EncoderGraph(nn.Module):
    def __init__(self, transformer: nn.Module):
        super().__init__()
        self.transformer = transformer

    def forward(self, ids: Tensor, pooling: Tensor) -> Tensor:
        """(windows, pieces), (windows, tokens, pieces) -> (windows, tokens, width)"""
        return pooling @ self.transformer(input_ids=ids).last_hidden_state


class _SmallGraph(SmallEncoder):
    """With its table folded into one, of integers."""

    def __init__(self, encoder: SmallEncoder):
        super().__init__({**encoder.spec, "source_width": 0})
        state = {k: v for k, v in encoder.state_dict().items() if not k.startswith("words.")}
        self.load_state_dict(state, strict=False)
        self.words = IntegerEmbedding(encoder.table)

    forward = SmallEncoder.convolve  # type: ignore[assignment]


class _Attend(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, query: Tensor, key: Tensor, value: Tensor, heads: int) -> Tensor:
        return value.clone()  # tracing needs only the shape

    @staticmethod
    def symbolic(graph: Any, query: Any, key: Any, value: Any, heads: int) -> Any:
        name = f"{RUNTIME_DOMAIN}::MultiHeadAttention"
        return graph.op(name, query, key, value, num_heads_i=heads).setType(value.type())


class _FusedAttention(nn.Module):
    """BERT's self-attention as one operator. No window is padded, so it takes no mask."""

    def __init__(self, attention: Any):
        super().__init__()
        self.query, self.key, self.value = attention.query, attention.key, attention.value
        self.heads = len(attention.value.scale) // attention.attention_head_size

    def forward(self, states: Tensor, *args: Any, **kwargs: Any) -> tuple[Tensor, None]:
        projected = self.query(states), self.key(states), self.value(states)
        return _Attend.apply(*projected, self.heads), None


def _to_onnx(module: nn.Module, inputs: dict[str, tuple[Tensor, dict[int, str]]]) -> bytes:
    """Without constant folding the weights keep their torch names, which `restore` relies on."""
    stream: Any = BytesIO()
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # the tracer warns of every Python branch
        torch.onnx.export(
            module.cpu().eval(),
            tuple(example for example, _ in inputs.values()),
            stream,
            input_names=list(inputs),
            output_names=["output"],
            dynamic_axes={name: axes for name, (_, axes) in inputs.items()},
            opset_version=17,
            do_constant_folding=False,
            dynamo=False,
        )
    graph = onnx.load_from_string(stream.getvalue())
    graph.graph.output[0].type.tensor_type.ClearField("shape")
    for node in graph.graph.node:
        node.doc_string = ""  # a stack trace, with the paths of this machine
    return graph.SerializeToString()


def encoder_files(encoder: Encoder, markers: tuple[int, int] | None) -> dict[str, bytes]:
    transformer = deepcopy(encoder.transformer).cpu().eval()
    sample = [torch.from_numpy(ids) for ids in sample_ids(encoder.splitter, markers)]
    quantize(transformer, sample, restored=encoder.spec.get("restored", False))
    for layer in transformer.encoder.layer if encoder.is_bert_like else ():
        layer.attention.self = _FusedAttention(layer.attention.self)
    inputs = {
        "ids": (torch.full((2, 7), 5), {0: "windows", 1: "pieces"}),
        "pooling": (torch.ones(2, 4, 7), {0: "windows", 1: "tokens", 2: "pieces"}),
    }
    graph = _to_onnx(_EncoderGraph(transformer), inputs)
    return {bundle.ENCODER: graph, bundle.TOKENIZER: encoder.spec["tokenizer"].encode()}


def head_files(heads: Any) -> dict[str, bytes]:
    heads = deepcopy(heads)
    vectors, features = torch.ones(4, heads.spec["width"]), torch.zeros(4, dtype=torch.long)
    cue_inputs = {"vectors": (vectors, {0: "tokens"}), "features": (features, {0: "tokens"})}
    axes = {0: "cues", 1: "tokens"}
    scope_inputs = {
        "vectors": (vectors.repeat(2, 1, 1), axes),
        "features": (features.repeat(2, 1), axes),
        "distances": (torch.arange(4).repeat(2, 1) + MAX_DISTANCE, axes),
        "tasks": (torch.zeros(2, dtype=torch.long), {0: "cues"}),
    }
    return {
        bundle.CUES: _to_onnx(heads.cues, cue_inputs),
        bundle.SCOPES: _to_onnx(heads.scopes, scope_inputs),
    }


def small_files(encoder: SmallEncoder) -> dict[str, bytes]:
    graph = _SmallGraph(encoder)
    places = torch.arange(4)
    inputs = {
        "ids": torch.ones(4, 2).long(),
        "features": places,
        "before": places,
        "after": 3 - places,
    }
    data = _to_onnx(graph, {name: (example, {0: "tokens"}) for name, example in inputs.items()})
    return {bundle.ENCODER: data, bundle.TOKENIZER: encoder.spec["tokenizer"].encode()}
