"""Teach a pruned copy of a Listener to answer as the original does, and as the gold does."""

import random
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy
import torch
from numpy.typing import NDArray

from ..formats.tokens import english
from ..records import HEDGE, NEGATION, Record
from ..runtime import decode
from ..runtime import interface as tags
from ..runtime.interface import TASKS, Job, Query, softmax
from ..runtime.windows import Window, make_windows
from .layers import read
from .targets import UNKNOWN, Target, make_target

_TEMPERATURE = 2.0
# The weights of the teacher's answers in the loss. Its token vectors and the gold each weigh 1.
_CUE_HEADS = [(tags.tags_of(task), 0.75) for task in range(len(TASKS))]
_SCOPE_HEADS = [
    (tags.SCOPE_HEAD, 0.4),
    (tags.START_HEAD, 0.2),
    (tags.END_HEAD, 0.2),
    (tags.REACH_HEAD, 0.4),
]
# How often the teacher's own cues of each task are resolved, where the gold has no such scopes.
_ASKED = (0.9, 0.25, 0.5, 0.25)
_DEFAULTS = {NEGATION: "bioscope", HEDGE: "bioscope"}


class Lesson:
    """`teacher` and `student` are components. Calling it leaves gradients on the student.

    There is no dropout: the student has too little room to overfit its teacher.
    """

    def __init__(self, teacher: Any, student: Any):
        self.teacher_encoder, self.teacher_heads = modules(teacher)
        self.encoder, self.heads = modules(student)
        self.labels, self.loss = teacher.label_data, student.loss

    def __call__(self, records: Sequence[Record]) -> float:
        windows, targets = [], []
        for record in records:
            for window in make_windows(english().tokenizer(record.text)):
                windows.append(window)
                targets.append(make_target(window, record, _DEFAULTS, self.labels))
        pieces = self.encoder.splitter(windows)
        job = Job(
            [],
            windows,
            [tuple(range(len(TASKS)))] * len(windows),
            lambda number, cues: self._ask(windows[number], targets[number], cues),
        )
        with torch.no_grad():
            with torch.autocast("cpu"):
                wanted = self.teacher_encoder(pieces)
            answers = read(self.teacher_heads, job, lambda ns: [wanted[i] for i in ns], None)[0]
        with torch.autocast("cpu"):
            vectors = self.encoder(pieces)
        inputs = [tensor.detach().requires_grad_() for tensor in vectors]
        job = replace(job, ask=lambda number, _: answers[number].queries)
        readings, backprop = read(self.heads, job, lambda ns: [inputs[i] for i in ns], None)
        loss, gradients = self.loss(readings, targets, None)
        for gradient, reading, answer in zip(gradients, readings, answers, strict=True):
            _imitate(gradient, reading, answer, 1 / len(readings))
        backprop(gradients)
        own, goal = torch.cat(vectors), torch.cat(wanted)
        distance = (own - goal).square().mean(dim=1).sum() / goal.var() / len(windows)
        torch.autograd.backward([distance, *vectors], [None, *(tensor.grad for tensor in inputs)])  # type: ignore[list-item]
        return loss

    def _ask(self, window: Window, target: Target, cues: Any) -> list[Query]:
        """The gold cues, and some that the teacher finds, for which the gold says nothing."""
        covered = {query.mark.kind for query in target.queries}
        for task, (kind, _) in enumerate(TASKS):
            if kind not in covered and random.random() < _ASKED[task]:
                for query in decode.find_cues(window, cues, task, self.labels):
                    target.queries.append(query)
                    target.scopes.append(numpy.full(len(window), UNKNOWN))
                    target.reaches.append(numpy.full(len(window), UNKNOWN))
                    target.reach_weights.append(0.0)
        return target.queries


def modules(pipe: Any) -> tuple[Any, Any]:
    """The encoder and the heads of a Listener that has its own transformer."""
    return pipe.model.layers[0].shims[0].module, pipe.model.shims[0].module


def _pull(own: NDArray, wanted: NDArray) -> NDArray:
    return _TEMPERATURE * (softmax(own / _TEMPERATURE) - softmax(wanted / _TEMPERATURE))


def _imitate(gradient: Any, reading: Any, answer: Any, scale: float) -> None:
    for head, weight in _CUE_HEADS:
        gradient.cues[:, head] += (
            scale * weight * _pull(reading.cues[:, head], answer.cues[:, head])
        )
    hedges = [i for query in answer.queries if query.mark.kind == HEDGE for i in query.positions]
    cells = hedges, tags.TYPES
    gradient.cues[cells] += scale * _pull(reading.cues[cells], answer.cues[cells])
    for head, weight in _SCOPE_HEADS if answer.queries else ():
        pull = _pull(reading.scopes[..., head], answer.scopes[..., head])
        gradient.scopes[..., head] += scale * weight * pull
