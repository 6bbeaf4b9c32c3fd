"""Integer stand-ins for an encoder's layers, which export as ONNX's integer operators."""

from collections.abc import Iterable
from typing import Any

import torch
from torch import Tensor, nn

# Seven bits: on processors without VNNI, sums of full 8-bit products saturate.
_LINEAR_LEVELS, _TABLE_LEVELS = 63, 127
# Damping takes a pass over the inputs, which only a layer with _WIDE outputs hardly notices.
_MOST_HALVINGS, _WIDE = 4, 512
RUNTIME_DOMAIN = "com.microsoft"  # the operators that ONNX Runtime adds to the standard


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
    def forward(
        ctx: Any, values: Tensor, integers: Tensor, step: Tensor, scale: Tensor, *rest: Tensor
    ) -> Tensor:
        return values @ (integers * scale)

    @staticmethod
    def symbolic(
        graph: Any, values: Any, integers: Any, step: Any, scale: Any, zero: Any, *bias: Any
    ) -> Any:
        rounded = graph.op("QuantizeLinear", values, step, zero)
        no_offset = graph.op("Constant", value_t=torch.tensor(0, dtype=torch.int8))
        arguments = rounded, integers, step, scale, zero, no_offset, *bias
        product = graph.op(f"{RUNTIME_DOMAIN}::MatMulIntegerToFloat", *arguments)
        return product.setType(values.type().with_sizes([None] * values.type().dim()))


class IntegerLinear(nn.Module):
    """Its inputs are rounded to 256 fixed steps, whatever the batch holds.

    A few channels of a transformer are far larger than the rest, and would leave those few steps.
    So they are damped by a power of two, and their weights grow to match.
    """

    integers: Tensor
    scale: Tensor
    step: Tensor
    zero: Tensor
    damping: Tensor | None

    def __init__(self, layer: nn.Linear, extremes: Tensor, dither: torch.Generator | None):
        super().__init__()
        sizes = extremes.abs().amax(dim=0).clamp(min=1e-12)
        most = _MOST_HALVINGS if len(layer.weight) >= _WIDE else 0
        damping = 2 ** -(sizes / sizes.median()).sqrt().log2().round().clamp(0, most)
        integers, scale = _rounded(layer.weight / damping, _LINEAR_LEVELS, dither)
        low, high = (extremes * damping).aminmax()
        step = (high - low).clamp(min=1e-12) / 255
        self.register_buffer("integers", integers.T.contiguous())
        self.register_buffer("scale", scale)
        self.register_buffer("step", step)
        self.register_buffer("zero", (-low / step).round().to(torch.uint8))
        self.register_buffer("damping", damping if damping.min() < 1 else None)
        self.bias = layer.bias

    def forward(self, values: Tensor) -> Tensor:
        values = values if self.damping is None else values * self.damping
        bias = () if self.bias is None else (self.bias,)
        return _IntegerProduct.apply(values, self.integers, self.step, self.scale, self.zero, *bias)


class IntegerEmbedding(nn.Module):
    integers: Tensor
    row_scale: Tensor

    def __init__(self, table: Tensor):
        super().__init__()
        integers, scale = _rounded(table, _TABLE_LEVELS)
        self.register_buffer("integers", integers)
        self.register_buffer("row_scale", scale[:, None])

    def forward(self, ids: Tensor) -> Tensor:
        return self.integers[ids].float() * self.row_scale[ids]


def _ranges(transformer: Any, sample: Iterable[Tensor]) -> dict[nn.Linear, Tensor]:
    """For each linear layer, two rows: the lowest and the highest input of each channel."""
    layers = [module for module in transformer.modules() if isinstance(module, nn.Linear)]
    ranges = {layer: layer.weight.new_zeros(2, layer.weight.shape[1]) for layer in layers}

    def widen(layer: Any, arguments: tuple[Tensor, ...]) -> None:
        rows = torch.cat([ranges[layer], arguments[0].flatten(0, -2)])
        ranges[layer] = torch.stack(rows.aminmax(dim=0))

    hooks = [layer.register_forward_pre_hook(widen) for layer in ranges]
    with torch.no_grad():
        for ids in sample:
            transformer(input_ids=ids[None])
    for hook in hooks:
        hook.remove()
    return ranges


def quantize(transformer: Any, sample: Iterable[Tensor], *, restored: bool) -> None:
    """Restored weights start on the integer grid, and fine-tuning moves them by less than a step.

    Rounding to the nearest step would undo that training. Rounding at random keeps it on average.
    """
    dither = torch.Generator().manual_seed(0) if restored else None
    ranges = _ranges(transformer, sample)
    transformer.set_input_embeddings(IntegerEmbedding(transformer.get_input_embeddings().weight))
    for module in list(transformer.modules()):
        for name, child in module.named_children():
            if isinstance(child, nn.Linear):
                setattr(module, name, IntegerLinear(child, ranges[child], dither))


def dequantize(state: dict[str, Tensor]) -> dict[str, Tensor]:
    """The state of the float layers that a quantised state stands for."""
    state = dict(state)
    for layer in [name.removesuffix("integers") for name in state if name.endswith(".integers")]:
        integers = state.pop(layer + "integers")
        if layer + "row_scale" in state:
            state[layer + "weight"] = integers * state.pop(layer + "row_scale")
        else:
            weight = (integers * state.pop(layer + "scale")).T.contiguous()
            state[layer + "weight"] = weight * state.pop(layer + "damping", 1)
    return state
