"""Narrow a BERT-like encoder: drop the heads and neurons that the rest can stand in for."""

from collections import defaultdict
from collections.abc import Iterator
from copy import deepcopy
from typing import Any

import torch
from torch import Tensor, nn

from ..core.errors import NegscopeError
from ..runtime.pieces import Pieces
from .cpu import has_bf16
from .encoder import Encoder

_RIDGE = 1e-3


def prune(
    encoder: Encoder, sample: Pieces, *, heads: int, neurons: int, layers: int | None = None
) -> Encoder:
    """A copy with that many layers, heads and neurons, fitted to the original on `sample`."""
    config = encoder.transformer.config
    if not (
        encoder.is_bert_like
        and 0 < heads <= encoder.spec.get("attention_heads", config.num_attention_heads)
        and 0 < neurons <= config.intermediate_size
        and 0 < (layers or 1) <= config.num_hidden_layers
    ):
        raise NegscopeError(
            f"Cannot keep {heads} heads and {neurons} neurons in {layers or 'all'} layers of this "
            f"{config.model_type} encoder. "
            "Use a BERT or RoBERTa model that has at least as many."
        )
    narrow = deepcopy(encoder).eval()
    depth, layers = config.num_hidden_layers, layers or config.num_hidden_layers
    chosen = [(number + 1) * depth // layers - 1 for number in range(layers)]
    originals, stack = encoder.transformer.encoder.layer, narrow.transformer.encoder
    stack.layer = nn.ModuleList(stack.layer[number] for number in chosen)
    norms = [block.LayerNorm for block, _ in _blocks([originals[number] for number in chosen])]
    with torch.no_grad():
        sums = _inputs(encoder, norms, sample)
        for (block, feeders), target in zip(_blocks(stack.layer), sums, strict=True):
            inner, residual = _inputs(narrow, [block], sample)
            size = config.hidden_size // config.num_attention_heads
            count, group = (heads, size) if len(feeders) > 1 else (neurons, 1)
            # Aiming at the original's sum also repairs the errors of the layers below.
            kept = _refit(block.dense, inner, target - residual, count, group)
            for feeder in feeders:
                _set(feeder, feeder.weight[kept], feeder.bias[kept])
    spec = {**encoder.spec, "attention_heads": heads, "restored": False}
    spec["config"] = {**spec["config"], "intermediate_size": neurons, "num_hidden_layers": layers}
    result = Encoder(spec)
    result.load_state_dict(narrow.state_dict())
    return result


def _blocks(layers: Any) -> Iterator[tuple[Any, list[nn.Linear]]]:
    """Each block that adds to the residual stream, with the layers that make its input."""
    for layer in layers:
        attention = layer.attention.self
        yield layer.attention.output, [attention.query, attention.key, attention.value]
        yield layer.output, [layer.intermediate.dense]


def _inputs(encoder: Encoder, modules: list[nn.Module], sample: Pieces) -> list[Tensor]:
    """The arguments that reach the modules, each with a row for every piece."""
    seen: dict[tuple[int, int], list[Tensor]] = defaultdict(list)

    def keep(module: nn.Module, arguments: tuple[Tensor, ...]) -> None:
        for number, values in enumerate(arguments):
            seen[id(module), number].append(values.flatten(0, 1).float())

    hooks = [module.register_forward_pre_hook(keep) for module in modules]
    device = encoder.transformer.device.type
    with torch.autocast(device, dtype=torch.bfloat16, enabled=has_bf16(device)):
        encoder.transform(sample)
    for hook in hooks:
        hook.remove()
    return [torch.cat(parts) for parts in seen.values()]


def _refit(layer: nn.Linear, inputs: Tensor, target: Tensor, count: int, group: int) -> Tensor:
    """Keep `count` groups of the layer's inputs, by backward elimination in least squares."""
    centred = inputs - inputs.mean(dim=0)
    gram = (centred.T @ centred).double()
    gram.diagonal().add_(_RIDGE * gram.diagonal().mean())
    inverse = torch.linalg.inv(gram)
    weights = inverse @ (centred.T @ target).double()
    groups = torch.arange(len(gram), device=gram.device).view(-1, group)
    while len(groups) > count:
        blocks = inverse[groups[:, :, None], groups[:, None, :]]
        costs = (weights[groups] * (torch.linalg.inv(blocks) @ weights[groups])).sum(dim=(1, 2))
        cheapest = int(costs.argmin())
        gone = groups[cheapest]
        step = inverse[:, gone] @ torch.linalg.inv(blocks[cheapest])
        weights.addmm_(step, weights[gone], alpha=-1)
        inverse.addmm_(step, inverse[gone], alpha=-1)
        groups = torch.cat([groups[:cheapest], groups[cheapest + 1 :]])
    kept = groups.flatten()
    weight = weights[kept].T.float()
    _set(layer, weight, target.mean(dim=0) - weight @ inputs[:, kept].mean(dim=0))
    return kept


def _set(layer: Any, weight: Tensor, bias: Tensor) -> None:
    layer.weight, layer.bias = nn.Parameter(weight.contiguous()), nn.Parameter(bias)
