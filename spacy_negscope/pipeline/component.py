"""The negation_scope component."""

import warnings
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import islice
from typing import Any

from numpy.typing import NDArray
from spacy.language import Language
from spacy.pipeline import TrainablePipe
from spacy.tokens import Doc
from spacy.training import Example, validate_examples, validate_get_examples
from spacy.vocab import Vocab
from thinc.api import Model, Optimizer, set_dropout_rate

from ..alignment import align
from ..annotation import read_marks, read_record, write_marks
from ..errors import NegscopeError, UnlearnedError, check_choice, require
from ..records import CUE, HEDGE, KINDS, NEGATION, SCOPE, Mark, overlap
from ..runtime import decode
from ..runtime.batching import runs
from ..runtime.interface import TASKS, Job, Query, Reading
from ..runtime.windows import Window, make_windows
from ..training.loss import Loss
from ..training.targets import Target, make_target
from .compat import Compat
from .steering import Steering, place

FORMAT = 1
# Docs are predicted in groups of about this many tokens, which bounds the memory of a batch.
_TOKENS_AT_ONCE = 50_000


class NegationScope(TrainablePipe):
    """Finds negation and hedge cues, their scopes, and what they deny or doubt."""

    def __init__(
        self,
        vocab: Vocab,
        model: Model,
        name: str,
        *,
        cues: str,
        conventions: Mapping[str, str],
        include_cue: bool,
        steering: Steering,
        compat: Compat,
        loss: Loss,
        scorer: Callable | None,
    ):
        check_choice("cues", cues, ("predict", "given"))
        for kind, convention in conventions.items():
            check_choice(f"{kind}_convention", convention, tuple(c for k, c in TASKS if k == kind))
        self.vocab, self.model, self.name, self.scorer = vocab, model, name, scorer
        # Settings stay out of `cfg`, which is saved and would override those given on loading.
        self.cfg: dict[str, Any] = {"format": FORMAT, "labels": [], "tasks": []}
        self.cues, self.conventions, self.include_cue = cues, dict(conventions), include_cue
        self.steering, self.compat, self.loss = steering, compat, loss
        self.epoch: int | None = None
        self._warned = False

    @property
    def _learned(self) -> dict[str, Any]:
        """The hedge types and tasks that the weights know. An exported model has its own."""
        learned = self._shim.meta if self._is_exported else self.cfg
        if self.cfg["format"] != FORMAT:
            raise NegscopeError("A later release saved this pipeline. Upgrade spacy-negscope.")
        return learned

    @property
    def _shim(self) -> Any:
        """Holds the heads, or the whole of an exported model."""
        return self.model.shims[0]

    @property
    def _is_exported(self) -> bool:
        return self.model.name == "compact"

    @property
    def labels(self) -> tuple[str, ...]:
        if self._is_exported and not self._shim.is_set:
            return ()
        return (NEGATION, *self._learned["labels"])

    @property
    def label_data(self) -> list[str]:
        return list(self._learned["labels"])

    def add_label(self, label: str) -> int:
        if label in (*self.labels, HEDGE):
            return 0
        if self._shim.is_set:
            raise NegscopeError(
                f"Cannot add the type {label!r} to a model that has weights. "
                "Use `negscope finetune`, which learns new types."
            )
        self.cfg["labels"].append(label)
        return 1

    def predict(self, docs: Iterable[Doc]) -> list[list[Mark]]:
        batch = list(docs)
        groups = runs(dict(enumerate(map(len, batch))), _TOKENS_AT_ONCE)
        return [marks for group in groups for marks in self._predict([batch[i] for i in group])]

    def _wanted(self, tasks: Mapping[str, int]) -> tuple[int, ...]:
        """The tasks to find cues for. A kind that the model never learned finds nothing."""
        known = self._learned["tasks"]
        if self.cues == "given":
            return ()
        if not known and self._learned.get("trained"):
            raise UnlearnedError('This model learned no cues, only scopes. Use cues="given".')
        for kind, task in tasks.items():
            if task not in known and (
                other := [c for k, c in map(TASKS.__getitem__, known) if k == kind]
            ):
                raise UnlearnedError(
                    f"This model did not learn {kind} cues under the {TASKS[task][1]} convention. "
                    f"Set {kind}_convention to {other[0]!r}."
                )
        return tuple(task for task in tasks.values() if task in known)

    def _predict(self, docs: list[Doc]) -> list[list[Mark]]:
        learned = self._learned
        tasks = {kind: TASKS.index((kind, self.conventions[kind])) for kind in KINDS}
        wanted = self._wanted(tasks)
        labels = learned["labels"]
        windows: list[Window] = []
        fixed: list[list[Query]] = []
        ignored = []
        results: list[list[Mark]] = []
        for number, doc in enumerate(docs):
            own = make_windows(doc, number)
            text = own[0].doc_text if own else ""
            given = read_marks(doc, cues_only=True) if self.cues == "given" else []
            given = [replace(mark, score=None) for mark in given]
            taken = {chars for mark in given for chars in mark.cue}
            extra = self.steering.cues(text, "epistemic" if "epistemic" in labels else HEDGE)
            ignored.append(self.steering.ignored(text))
            extra = [m for m in extra if m.cue[0] not in taken and not ignored[-1].touched(m.cue)]
            marks = sorted(given + extra, key=lambda mark: mark.cue)
            queries = place(marks, own, tasks)
            placed = {id(query.mark) for group in queries for query in group}
            results.append([mark for mark in marks if id(mark) not in placed])  # on whitespace
            windows += own
            fixed += queries

        def ask(number: int, scores: NDArray | None) -> list[Query]:
            window = windows[number]
            if scores is None:
                return fixed[number]
            taken = [chars for query in fixed[number] for chars in query.mark.cue]
            return fixed[number] + [
                query
                for task in wanted
                for query in decode.find_cues(window, scores, task, labels)
                if not (
                    overlap(query.mark.cue, taken) or ignored[window.doc].touched(query.mark.cue)
                )
            ]

        answers: dict[tuple[int, int], Mark] = {}
        boundary = learned.get("boundary", "shift")

        def answer(number: int, index: int, query: Query, scores: NDArray) -> None:
            answers[number, index] = decode.resolve(
                windows[number], query, scores, include_cue=self.include_cue, boundary=boundary
            )

        if windows:
            self.model.predict(Job(docs, windows, [wanted] * len(windows), ask, answer))
        for number, index in sorted(answers):
            results[windows[number].doc].append(answers[number, index])
        return results

    def set_annotations(self, docs: Iterable[Doc], scores: Sequence[list[Mark]]) -> None:
        for doc, marks in zip(docs, scores, strict=True):
            write_marks(doc, marks)
            self.compat.write(doc)

    def update(
        self,
        examples: Iterable[Example],
        *,
        drop: float = 0.0,
        sgd: Optimizer | None = None,
        losses: dict[str, float] | None = None,
    ) -> dict[str, float]:
        losses = {} if losses is None else losses
        losses.setdefault(self.name, 0.0)
        examples = list(examples)
        validate_examples(examples, "NegationScope.update")
        if self._is_exported:
            self._warn_frozen(examples)
        elif any(len(example.predicted) for example in examples):
            windows, targets = self._targets(examples)
            tasks = [tuple(target.cues) if self.cues == "predict" else () for target in targets]
            self.cfg["tasks"] = sorted(set(self.cfg["tasks"]).union(*tasks))
            self.cfg.update(trained=True, boundary=self.loss.boundary)
            docs = [example.predicted for example in examples]
            set_dropout_rate(self.model, drop)
            job = Job(docs, windows, tasks, lambda number, _: targets[number].queries)
            readings, backprop = self.model.begin_update(job)
            loss, gradients = self.loss(readings, targets, self.epoch)
            backprop(gradients)
            if sgd:
                self.finish_update(sgd)
            losses[self.name] += loss
        return losses

    def get_loss(
        self, examples: Iterable[Example], scores: Sequence[Reading]
    ) -> tuple[float, list[Reading]]:
        """The loss and gradient of the model's readings for the gold cues of `examples`."""
        return self.loss(scores, self._targets(list(examples))[1], self.epoch)

    def _targets(self, examples: list[Example]) -> tuple[list[Window], list[Target]]:
        windows, targets = [], []
        for number, example in enumerate(examples):
            gold = align(read_record(example.reference), example.predicted.text)
            for window in make_windows(example.predicted, number):
                windows.append(window)
                targets.append(make_target(window, gold, self.conventions, self.cfg["labels"]))
        return windows, targets

    def _warn_frozen(self, examples: list[Example]) -> None:
        layers = (*CUE.values(), *SCOPE.values())
        if not self._warned and any(eg.reference.spans.get(k) for eg in examples for k in layers):
            self._warned = True
            warnings.warn(
                f"{self.name} holds an exported model, which stays frozen, so the gold scopes in "
                "these examples teach it nothing. Use `negscope finetune` to adapt it.",
                stacklevel=3,
            )

    def initialize(
        self,
        get_examples: Callable[[], Iterable[Example]],
        *,
        nlp: Language | None = None,
        labels: Sequence[str] | None = None,
        exported: str | None = None,
    ) -> None:
        """Learn the hedge types. `exported` names a model folder, or "bundled", to start from."""
        if self._is_exported:
            return
        validate_get_examples(get_examples, "NegationScope.initialize")
        if labels is None:
            found = {mark.type for eg in get_examples() for mark in read_marks(eg.reference)}
            labels = sorted(found - set(KINDS))
        if exported:
            restore = require("spacy_negscope.training.restore", "train").restore
            self.cfg.update(restore(self.model, exported, [*self.cfg["labels"], *labels]))
        elif not self._shim.is_set:
            for label in labels:
                self.add_label(label)
        self.model.attrs["n_types"] = len(self.cfg["labels"])
        docs = [example.predicted for example in islice(get_examples(), 10)]
        self.model.initialize(X=Job(docs, [], [], lambda *_: []))

    def score(self, examples: Iterable[Example], **kwargs: Any) -> dict[str, Any]:
        return self.scorer(examples, conventions=self.conventions) if self.scorer else {}
