"""Runs an exported model's ONNX graphs.

Each window runs alone, on one core. Nothing is padded, the int8 scales depend on that window
only, and ONNX Runtime starts no threads that a fork could strand. Threads take whole windows.
"""

import json
import os
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from multiprocessing import parent_process
from typing import Any

import numpy
import onnxruntime
from numpy.typing import NDArray
from spacy.util import registry
from thinc.api import Config, Model

from ..errors import check_choice
from . import bundle
from .gate import Gate
from .interface import Job, Reading, distances
from .pieces import Pieces, Splitter

ENCODER, CUES, SCOPES = "encoder.onnx", "cues.onnx", "scopes.onnx"
TOKENIZER, GATE = "tokenizer.json", "gate.npy"
TOK2VEC, TOK2VEC_CONFIG = "tok2vec.msgpack", "tok2vec.json"


def default_threads() -> int:
    """One in a worker process, since its siblings have the other cores."""
    if parent_process() is not None:
        return 1
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return min(cores or 1, 8)


def load_tok2vec(files: Mapping[str, bytes]) -> Model:
    config = Config({"model": json.loads(files[TOK2VEC_CONFIG])})
    return registry.resolve(config)["model"].from_bytes(files[TOK2VEC])


def _session(graph: bytes, provider: str) -> onnxruntime.InferenceSession:
    options = onnxruntime.SessionOptions()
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
        readings = [Reading() for _ in job.windows]
        numbers = iter(range(len(readings)))

        def work() -> None:
            for number in numbers:
                readings[number] = self._read(job, number, arrays)

        helpers = min(threads or default_threads(), len(readings)) - 1
        with ThreadPoolExecutor(max(helpers, 1)) as pool:
            futures = [pool.submit(work) for _ in range(helpers)]
            work()
            for future in futures:
                future.result()
        return readings

    def _run(self, graph: str, **inputs: NDArray) -> NDArray:
        return self.sessions[graph].run(None, inputs)[0]

    def _encode(self, pieces: Pieces) -> NDArray:
        pooling = pieces.pooling(self.meta["encoder"]["pooling"])
        return self._run(ENCODER, ids=pieces.ids[None], pooling=pooling)

    def _read(self, job: Job, number: int, arrays: Any) -> Reading:
        window, tasks = job.windows[number], job.tasks[number]
        reading = Reading(queries=job.ask(number, None))
        if not (tasks or reading.queries):
            return reading
        if arrays is None:
            pieces = self.splitter(window)
            if self.gate and not reading.queries and not self.gate.opens(pieces.ids, tasks):
                return reading
        markers = self.meta.get("markers")
        if tasks or not markers:
            vectors = self._encode(pieces) if arrays is None else arrays[window.doc][window.tokens]
        if tasks:
            cues = self._run(CUES, vectors=vectors, features=window.features)
            reading.queries = job.ask(number, cues)
            reading.cues = cues
        rows = []
        for query in reading.queries:
            if markers:
                vectors = self._encode(pieces.marked(query.positions, *markers))
            rows.append(
                self._run(
                    SCOPES,
                    vectors=vectors[None],
                    features=window.features[None],
                    distances=distances(query, len(window))[None],
                    tasks=numpy.array([query.task], "int64"),
                )
            )
        reading.scopes = numpy.concatenate(rows) if rows else None
        return reading
