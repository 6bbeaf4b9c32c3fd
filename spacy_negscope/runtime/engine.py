"""Runs an exported model's ONNX graphs.

Windows of one length share a batch. Nothing is padded and the int8 scales are fixed, so no window
changes another's result. Each batch runs on one core, and threads take whole batches.
"""

import json
from collections.abc import Mapping, Sequence
from typing import Any

import numpy
import onnxruntime
from numpy.typing import NDArray
from spacy.util import registry
from thinc.api import Config, Model

from ..errors import check_choice
from . import bundle
from .batching import default_threads, equal_lengths, runs, share_out
from .gate import Gate
from .interface import Job, Reading, distances
from .pieces import Pieces, Splitter, pooling

ENCODER, CUES, SCOPES = "encoder.onnx", "cues.onnx", "scopes.onnx"
TOKENIZER, GATE = "tokenizer.json", "gate.npy"
TOK2VEC, TOK2VEC_CONFIG = "tok2vec.msgpack", "tok2vec.json"
# In tokens or pieces: a batch should fit a core's cache, and a round bounds the vectors held.
_BATCH, _ROUND = 320, 50_000


def load_tok2vec(files: Mapping[str, bytes]) -> Model:
    config = Config({"model": json.loads(files[TOK2VEC_CONFIG])})
    return registry.resolve(config)["model"].from_bytes(files[TOK2VEC])


def _session(graph: bytes, provider: str) -> onnxruntime.InferenceSession:
    options = onnxruntime.SessionOptions()
    # So ONNX Runtime starts no threads that a fork could strand.
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    options.enable_mem_pattern = False  # it would keep a plan for every length of window
    options.log_severity_level = 3
    return onnxruntime.InferenceSession(graph, options, providers=[provider])


def check_provider(provider: str) -> None:
    check_choice(
        "In this onnxruntime, provider", provider, tuple(onnxruntime.get_available_providers())
    )


class Engine:
    def __init__(self, files: Mapping[str, bytes], *, provider: str, gate: bool):
        self.meta = bundle.read_meta(files)
        self.sessions = {
            n: _session(files[n], provider) for n in (ENCODER, CUES, SCOPES) if n in files
        }
        self.gate = Gate.from_bytes(files[GATE]) if gate and GATE in files else None
        self.tok2vec = load_tok2vec(files) if TOK2VEC in files else None
        if self.tok2vec is None:
            line_marks = self.meta["encoder"]["line_marks"]
            self.splitter = Splitter(files[TOKENIZER].decode(), line_marks=line_marks)

    def __call__(self, job: Job, threads: int | None) -> list[Reading]:
        arrays = self.tok2vec.predict(job.docs) if self.tok2vec else None
        readings = [Reading(queries=job.ask(i, None)) for i in range(len(job.windows))]
        sizes = {
            i: len(w) for i, w in enumerate(job.windows) if job.tasks[i] or readings[i].queries
        }
        for numbers in runs(sizes, _ROUND):
            stage = _Round(self, job, readings, threads or default_threads())
            if arrays is None:
                stage.encode(numbers)
            else:
                stage.take(numbers, arrays)
            stage.score_scopes(numbers)
        return readings

    def run(self, graph: str, **inputs: NDArray) -> NDArray:
        return self.sessions[graph].run(None, inputs)[0]

    def encode(self, batch: Sequence[Pieces]) -> list[NDArray]:
        """The token vectors of windows that have as many pieces."""
        ids = numpy.array([pieces.ids for pieces in batch])
        rows = self.run(ENCODER, ids=ids, pooling=pooling(batch, self.meta["encoder"]["pooling"]))
        return [row[: len(pieces.first)] for row, pieces in zip(rows, batch, strict=True)]


class _Round:
    """Fills in the readings of some of a job's windows, which it knows by number."""

    def __init__(self, engine: Engine, job: Job, readings: list[Reading], threads: int):
        self.engine, self.job, self.readings, self.threads = engine, job, readings, threads
        self.windows, self.markers = job.windows, engine.meta.get("markers")
        self.pieces: dict[int, Pieces] = {}
        self.vectors: dict[int, NDArray] = {}

    def take(self, numbers: list[int], arrays: Sequence[Any]) -> None:
        """Find cues on the vectors of a tok2vec."""
        self.vectors = {i: arrays[self.windows[i].doc][self.windows[i].tokens] for i in numbers}
        batches = list(runs({i: len(self.windows[i]) for i in numbers}, _BATCH))
        share_out(self._find_cues, batches, self.threads)

    def encode(self, numbers: list[int]) -> None:
        """Encode the windows that the gate lets through, and find their cues."""
        engine, tasks = self.engine, self.job.tasks
        split = engine.splitter([self.windows[i] for i in numbers])
        self.pieces = dict(zip(numbers, split, strict=True))
        if engine.gate:
            opens = engine.gate.opens([pieces.ids for pieces in split]).tolist()
            numbers = [
                i
                for i, flags in zip(numbers, opens, strict=True)
                if self.readings[i].queries or any(map(flags.__getitem__, tasks[i]))
            ]

        def work(batch: list[int]) -> None:
            rows = engine.encode([self.pieces[i] for i in batch])
            self.vectors.update(zip(batch, rows, strict=True))
            self._find_cues(batch)

        sizes = {i: len(self.pieces[i].ids) for i in numbers if tasks[i] or not self.markers}
        share_out(work, equal_lengths(sizes, _BATCH), self.threads)

    def _find_cues(self, numbers: list[int]) -> None:
        if not (numbers := [i for i in numbers if self.job.tasks[i]]):
            return
        scores = self.engine.run(
            CUES,
            vectors=numpy.concatenate([self.vectors[i] for i in numbers]),
            features=numpy.concatenate([self.windows[i].features for i in numbers]),
        )
        for i in numbers:
            size = len(self.windows[i])
            own, scores = scores[:size], scores[size:]
            self.readings[i].cues, self.readings[i].queries = own, self.job.ask(i, own)

    def score_scopes(self, numbers: list[int]) -> None:
        sizes = {
            (i, index): len(self.windows[i])
            for i in numbers
            for index in range(len(self.readings[i].queries))
        }

        def work(batch: list[tuple[int, int]]) -> None:
            asked = [(i, self.readings[i].queries[index]) for i, index in batch]
            rows = self.engine.run(
                SCOPES,
                vectors=numpy.array([self._vectors(i, query.positions) for i, query in asked]),
                features=numpy.array([self.windows[i].features for i, _ in asked]),
                distances=numpy.array([distances(query, sizes[batch[0]]) for _, query in asked]),
                tasks=numpy.array([query.task for _, query in asked], "int64"),
            )
            for (i, index), (_, query), row in zip(batch, asked, rows, strict=True):
                self.job.answer(i, index, query, row)

        share_out(work, equal_lengths(sizes, _BATCH), self.threads)

    def _vectors(self, number: int, cue: Sequence[int]) -> NDArray:
        if not self.markers:
            return self.vectors[number]
        return self.engine.encode([self.pieces[number].marked(cue, *self.markers)])[0]
