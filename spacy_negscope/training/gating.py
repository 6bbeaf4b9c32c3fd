"""Learn the gate: which pieces, and pairs of pieces, announce a cue."""

from collections.abc import Iterable, Iterator, Mapping

import numpy
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from ..errors import NegscopeError
from ..formats.tokens import english
from ..records import CUE, Record
from ..runtime import bundle, engine
from ..runtime.gate import BUCKETS, Gate, pairs
from ..runtime.interface import TASKS
from ..runtime.pieces import Splitter
from ..runtime.windows import make_windows
from .restore import restore_encoder

# A missed cue costs this many times as much as a piece that opens the gate in vain.
_MISS_COST = 40.0
_STEPS, _SAMPLE = 300, 30_000
# Pairs are held back most, so that a word which is often a cue opens the gate in any company.
_PAIR_DECAY, _PIECE_DECAY, _NETWORK_DECAY = 10.0, 0.5, 10.0
# Added to every score, so that at least 99.5% of the cues in the dev splits pass.
_MARGIN = 1.0


def _examples(splitter: Splitter, records: Iterable[Record]) -> Iterator[tuple[int, bool, NDArray]]:
    """The task, whether it is a cue, and table rows: of each cue's pieces, and of the rest."""
    for record in records:
        for window in make_windows(english().tokenizer(record.text)):
            pieces = splitter(window)
            ids, buckets = pieces.ids, pairs(pieces.ids)
            rows = numpy.stack([buckets[:-1], BUCKETS + buckets[1:], 2 * BUCKETS + ids[1:-1]], 1)
            for kind in record.kinds:
                task = TASKS.index((kind, record.conventions.get(kind, "bioscope")))
                other = numpy.ones(len(rows), bool)
                for mark in record.of_kind(kind):
                    tokens = window.grid.touched(mark.cue)
                    own = [i - 1 for t in tokens for i in range(pieces.first[t], pieces.last[t])]
                    other[own] = False
                    if own and CUE[kind] not in record.partial:
                        yield task, True, rows[own]
                if CUE[kind] not in record.partial:
                    yield task, False, rows[other]


def add_gate(files: Mapping[str, bytes], records: Iterable[Record]) -> dict[str, bytes]:
    meta = bundle.read_meta(files)
    if "encoder" not in meta or not meta["tasks"]:
        raise NegscopeError("A gate needs a transformer that finds cues. Export without --gate.")
    encoder = restore_encoder(files)
    examples = list(_examples(encoder.splitter, records))
    table = fit(examples, encoder.transformer.get_input_embeddings().weight.detach())
    return bundle.seal({**files, engine.GATE: Gate(table).to_bytes()}, meta)


def _cells(examples: list[tuple[int, bool, NDArray]], is_cue: bool) -> tuple[Tensor, Tensor]:
    """The three cells of the flattened table for each piece, and the example that it is from."""
    parts = [rows * len(TASKS) + task for task, flag, rows in examples if flag == is_cue]
    if not parts:
        raise NegscopeError("The text for the gate holds no cue. Pass the training data.")
    owners = numpy.repeat(numpy.arange(len(parts)), [len(part) for part in parts])
    return torch.from_numpy(numpy.concatenate(parts)), torch.from_numpy(owners)


def fit(examples: list[tuple[int, bool, NDArray]], embeddings: Tensor) -> NDArray:
    """A piece's weight is partly a function of its embedding, which covers cues never seen."""
    torch.manual_seed(0)
    (cues, owners), (others, _) = _cells(examples, True), _cells(examples, False)
    embeddings = nn.functional.normalize(embeddings, dim=1) * 8
    network = nn.Sequential(
        nn.Linear(embeddings.shape[1], 16), nn.GELU(), nn.Linear(16, len(TASKS))
    )
    pair_weights = torch.zeros(2 * BUCKETS, len(TASKS), requires_grad=True)
    piece_weights = torch.zeros(len(embeddings), len(TASKS), requires_grad=True)
    optimizer = torch.optim.Adam(network.parameters(), lr=0.02)
    optimizer.add_param_group({"params": [pair_weights, piece_weights], "lr": 0.1})
    schedule = torch.optim.lr_scheduler.LinearLR(optimizer, 1, 0.01, _STEPS)

    def scores(table: Tensor, cells: Tensor) -> Tensor:
        return table.view(-1).index_select(0, cells.view(-1)).view(-1, 3).sum(dim=1)

    for _ in range(_STEPS):
        table = torch.cat([pair_weights, piece_weights + network(embeddings)])
        sample = others[torch.randint(len(others), (_SAMPLE,))]
        # One piece of a cue is enough to open the gate.
        best = torch.zeros(int(owners[-1]) + 1).scatter_reduce(
            0, owners, scores(table, cues), "amax", include_self=False
        )
        loss = (
            nn.functional.softplus(scores(table, sample)).mean() * len(others)
            + _MISS_COST * nn.functional.softplus(-best).sum()
            + _PAIR_DECAY * pair_weights.square().sum()
            + _PIECE_DECAY * piece_weights.square().sum()
            + _NETWORK_DECAY * sum(p.square().sum() for p in network.parameters() if p.dim() > 1)
        )
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        schedule.step()
    result = table.detach().numpy()
    result[2 * BUCKETS :] += _MARGIN
    result[:, sorted(set(range(len(TASKS))) - {task for task, flag, _ in examples if flag})] = 1
    return result
