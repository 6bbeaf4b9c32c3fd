"""From the files of an exported model back to torch."""

from collections.abc import Mapping, Sequence
from typing import Any

import onnx
import torch
from torch import Tensor

from ..errors import NegscopeError
from ..runtime import bundle, engine
from .encoder import Encoder
from .heads import Heads
from .layers import ENCODER
from .quantize import dequantize


def _weights(data: bytes) -> dict[str, Tensor]:
    graph = onnx.load_from_string(data).graph
    state = {t.name: torch.tensor(onnx.numpy_helper.to_array(t)) for t in graph.initializer}
    for node in graph.node:  # equal weights are stored once
        if node.op_type == "Identity" and node.input[0] in state and "/" not in node.output[0]:
            state[node.output[0]] = state[node.input[0]]
    return state


def _load(module: torch.nn.Module, state: dict[str, Tensor]) -> None:
    module.load_state_dict({name: state[name] for name in module.state_dict()})


def restore_encoder(files: Mapping[str, bytes]) -> Encoder:
    spec = bundle.read_meta(files)["encoder"]
    encoder = Encoder({**spec, "tokenizer": files[engine.TOKENIZER].decode(), "restored": True})
    _load(encoder, dequantize(_weights(files[engine.ENCODER])))
    return encoder


def restore(model: Any, folder: str, labels: Sequence[str]) -> dict[str, Any]:
    """Fill a Listener or Marker with exported weights, and return the component's cfg."""
    files = bundle.read(bundle.locate(folder))
    meta, tok2vec = bundle.read_meta(files), model.layers[0]
    if meta["architecture"] != model.name or ("encoder" in meta) != (tok2vec.name == ENCODER):
        wanted = "spacy_negscope.Encoder.v1" if "encoder" in meta else "its tok2vec"
        raise NegscopeError(
            f"{folder} holds a {meta['architecture']} model. Use that architecture, with {wanted}."
        )
    if "encoder" in meta:
        tok2vec.shims[0].module = restore_encoder(files)
    else:
        tok2vec.from_bytes(files[engine.TOK2VEC])
    labels = list(dict.fromkeys([*meta["labels"], *labels]))
    heads = Heads({**meta["heads"], "types": len(labels)})
    cues = _weights(files[engine.CUES])
    for name, fresh in heads.cues.types.state_dict().items():
        known = cues[f"types.{name}"][: max(len(meta["labels"]), 1)]
        cues[f"types.{name}"] = torch.cat([known, fresh[len(known) :]])
    _load(heads.cues, cues)
    _load(heads.scopes, _weights(files[engine.SCOPES]))
    model.shims[0].module = heads
    return {"labels": labels, "tasks": meta["tasks"]}
