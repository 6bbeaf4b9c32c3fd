"""Learn the gate: which pieces, and pairs of pieces, announce a cue."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

import numpy
import torch
from numpy.typing import NDArray
from spacy.util import minibatch
from torch import Tensor, nn

from ..errors import NegscopeError
from ..formats.tokens import english
from ..records import Record
from ..runtime import bundle
from ..runtime.decode import find_cues
from ..runtime.engine import GATE, Engine
from ..runtime.gate import BUCKETS, Gate, table_rows
from ..runtime.interface import TASKS, Job, Query
from ..runtime.windows import Window, make_windows
from .restore import restore_encoder

# A missed cue costs this many times as much as a piece that opens the gate in vain.
_MISS_COST = 40.0
_STEPS, _SAMPLE = 300, 30_000
# Pairs are held back most, so that a word which is often a cue opens the gate in any company.
_PAIR_DECAY, _PIECE_DECAY, _NETWORK_DECAY = 2.0, 0.5, 10.0
# Added to every score, so that at least 99.5% of the cues in the dev splits pass.
_MARGIN = 1.0


def found_cues(model: Engine, windows: list[Window]) -> list[list[Query]]:
    """For each window, the cues that the model finds in it under every task that it knows."""
    tasks, labels = tuple(model.meta["tasks"]), model.meta["labels"]
    found: list[list[Query]] = [[] for _ in windows]

    def ask(number: int, scores: NDArray | None) -> list[Query]:
        if scores is not None:
            found[number] = [
                q for t in tasks for q in find_cues(windows[number], scores, t, labels)
            ]
        return []

    model(Job([], windows, [tasks] * len(windows), ask), None)
    return found


@dataclass
class Examples:
    """Cells of the flattened table, three for each piece."""

    cues: list[NDArray] = field(default_factory=list)  # one array for each cue
    others: list[NDArray] = field(default_factory=list)


def _examples(model: Engine, records: Iterable[Record]) -> Examples:
    examples, tasks = Examples(), model.meta["tasks"]
    for batch in minibatch(records, 500):
        windows = [w for record in batch for w in make_windows(english().tokenizer(record.text))]
        for pieces, cues in zip(model.splitter(windows), found_cues(model, windows), strict=True):
            cells = table_rows(pieces.ids) * len(TASKS)
            other = numpy.ones((len(TASKS), len(cells)), bool)
            for cue in cues:
                own = [i - 1 for t in cue.positions for i in range(pieces.first[t], pieces.last[t])]
                other[cue.task, own] = False
                if own:
                    examples.cues.append(cells[own] + cue.task)
            examples.others += [(cells[other[task]] + task).astype("int32") for task in tasks]
    return examples


def add_gate(files: Mapping[str, bytes], records: Iterable[Record]) -> dict[str, bytes]:
    """Only the text of the records counts: a cue that the model would miss need not pass."""
    model = Engine(files, provider="CPUExecutionProvider", gate=False)
    if "encoder" not in model.meta or not model.meta["tasks"]:
        raise NegscopeError("A gate needs a transformer that finds cues. Export without --gate.")
    examples = _examples(model, records)
    if not examples.cues:
        raise NegscopeError("The model finds no cue in the text for the gate. Pass more text.")
    embeddings = restore_encoder(files).transformer.get_input_embeddings().weight.detach()
    return bundle.seal({**files, GATE: Gate(fit(examples, embeddings)).to_bytes()}, model.meta)


def fit(examples: Examples, embeddings: Tensor) -> NDArray:
    """A piece's weight is partly a function of its embedding, which covers cues never seen."""
    torch.manual_seed(0)
    cues, others = (
        torch.from_numpy(numpy.concatenate(p)) for p in (examples.cues, examples.others)
    )
    owners = torch.repeat_interleave(torch.tensor([len(cells) for cells in examples.cues]))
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
    result[:, sorted(set(range(len(TASKS))) - set((cues[:, 0] % len(TASKS)).tolist()))] = 1
    return result
