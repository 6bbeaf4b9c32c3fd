"""The cue head and the four classifiers that score a cue's scope."""

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.functional import gelu

from ..runtime.interface import MAX_DISTANCE, N_TAGS, TASKS
from ..runtime.windows import GAPS, SHAPES


def _feed_forward(n_in: int, hidden: int, n_out: int) -> nn.Module:
    return nn.Sequential(nn.Linear(n_in, hidden), nn.GELU(), nn.Linear(hidden, n_out))


def _embedding(rows: int, width: int) -> nn.Embedding:
    table = nn.Embedding(rows, width)
    nn.init.normal_(table.weight, std=0.2)
    return table


class CueHead(nn.Module):
    def __init__(self, *, width: int, hidden: int, n_types: int, dropout: float):
        super().__init__()
        self.project = nn.Linear(width, hidden)
        self.features = _embedding(SHAPES * GAPS, hidden)
        self.dropout = nn.Dropout(dropout)
        self.tags = nn.Linear(hidden, len(TASKS) * N_TAGS)
        self.types = nn.Linear(hidden, max(n_types, 1))
        with torch.no_grad():
            self.tags.bias[::N_TAGS] += 4  # nearly every token is no cue

    def forward(self, vectors: Tensor, features: Tensor) -> Tensor:
        """(tokens, width), (tokens,) -> (tokens, cue scores)"""
        hidden = self.dropout(gelu(self.project(vectors) + self.features(features)))
        return torch.cat([self.tags(hidden), self.types(hidden)], dim=-1)


class BiLSTM(nn.Module):
    """Two one-way LSTMs: on padded rows these are exact, and far faster than packed sequences."""

    def __init__(self, n_in: int, hidden: int):
        super().__init__()
        self.ahead = nn.LSTM(n_in, hidden, batch_first=True)
        self.back = nn.LSTM(n_in, hidden, batch_first=True)

    def forward(self, rows: Tensor, lengths: Tensor | None) -> Tensor:
        back = _reverse(self.back(_reverse(rows, lengths))[0], lengths)
        return torch.cat([self.ahead(rows)[0], back], dim=-1)


def _reverse(rows: Tensor, lengths: Tensor | None) -> Tensor:
    if lengths is None:
        return rows.flip(1)
    order = (lengths[:, None] - 1 - torch.arange(rows.shape[1], device=rows.device)) % rows.shape[1]
    return rows.gather(1, order[:, :, None].expand_as(rows))


class ScopeHead(nn.Module):
    """With `depth` LSTM layers it tells cues apart itself. With none, the encoder must."""

    def __init__(self, *, width: int, hidden: int, depth: int, dropout: float):
        super().__init__()
        inner = 2 * hidden if depth else width
        self.project = nn.Linear(width, inner) if depth else nn.Identity()
        self.cue = nn.Linear(width, inner) if depth else None
        self.features = _embedding(SHAPES * GAPS, inner)
        self.distance = _embedding(2 * MAX_DISTANCE + 1 if depth else 2, inner)
        self.task = _embedding(len(TASKS) - 1, inner)
        self.lstms = nn.ModuleList(BiLSTM(inner, hidden) for _ in range(depth))
        self.dropout = nn.Dropout(dropout)
        # Scope (O, S, C), start shift, end shift and reach.
        self.classifiers = nn.ModuleList(_feed_forward(inner, hidden, n) for n in (3, 3, 3, 2))

    def forward(
        self,
        vectors: Tensor,
        features: Tensor,
        distances: Tensor,
        tasks: Tensor,
        lengths: Tensor | None = None,
    ) -> Tensor:
        """(cues, tokens, width), twice (cues, tokens), (cues,) -> (cues, tokens, scores)"""
        is_cue = distances == MAX_DISTANCE
        # Szeged has no scopes, so its cues share BioScope's hedge task.
        task = self.task(tasks.clamp(max=len(TASKS) - 2))[:, None]
        hidden = self.project(vectors) + self.features(features) + task
        if self.cue is None:
            hidden = hidden + self.distance(is_cue.long())
        else:
            weights = is_cue.float()[:, None]
            cue = (weights / weights.sum(dim=2, keepdim=True)) @ vectors
            hidden = gelu(hidden + self.distance(distances) + self.cue(cue))
        for lstm in self.lstms:
            hidden = hidden + lstm(self.dropout(hidden), lengths)
        hidden = self.dropout(hidden)
        return torch.cat([classifier(hidden) for classifier in self.classifiers], dim=-1)


class Heads(nn.Module):
    def __init__(self, spec: dict[str, Any]):
        super().__init__()
        self.spec = spec
        width, hidden, dropout = spec["width"], spec["hidden"], spec["dropout"]
        self.cues = CueHead(width=width, hidden=2 * hidden, n_types=spec["types"], dropout=dropout)
        self.scopes = ScopeHead(width=width, hidden=hidden, depth=spec["depth"], dropout=dropout)
