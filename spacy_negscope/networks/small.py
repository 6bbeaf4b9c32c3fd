"""The small model's encoder: a table of word pieces, and a few narrow convolutions."""

from typing import Any

import torch
from torch import Tensor, nn

from ..runtime.graphs import small_inputs
from ..runtime.pieces import Splitter
from ..runtime.windows import GAPS, SHAPES, Windows
from .heads import embedding

_SPREAD = 0.5  # the standard deviation of a new table's numbers


class ProjectedTable(nn.Module):
    """A pretrained table through a learned projection, plus a learned part for each piece.

    So a piece that training never shows still moves with those that resemble it.
    """

    source: Tensor

    def __init__(self, pieces: int, source_width: int, width: int):
        super().__init__()
        self.register_buffer("source", torch.zeros(pieces, source_width))
        self.project = nn.Linear(source_width, width, bias=False)
        self.own = nn.Embedding.from_pretrained(torch.zeros(pieces, width), freeze=False)

    def start_from(self, table: Tensor) -> None:
        """Project onto the table's principal components."""
        self.source = nn.functional.normalize(table - table.mean(dim=0), dim=1).cpu() * 4
        components = torch.linalg.eigh(self.source.T @ self.source)[1].flip(1).T
        weight = self.project.weight.data
        # Alternate, so that both halves of the vectors get strong components.
        order = torch.arange(len(weight)).view(-1, 2).T.flatten() % len(components)
        weight.copy_(components[order] * _SPREAD / (self.source @ components[order].T).std())

    @property
    def weight(self) -> Tensor:
        return self.project(self.source) + self.own.weight

    def forward(self, ids: Tensor) -> Tensor:
        distinct, places = ids.unique(return_inverse=True)
        return (self.project(self.source[distinct]) + self.own(distinct))[places]


class SmallEncoder(nn.Module):
    """Half of each vector goes through the convolutions, and half is the word's alone."""

    def __init__(self, spec: dict[str, Any]):
        super().__init__()
        self.spec, self.width = spec, spec["width"]
        self.splitter = Splitter(spec["tokenizer"], line_marks=spec["line_marks"])
        pieces, half = spec["pieces"], self.width // 2
        self.words: Any = (
            ProjectedTable(pieces, spec["source_width"], self.width)
            if spec["source_width"]
            else nn.Embedding(pieces, self.width)
        )
        self.features = embedding(SHAPES * GAPS, half)
        self.mixers = nn.ModuleList(nn.Linear(3 * half, half) for _ in spec["dilations"])
        self.norms = nn.ModuleList(nn.LayerNorm(half) for _ in spec["dilations"])

    @classmethod
    def pretrained(
        cls, table: Tensor, tokenizer: str, *, line_marks: bool, width: int, dilations: list[int]
    ) -> "SmallEncoder":
        pieces, source_width = table.shape
        spec = {"pieces": pieces, "source_width": source_width, "width": width}
        encoder = cls(
            spec | {"dilations": dilations, "tokenizer": tokenizer, "line_marks": line_marks}
        )
        encoder.words.start_from(table)
        return encoder

    @property
    def table(self) -> Tensor:
        return self.words.weight.detach()

    def forward(self, windows: Windows) -> Tensor:
        """A vector for each row."""
        device = self.features.weight.device
        inputs = small_inputs(self.splitter, windows)
        return self.convolve(*(torch.from_numpy(array).to(device) for array in inputs.values()))

    def convolve(self, ids: Tensor, features: Tensor, before: Tensor, after: Tensor) -> Tensor:
        """(rows, 2), thrice (rows,) -> (rows, width). No window sees its neighbours."""
        words, half = self.words(ids[:, 0]) + self.words(ids[:, 1]), self.width // 2
        hidden = words[:, :half] + self.features(features)
        places = torch.arange(ids.shape[0], device=ids.device) + 1
        for step, mixer, norm in zip(self.spec["dilations"], self.mixers, self.norms, strict=True):
            left, right = (places - step) * (before >= step), (places + step) * (after >= step)
            padded = torch.cat([hidden.new_zeros(1, half), hidden])
            near = padded.index_select(0, torch.stack([left, places, right], dim=1).flatten())
            hidden = norm(hidden + mixer(near.view(-1, 3 * half)).relu())
        return torch.cat([hidden, words[:, half:]], dim=1)
