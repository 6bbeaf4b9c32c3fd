"""Fit the weights that make `assertion_score` the probability that an answer is right."""

import tempfile
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy
from numpy.typing import NDArray
from spacy.language import Language

from ..apps import prediction
from ..apps.workers import chunks
from ..core.kinds import ASSERTION_KINDS, REACH, layers_of
from ..core.records import Mention, Record
from ..evaluation.measures import Words, judge
from ..pipeline.extensions import assertion, head_of
from ..runtime import bundle
from ..runtime.compact import FULL, MODES
from ..runtime.confidence import UNCALIBRATED
from ..runtime.layout import sigmoid

# How firmly each weight is held to its earlier value, which a few mentions should not upset.
_PRIOR = numpy.array([10.0, 10.0, 1.0, 1.0])
_SHORTEST_WORD = 6


def _mentions(record: Record) -> list[Mention]:
    """Where none are labelled, long words stand in for them, if the reaches tell their answers."""
    if own := [mention for mention in record.mentions if mention.assertion]:
        return own
    if not layers_of(ASSERTION_KINDS, REACH) <= record.layers - record.partial:
        return []
    grid = Words.of(record).grid
    pairs = zip(grid.starts, grid.ends, strict=True)
    return judge(record, [Mention(a, b) for a, b in pairs if b - a >= _SHORTEST_WORD])


def _examples(nlp: Language, records: Sequence[Record]) -> Iterator[tuple[NDArray, bool]]:
    """For each mention, the evidence and whether the answer is right."""
    pipe: Any = nlp.get_pipe(prediction.NAME)
    for chunk in chunks(records):
        docs = [nlp.make_doc(record.text) for record in chunk]
        pipe.set_annotations(docs, readings := pipe.predict(docs))
        for record, doc, reading in zip(chunk, docs, readings, strict=True):
            for start, end, truth, *_ in _mentions(record):
                if span := doc.char_span(start, end, alignment_mode="expand"):
                    yield reading.evidence[:, head_of(span)], assertion(span) == truth


def fit(evidence: NDArray, right: NDArray, start: Sequence[float]) -> list[float]:
    """Logistic regression with a Gaussian prior round `start`."""
    weights = numpy.array(start, float)
    # The curvature never exceeds this, so each step is downhill.
    bound = numpy.linalg.inv(evidence.T @ evidence / 4 + numpy.diag(_PRIOR))
    for _ in range(3000):
        errors = sigmoid(evidence @ weights) - right
        weights -= bound @ (evidence.T @ errors + _PRIOR * (weights - start))
    return weights.round(4).tolist()


def calibrate(
    files: Mapping[str, bytes], dev: Sequence[Record], earlier: Mapping[str, Sequence[float]]
) -> dict[str, bytes]:
    """The model, calibrated in each of its modes. `earlier` has the weights to start from."""
    meta, weights = bundle.read_meta(files), dict(earlier)
    if not (dev := [record for record in dev if _mentions(record)]):
        return bundle.seal(files, {**meta, "calibration": weights})
    with tempfile.TemporaryDirectory() as folder:
        bundle.write(files, Path(folder) / "model")
        for mode in MODES if "small" in meta else [FULL]:
            nlp = prediction.load(Path(folder) / "model", mode=mode)
            evidence, right = map(numpy.array, zip(*_examples(nlp, dev), strict=True))
            weights[mode] = fit(evidence.astype(float), right, earlier.get(mode, UNCALIBRATED))
    return bundle.seal(files, {**meta, "calibration": weights})
