"""What makes a transformer train fast, and in flat memory, on a CPU."""

import ctypes
import platform
from functools import cache
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.functional import scaled_dot_product_attention
from transformers import AttentionInterface

_ATTENTION = "negscope_float32"


@cache
def has_bf16(device_type: str) -> bool:
    """Whether the device has it in hardware. Emulated, it is slower than float32."""
    if device_type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return device_type == "cpu" and torch.cpu._is_avx512_bf16_supported()


@cache
def _glibc() -> Any:
    return ctypes.CDLL(None) if platform.libc_ver()[0] == "glibc" else None


def trim_heap() -> None:
    """Batches of ever new shapes leave holes in glibc's heap, which it keeps unless it is asked."""
    if _glibc():
        _glibc().malloc_trim(0)


class PooledDropout(nn.Module):
    """Cuts each mask from a fixed random pool, since drawing one costs as much as a layer."""

    def __init__(self, rate: float):
        super().__init__()
        self.rate = rate
        self.pool = torch.empty(0)

    def forward(self, values: Tensor) -> Tensor:
        if not self.training or not self.rate:
            return values
        size = values.numel()
        if len(self.pool) < 2 * size or (self.pool.dtype, self.pool.device) != (
            values.dtype,
            values.device,
        ):
            self.pool = nn.functional.dropout(values.new_ones(3 * size), self.rate)
        start = int(torch.randint(len(self.pool) - size, ()))
        return values * self.pool[start : start + size].view(values.shape)


def _attend(
    module: nn.Module, query: Tensor, key: Tensor, value: Tensor, mask: Tensor | None, **kwargs: Any
) -> tuple[Tensor, None]:
    """The fused kernel's backward pass is several times slower in bf16 than in float32."""
    with torch.autocast(query.device.type, enabled=False):
        output = scaled_dot_product_attention(
            query.float(), key.float(), value.float(), mask, scale=kwargs.get("scaling")
        )
    return output.to(query.dtype).transpose(1, 2).contiguous(), None


AttentionInterface.register(_ATTENTION, _attend)


def speed_up(transformer: Any) -> None:
    """For BERT-like models that are given a four-dimensional mask. Attention has no dropout."""
    transformer.config._attn_implementation = _ATTENTION
    pool_dropout(transformer)


def pool_dropout(transformer: Any) -> None:
    for module in list(transformer.modules()):
        if isinstance(getattr(module, "dropout", None), nn.Dropout) and not hasattr(
            module, "query"
        ):
            module.dropout = PooledDropout(module.dropout.p)
