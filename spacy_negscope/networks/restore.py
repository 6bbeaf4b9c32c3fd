"""From the files of an exported model back to torch."""

from collections.abc import Mapping
from typing import Any

import onnx
import torch
from torch import Tensor

from ..runtime import bundle
from .encoder import Encoder
from .heads import Heads
from .quantize import dequantize
from .small import SmallEncoder


def _weights(data: bytes) -> dict[str, Tensor]:
    graph = onnx.load_from_string(data).graph
    state = {t.name: torch.tensor(onnx.numpy_helper.to_array(t)) for t in graph.initializer}
    for node in graph.node:  # equal weights are stored once
        if node.op_type == "Identity" and node.input[0] in state and "/" not in node.output[0]:
            state[node.output[0]] = state[node.input[0]]
    return state


def _load(module: torch.nn.Module, state: dict[str, Tensor]) -> None:
    module.load_state_dict({name: state[name] for name in module.state_dict()})


def restore_encoder(files: Mapping[str, bytes]) -> Encoder | SmallEncoder:
    spec = {**bundle.read_meta(files)["encoder"], "tokenizer": files[bundle.TOKENIZER].decode()}
    encoder = build_encoder({**spec, "restored": True})
    _load(encoder, dequantize(_weights(files[bundle.ENCODER])))
    return encoder


def restore_heads(files: Mapping[str, bytes]) -> Heads:
    heads = Heads(bundle.read_meta(files)["heads"])
    _load(heads.cues, _weights(files[bundle.CUES]))
    _load(heads.scopes, _weights(files[bundle.SCOPES]))
    return heads


def build_encoder(spec: dict[str, Any]) -> Encoder | SmallEncoder:
    return Encoder(spec) if "config" in spec else SmallEncoder(spec)
