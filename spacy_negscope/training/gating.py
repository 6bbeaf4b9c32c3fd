"""Learn the gate: which pieces, and pairs of pieces, announce a cue."""

from collections.abc import Iterable, Iterator, Mapping

import numpy
import torch
from numpy.typing import NDArray
from torch import nn

from ..errors import NegscopeError
from ..formats.tokens import english
from ..records import Record
from ..runtime import bundle, engine
from ..runtime import interface as tags
from ..runtime.gate import BUCKETS, Gate, pairs
from ..runtime.interface import Job
from ..runtime.windows import make_windows
from .restore import restore_encoder

# A missed cue costs this many times as much as a needless pass of the encoder.
_MISS_COST = 60.0
_STEPS = 400
# Pairs are held back, so that a word which is often a cue opens the gate in any company.
_PAIR_DECAY = 3.0


def _examples(
    files: Mapping[str, bytes], records: Iterable[Record]
) -> Iterator[tuple[NDArray, NDArray]]:
    """Each window's pieces, and for each task those where the gold or the model starts a cue."""
    model = engine.Engine(files, provider="CPUExecutionProvider", gate=False)
    tasks = tuple(model.meta["tasks"])
    for record in records:
        doc = english().tokenizer(record.text)
        windows = make_windows(doc)
        readings = model(Job([doc], windows, [tasks] * len(windows), lambda *_: []), None)
        for window, reading in zip(windows, readings, strict=True):
            assert reading.cues is not None
            scores = reading.cues[:, : tags.TYPES.start].reshape(len(window), -1, tags.N_TAGS)
            cues = tags.softmax(scores)[:, :, tags.OUTSIDE] < 0.6
            for mark in record.marks:
                convention = record.conventions.get(mark.kind, "bioscope")
                cues[window.grid.touched(mark.cue), tags.TASKS.index((mark.kind, convention))] = (
                    True
                )
            pieces = model.splitter(window)
            yield pieces.ids, (pieces.pooling("mean").T @ cues > 0)[1:-1]


def add_gate(files: Mapping[str, bytes], records: Iterable[Record]) -> dict[str, bytes]:
    """A piece's weight is mostly a function of its embedding, which covers cues never seen."""
    meta = bundle.read_meta(files)
    if "encoder" not in meta or not meta["tasks"]:
        raise NegscopeError("A gate needs a transformer that finds cues. Export without --gate.")
    examples = list(_examples(files, records))
    embeddings = restore_encoder(files).transformer.get_input_embeddings().weight.detach()
    table = fit(examples, nn.functional.normalize(embeddings, dim=1) * 8)
    return bundle.seal({**files, engine.GATE: Gate(table).to_bytes()}, meta)


def fit(examples: list[tuple[NDArray, NDArray]], embeddings: torch.Tensor) -> NDArray:
    if not any(cues.any() for _, cues in examples):
        raise NegscopeError("The text for the gate holds no cue. Pass the training data.")
    torch.manual_seed(0)
    left, right, own = (
        torch.from_numpy(numpy.concatenate(column))
        for column in zip(
            *((pairs(i)[:-1], pairs(i)[1:], i[1:-1]) for i, _ in examples), strict=True
        )
    )
    cues = torch.from_numpy(numpy.concatenate([cues for _, cues in examples]))
    # One piece of a cue is enough to open the gate, so each run of cue pieces counts by its best.
    is_start = cues & ~torch.cat([torch.zeros_like(cues[:1]), cues[:-1]])
    runs = is_start.T.reshape(-1).cumsum(0)[cues.T.reshape(-1)] - 1
    n_tasks = cues.shape[1]
    network = nn.Sequential(nn.Linear(embeddings.shape[1], 32), nn.GELU(), nn.Linear(32, n_tasks))
    free = torch.zeros(2 * BUCKETS + len(embeddings), n_tasks, requires_grad=True)
    optimizer = torch.optim.Adam(network.parameters(), lr=0.01)
    optimizer.add_param_group({"params": [free], "lr": 0.1})
    seen, inverse = own.unique(return_inverse=True)
    for _ in range(_STEPS):
        words = network(embeddings[seen]) + free[2 * BUCKETS + seen]
        scores = words.index_select(0, inverse) + free.index_select(0, left)
        scores = scores + free.index_select(0, BUCKETS + right)
        best = torch.zeros(int(runs[-1]) + 1).scatter_reduce(
            0, runs, scores.T[cues.T], "amax", include_self=False
        )
        loss = (nn.functional.softplus(scores) * ~cues).sum()
        loss = loss + _MISS_COST * nn.functional.softplus(-best).sum()
        loss = (
            loss
            + _PAIR_DECAY * free[: 2 * BUCKETS].square().sum()
            + free[2 * BUCKETS :].square().sum()
        )
        loss = loss + 20 * sum(weight.square().sum() for weight in network.parameters())
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
    with torch.no_grad():
        free[2 * BUCKETS :] += network(embeddings)
    return free.detach().numpy()
