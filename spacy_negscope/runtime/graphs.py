"""One exported network: an encoder, a cue head and a scope head.

Nothing is padded and the int8 scales are fixed, so no window changes another's result.
"""

import json
from collections.abc import Mapping
from typing import Any

import numpy
from numpy.typing import NDArray
from spacy.util import registry
from thinc.api import Config, Model, use_ops

from . import bundle
from .exchange import Queries, Request, Scores
from .flat import equal_lengths, runs, spread
from .layout import N_SCOPE_SCORES
from .pieces import Pieces, Splitter
from .sessions import CPU, Session
from .windows import Windows

# In tokens or pieces: a call's work should fit a core's cache.
_BATCH, _FLAT_BATCH = 320, 640
# Threads are started for more than this many numbers in the vectors.
_HEAVY = 200_000


def load_tok2vec(files: Mapping[str, bytes]) -> Model:
    """On the CPU, whatever thinc's current device, since its vectors go to ONNX Runtime."""
    config = Config({"model": json.loads(files[bundle.TOK2VEC_CONFIG])})
    with use_ops("numpy"):
        return registry.resolve(config)["model"].from_bytes(files[bundle.TOK2VEC])


def small_inputs(splitter: Splitter, windows: Windows) -> dict[str, NDArray]:
    """For each row: two piece ids, its features, and the rows before and after it in its window."""
    before = numpy.arange(len(windows.of_row)) - windows.bounds[windows.of_row]
    return {
        "ids": splitter.edges(windows),
        "features": windows.rows.features,
        "before": before,
        "after": windows.lengths[windows.of_row] - 1 - before,
    }


class Graphs:
    """meta: That of the network. prefix: What the names of its graphs start with."""

    def __init__(
        self,
        files: Mapping[str, bytes],
        meta: Mapping[str, Any],
        *,
        prefix: str = "",
        splitter: Splitter | None = None,
        provider: str = CPU,
        threads: int | None = None,
    ):
        self.meta, self.markers = meta, meta.get("markers")
        self.sessions = {
            name: Session(files[prefix + name], provider, threads)
            for name in (bundle.ENCODER, bundle.CUES, bundle.SCOPES)
            if prefix + name in files
        }
        self.tok2vec = None if "encoder" in meta else load_tok2vec(files)
        if "encoder" in meta:
            self.splitter = splitter or Splitter(
                files[bundle.TOKENIZER].decode(), line_marks=meta["encoder"]["line_marks"]
            )

    def __call__(self, request: Request) -> Scores:
        windows, queries, scores = request.windows, request.queries, Scores(vectors=request.vectors)
        if scores.vectors is None and (request.cues or not self.markers):
            scores.vectors = self._encode(windows)
        if request.cues:
            inputs = {"vectors": scores.vectors, "features": windows.rows.features}
            scores.cues = self._by_window(bundle.CUES, windows, inputs)
        if queries:
            scores.scopes = self._score_scopes(windows, queries, scores.vectors)
        return scores

    def _run(self, graph: str, feeds: list[dict[str, NDArray]], rows: int) -> list[NDArray]:
        heavy = rows * self.meta["heads"]["width"] > _HEAVY / (20 if self._is_deep(graph) else 1)
        return self.sessions[graph].run_all(feeds, heavy=heavy)

    def _is_deep(self, graph: str) -> bool:
        return graph == bundle.ENCODER and "config" in self.meta["encoder"]

    def _by_window(self, graph: str, windows: Windows, inputs: dict[str, NDArray]) -> NDArray:
        """Run a graph that takes whole windows, laid end to end."""
        cuts = [
            slice(*windows.bounds[[s.start, s.stop]]) for s in runs(windows.lengths, _FLAT_BATCH)
        ]
        feeds = [{name: array[own] for name, array in inputs.items()} for own in cuts]
        return numpy.concatenate(self._run(graph, feeds, windows.bounds[-1]))

    def _encode(self, windows: Windows) -> NDArray:
        if self.tok2vec:
            return numpy.concatenate(self.tok2vec.predict(windows.texts.docs))[
                windows.token_numbers
            ]
        if self._is_deep(bundle.ENCODER):
            return self._transform(self.splitter(windows))
        return self._by_window(bundle.ENCODER, windows, small_inputs(self.splitter, windows))

    def _transform(self, pieces: Pieces) -> NDArray:
        first, counts = pieces.pooled(self.meta["encoder"]["pooling"])
        lengths, sizes = pieces.lengths, pieces.sizes
        feeds, places = [], []
        for batch in equal_lengths(lengths, _BATCH):
            columns = numpy.arange(lengths[batch[0]])
            present = numpy.arange(sizes[batch].max()) < sizes[batch, None]
            rows = spread(pieces.rows[batch], sizes[batch])
            offsets, count = columns - first[rows, None], counts[rows, None]
            pooling = numpy.zeros((*present.shape, len(columns)), "float32")
            pooling[present] = ((offsets >= 0) & (offsets < count)) / count.clip(1)
            feeds.append(
                {"ids": pieces.ids[pieces.bounds[batch, None] + columns], "pooling": pooling}
            )
            places.append((rows, present))
        vectors = numpy.empty((len(first), self.meta["heads"]["width"]), "float32")
        outputs = self._run(bundle.ENCODER, feeds, len(first))
        for (rows, present), output in zip(places, outputs, strict=True):
            vectors[rows] = output[present]
        return vectors

    def _score_scopes(self, windows: Windows, queries: Queries, vectors: NDArray) -> NDArray:
        rows, lengths = queries.rows, queries.lengths
        features = windows.rows.features[rows]
        if self.markers:
            vectors = self._transform(self.splitter(windows).marked(queries, *self.markers))
            rows = numpy.arange(len(rows))
        batches = equal_lengths(lengths, _BATCH)
        cells = [queries.bounds[batch, None] + numpy.arange(lengths[batch[0]]) for batch in batches]
        feeds = [
            {
                "vectors": vectors[rows[own]],
                "features": features[own],
                "distances": queries.distances[own],
                "tasks": queries.slots[batch],
            }
            for batch, own in zip(batches, cells, strict=True)
        ]
        scores = numpy.empty((len(rows), N_SCOPE_SCORES), "float32")
        for own, output in zip(cells, self._run(bundle.SCOPES, feeds, len(rows)), strict=True):
            scores[own] = output
        return scores
