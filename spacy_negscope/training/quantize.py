"""Integer stand-ins for an encoder's layers, which export as ONNX's integer operators."""

from typing import Any

import torch
from torch import Tensor, nn

# Seven bits: on processors without VNNI, sums of full 8-bit products saturate.
_LINEAR_LEVELS, _TABLE_LEVELS = 63, 127
_FLOAT = 1  # ONNX's code for the type


def _rounded(
    weight: Tensor, levels: int, dither: torch.Generator | None = None
) -> tuple[Tensor, Tensor]:
    """Integers, and a scale for each row."""
    scale = weight.detach().abs().amax(dim=1).clamp(min=1e-12) / levels
    steps = (weight.detach() / scale[:, None]).cpu()
    if dither:
        steps = steps + torch.rand(steps.shape, generator=dither) - 0.5
    return steps.round().clamp(-levels, levels).to(torch.int8), scale.cpu()


class _IntegerProduct(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, values: Tensor, integers: Tensor, scale: Tensor) -> Tensor:
        return values @ (integers * scale)

    @staticmethod
    def symbolic(graph: Any, values: Any, integers: Any, scale: Any) -> Any:
        rounded, own_scale, zero = graph.op("DynamicQuantizeLinear", values, outputs=3)
        product = graph.op("Cast", graph.op("MatMulInteger", rounded, integers, zero), to_i=_FLOAT)
        return graph.op("Mul", product, graph.op("Mul", own_scale, scale))


class IntegerLinear(nn.Module):
    integers: Tensor
    scale: Tensor

    def __init__(self, layer: nn.Linear, dither: torch.Generator | None):
        super().__init__()
        integers, scale = _rounded(layer.weight, _LINEAR_LEVELS, dither)
        self.register_buffer("integers", integers.T.contiguous())
        self.register_buffer("scale", scale)
        self.bias = layer.bias

    def forward(self, values: Tensor) -> Tensor:
        product = _IntegerProduct.apply(values, self.integers, self.scale)
        return product if self.bias is None else product + self.bias


class IntegerEmbedding(nn.Module):
    integers: Tensor
    row_scale: Tensor

    def __init__(self, layer: nn.Embedding):
        super().__init__()
        integers, scale = _rounded(layer.weight, _TABLE_LEVELS)
        self.register_buffer("integers", integers)
        self.register_buffer("row_scale", scale[:, None])

    def forward(self, ids: Tensor) -> Tensor:
        return self.integers[ids].float() * self.row_scale[ids]


def quantize(transformer: Any, *, restored: bool) -> None:
    """Restored weights start on the integer grid, and fine-tuning moves them by less than a step.

    Rounding to the nearest step would undo that training. Rounding at random keeps it on average.
    """
    dither = torch.Generator().manual_seed(0) if restored else None
    transformer.set_input_embeddings(IntegerEmbedding(transformer.get_input_embeddings()))
    for module in list(transformer.modules()):
        for name, child in module.named_children():
            if isinstance(child, nn.Linear):
                setattr(module, name, IntegerLinear(child, dither))


def dequantize(state: dict[str, Tensor]) -> dict[str, Tensor]:
    """The state of the float layers that a quantised state stands for."""
    state = dict(state)
    for layer in [name.removesuffix("integers") for name in state if name.endswith(".integers")]:
        integers = state.pop(layer + "integers")
        if layer + "row_scale" in state:
            state[layer + "weight"] = integers * state.pop(layer + "row_scale")
        else:
            state[layer + "weight"] = (integers * state.pop(layer + "scale")).T.contiguous()
    return state
