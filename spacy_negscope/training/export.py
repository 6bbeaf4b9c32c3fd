"""From a trained pipeline to the files of an exported model."""

import json
import warnings
from copy import deepcopy
from io import BytesIO
from typing import Any

import onnx
import torch
from spacy.language import Language
from torch import Tensor, nn

from ..errors import NegscopeError
from ..runtime import bundle, engine
from ..runtime.interface import MAX_DISTANCE
from . import calibration
from .encoder import Encoder
from .layers import ENCODER, MARKER
from .quantize import RUNTIME_DOMAIN, quantize


class _EncoderGraph(nn.Module):
    def __init__(self, transformer: nn.Module):
        super().__init__()
        self.transformer = transformer

    def forward(self, ids: Tensor, pooling: Tensor) -> Tensor:
        """(windows, pieces), (windows, tokens, pieces) -> (windows, tokens, width)"""
        return pooling @ self.transformer(input_ids=ids).last_hidden_state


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


def _encoder_files(encoder: Encoder, markers: tuple[int, int] | None) -> dict[str, bytes]:
    transformer = deepcopy(encoder.transformer).cpu().eval()
    sample = [torch.from_numpy(ids) for ids in calibration.sample(encoder.splitter, markers)]
    quantize(transformer, sample, restored=encoder.spec.get("restored", False))
    for layer in transformer.encoder.layer if encoder.is_bert_like else ():
        layer.attention.self = _FusedAttention(layer.attention.self)
    inputs = {
        "ids": (torch.full((2, 7), 5), {0: "windows", 1: "pieces"}),
        "pooling": (torch.ones(2, 4, 7), {0: "windows", 1: "tokens", 2: "pieces"}),
    }
    graph = _to_onnx(_EncoderGraph(transformer), inputs)
    return {engine.ENCODER: graph, engine.TOKENIZER: encoder.spec["tokenizer"].encode()}


def _head_files(heads: Any) -> dict[str, bytes]:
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
        engine.CUES: _to_onnx(heads.cues, cue_inputs),
        engine.SCOPES: _to_onnx(heads.scopes, scope_inputs),
    }


def find_component(nlp: Language) -> Any:
    names = [n for n in nlp.pipe_names if nlp.get_pipe_meta(n).factory == "negation_scope"]
    if len(names) != 1:
        raise NegscopeError(
            f"Found {len(names)} negation_scope components. Use a pipeline with one."
        )
    return nlp.get_pipe(names[0])


def _upstream(nlp: Language, pipe: Any) -> Any:
    """The component that `pipe` listens to, if any."""
    return next((p for _, p in nlp.pipeline if pipe.name in getattr(p, "listener_map", {})), None)


def find_encoder(nlp: Language, pipe: Any) -> Encoder | None:
    """The component's transformer, its own or a shared one. None stands for a thinc tok2vec."""
    upstream = _upstream(nlp, pipe)
    own = list(pipe.model.layers[0].walk())
    for node in own + (list(upstream.model.walk()) if upstream else []):
        if node.name == ENCODER:
            return node.shims[0].module
        if node.name == "transformer":
            pooling = "first" if any(other.name == "reduce_first" for other in own) else "mean"
            settings = {"pooling": pooling, "line_marks": False, "train_embeddings": False}
            return Encoder.wrap(deepcopy(node.transformer), node.tokenizer, **settings)
    return None


def export(nlp: Language) -> dict[str, bytes]:
    pipe = find_component(nlp)
    if pipe.model.name == "compact":
        return dict(pipe.model.shims[0].files)
    heads = pipe.model.shims[0].module
    meta = {key: value for key, value in pipe.cfg.items() if key != "format"}
    meta.update(architecture=pipe.model.name, heads=heads.spec)
    files = _head_files(heads)
    if encoder := find_encoder(nlp, pipe):
        meta["encoder"] = {key: value for key, value in encoder.spec.items() if key != "tokenizer"}
        meta["markers"] = encoder.markers if pipe.model.name == MARKER else None
        files |= _encoder_files(encoder, meta["markers"])
    else:
        upstream, components = _upstream(nlp, pipe), nlp.config.interpolate()["components"]
        config = components[(upstream or pipe).name]["model"]
        files[engine.TOK2VEC_CONFIG] = json.dumps(
            config if upstream else config["tok2vec"]
        ).encode()
        files[engine.TOK2VEC] = (upstream.model if upstream else pipe.model.layers[0]).to_bytes()
    return bundle.seal(files, meta)
