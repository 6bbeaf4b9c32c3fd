"""The cue head and the four classifiers that score a cue's scope."""

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.functional import gelu

from ..runtime.exchange import MAX_DISTANCE
from ..runtime.layout import FIRST_SLOTS, N_TAGS, Layout
from ..runtime.windows import GAPS, SHAPES


def _feed_forward(n_in: int, hidden: int, n_out: int) -> nn.Module:
    return nn.Sequential(nn.Linear(n_in, hidden), nn.GELU(), nn.Linear(hidden, n_out))


def embedding(rows: int, width: int) -> nn.Embedding:
    table = nn.Embedding(rows, width)
    nn.init.normal_(table.weight, std=0.2)
    return table


class CueHead(nn.Module):
    def __init__(
        self, *, width: int, hidden: int, slots: int, n_types: int, sections: bool, dropout: float
    ):
        super().__init__()
        self.project = nn.Linear(width, hidden)
        self.features = embedding(SHAPES * GAPS, hidden)
        self.dropout = nn.Dropout(dropout)
        self.tags = nn.Linear(hidden, slots * N_TAGS)
        self.types = nn.Linear(hidden, max(n_types, 1))
        self.sections = nn.Linear(hidden, slots) if sections else None
        with torch.no_grad():
            self.tags.bias[::N_TAGS] += 4  # nearly every token is no cue

    def forward(self, vectors: Tensor, features: Tensor) -> Tensor:
        """(tokens, width), (tokens,) -> (tokens, cue scores)"""
        hidden = self.dropout(gelu(self.project(vectors) + self.features(features)))
        return torch.cat([layer(hidden) for layer in self.outputs], dim=-1)

    @property
    def outputs(self) -> list[nn.Linear]:
        return [self.tags, self.types] + ([self.sections] if self.sections else [])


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

    def __init__(self, *, width: int, hidden: int, depth: int, slots: int, dropout: float):
        super().__init__()
        inner = 2 * hidden if depth else width
        self.project = nn.Linear(width, inner) if depth else nn.Identity()
        self.cue = nn.Linear(width, inner) if depth else None
        self.features = embedding(SHAPES * GAPS, inner)
        self.distance = embedding(2 * MAX_DISTANCE + 1 if depth else 2, inner)
        self.task = embedding(slots, inner)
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
        hidden = self.project(vectors) + self.features(features) + self.task(tasks)[:, None]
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
        shared = {"width": spec["width"], "dropout": spec["dropout"]}
        # The first edition had no sections, and no scope slot for Szeged.
        slots, first = spec.get("slots", len(FIRST_SLOTS)), "slots" not in spec
        self.cues = CueHead(
            hidden=2 * spec["hidden"],
            slots=slots,
            n_types=spec["types"],
            sections=not first,
            **shared,
        )
        self.scopes = ScopeHead(
            hidden=spec["hidden"], depth=spec["depth"], slots=slots - first, **shared
        )

    def grown(self, old: Layout, new: Layout) -> "Heads":
        """A copy for a layout that has more outputs. New slots start as their kind's first."""
        heads = Heads({**self.spec, "slots": len(new.slots), "types": len(new.labels)})
        own, fresh = self.state_dict(), heads.state_dict()
        heads.load_state_dict(
            {k: own[k] if k in own and own[k].shape == v.shape else v for k, v in fresh.items()}
        )
        with torch.no_grad():
            for name in ("weight", "bias"):
                before, after = (
                    torch.cat([getattr(layer, name) for layer in head.outputs]).cpu()
                    for head in (self.cues, heads.cues)
                )
                here, there = new.shared_columns(old)
                after[here] = before[there]
                for number, slot in enumerate(new.slots[len(old.slots) :], len(old.slots)):
                    if twin := _first_of_kind(old, slot):
                        after[number * N_TAGS : (number + 1) * N_TAGS] = before[old.tags(twin)]
                layers = heads.cues.outputs
                for layer, part in zip(
                    layers, after.split([x.out_features for x in layers]), strict=True
                ):
                    getattr(layer, name).copy_(part)
            rows = self.scopes.task.weight
            for number, slot in enumerate(new.slots):
                twin = slot if number < len(rows) else _first_of_kind(old, slot)
                heads.scopes.task.weight[number] = rows[old.slots.index(twin) if twin else 0]
        return heads


def _first_of_kind(layout: Layout, slot: str) -> str | None:
    return next((s for s in layout.slots if s.split("/")[0] == slot.split("/")[0]), None)
