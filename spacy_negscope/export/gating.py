"""Learn the gate: which pieces, and pairs of pieces, announce a cue."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

import numpy
import torch
from numpy.typing import NDArray
from spacy.util import minibatch
from torch import Tensor, nn

from ..core.errors import NegscopeError
from ..core.kinds import (
    TASKS,
)
from ..core.records import Record
from ..formats.tokens import english
from ..networks.restore import restore_encoder
from ..runtime import bundle
from ..runtime.cues import find_cues, place, tag_chances
from ..runtime.exchange import Cue, Request
from ..runtime.gate import BUCKETS, Gate, table_rows
from ..runtime.graphs import Graphs
from ..runtime.layout import Layout
from ..runtime.pieces import Splitter
from ..runtime.windows import Windows, make_windows

# A missed cue costs this many times as much as a piece that opens the gate in vain.
_MISS_COST = 40.0
_STEPS, _SAMPLE = 300, 30_000
# Pairs are held back most, so that a word which is often a cue opens the gate in any company.
_PAIR_DECAY, _PIECE_DECAY, _NETWORK_DECAY = 2.0, 0.5, 10.0
# Added to every score, so that at least 99.5% of the cues in the dev splits pass.
_MARGIN = 1.0


def found_cues(model: Graphs, windows: Windows) -> list[Cue]:
    """The cues that the model finds, under every task that it knows."""
    layout, scores = Layout.from_dict(model.meta), model(Request(windows)).cues
    assert scores is not None
    return [
        cue
        for task in map(TASKS.__getitem__, layout.tasks)
        for cue in find_cues(windows, scores, tag_chances(scores, layout, task), layout, task)
        if cue.chance > 0.5
    ]


@dataclass
class Examples:
    """Cells of the flattened table, three for each piece."""

    cues: list[NDArray] = field(default_factory=list)  # one array for each cue
    others: list[NDArray] = field(default_factory=list)


def _examples(model: Graphs, records: Iterable[Record], layout: Layout) -> Examples:
    examples, width = Examples(), len(layout.slots)
    for batch in minibatch(records, 500):
        docs = [english().tokenizer(record.text) for record in batch]
        if not len(windows := make_windows(docs, layout.profile, layout.edition)):
            continue
        pieces = model.splitter(windows)
        cells = table_rows(numpy.pad(pieces.ids, 1)) * width
        other = numpy.ones((width, len(cells)), bool)
        other[:, pieces.bounds[:-1]] = other[:, pieces.bounds[1:] - 1] = False
        for cue in found_cues(model, windows):
            slot, origin = layout.slots.index(cue.task.name), pieces.bounds[cue.window]
            own = [
                origin + i for row in cue.rows for i in range(pieces.first[row], pieces.last[row])
            ]
            other[slot, own] = False
            if own:
                examples.cues.append(cells[own] + slot)
        slots = map(layout.slots.index, layout.tasks)
        examples.others += [(cells[other[slot]] + slot).astype("int32") for slot in slots]
    return examples


def add_gate(files: Mapping[str, bytes], records: Iterable[Record]) -> dict[str, bytes]:
    """Only the text of the records counts: a cue that the model would miss need not pass."""
    meta = bundle.read_meta(files)
    layout = Layout.from_dict(meta)
    if "encoder" not in meta or not layout.tasks:
        raise NegscopeError("A gate needs a transformer that finds cues. Export without --gate.")
    examples = _examples(Graphs(files, meta), records, layout)
    if not examples.cues:
        raise NegscopeError("The model finds no cue in the text for the gate. Pass more text.")
    table = fit(examples, restore_encoder(files).table.cpu(), len(layout.slots))
    return bundle.seal({**files, bundle.GATE: Gate(table).to_bytes()}, meta)


def widened(files: Mapping[str, bytes], records: Iterable[Record]) -> bytes:
    """The gate, also opened by the rarest piece of each annotated cue that it shuts out."""
    meta, gate = bundle.read_meta(files), Gate.from_bytes(files[bundle.GATE])
    layout = Layout.from_dict(meta)
    splitter = Splitter(files[bundle.TOKENIZER].decode(), line_marks=meta["encoder"]["line_marks"])
    for record in (record for record in records if record.marks):
        windows = make_windows([english().tokenizer(record.text)], layout.profile, layout.edition)
        pieces = splitter(windows)
        marks = sorted((windows.texts.to_batch(0, m) for m in record.marks), key=lambda m: m.cue)
        for mark, cue in place(marks, windows, layout, {}):
            slots = [i for i, slot in enumerate(layout.slots) if TASKS[slot].kind.name == mark.kind]
            gate.admit(
                pieces.ids[slice(*pieces.bounds[cue.window : cue.window + 2])],
                pieces.first[cue.rows[0]],
                pieces.last[cue.rows[-1]],
                [slot for slot in slots if slot < gate.table.shape[1]],
            )
    return gate.to_bytes()


def fit(examples: Examples, embeddings: Tensor, slots: int) -> NDArray:
    """A piece's weight is partly a function of its embedding, which covers cues never seen."""
    torch.manual_seed(0)
    cues, others = (
        torch.from_numpy(numpy.concatenate(p)) for p in (examples.cues, examples.others)
    )
    owners = torch.repeat_interleave(torch.tensor([len(cells) for cells in examples.cues]))
    embeddings = nn.functional.normalize(embeddings, dim=1) * 8
    network = nn.Sequential(nn.Linear(embeddings.shape[1], 16), nn.GELU(), nn.Linear(16, slots))
    pair_weights = torch.zeros(2 * BUCKETS, slots, requires_grad=True)
    piece_weights = torch.zeros(len(embeddings), slots, requires_grad=True)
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
    result[:, sorted(set(range(slots)) - set((cues[:, 0] % slots).tolist()))] = 1
    return result
