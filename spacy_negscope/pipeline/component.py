"""The negation_scope component."""

import warnings
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import islice, pairwise
from pathlib import Path
from typing import Any

from spacy.language import Language
from spacy.pipeline import TrainablePipe
from spacy.tokens import Doc
from spacy.training import Example, validate_examples, validate_get_examples
from spacy.vocab import Vocab
from thinc.api import Optimizer, set_dropout_rate

from ..core.alignment import align
from ..core.errors import NegscopeError, UnlearnedError, check_choice
from ..core.kinds import (
    ASSERTION,
    ASSERTION_KINDS,
    CONTEXT,
    CONTEXT_KINDS,
    CUE,
    HEADING,
    KINDS,
    NEGATION,
    SCOPE,
    Task,
    layers_of,
    task_of,
)
from ..core.ranges import Grid
from ..core.records import Mark
from ..runtime import bundle, confidence
from ..runtime.compact import FULL, Compact, Settings, make_stages
from ..runtime.exchange import ScopeModel, Scores, TrainableModel
from ..runtime.flat import runs
from ..runtime.layout import Layout
from ..runtime.reading import Plan, Reading, read
from ..runtime.windows import Texts, Windows, make_windows
from . import storage
from .compat import Compat
from .loss import Loss
from .packing import speed_up_msgpack
from .steering import Steering
from .targets import Targets, Teacher, make_targets

FORMAT = 2
# Docs are predicted in groups of about this many tokens, which bounds the memory of a batch.
_TOKENS_AT_ONCE = 50_000


@dataclass
class Clock:
    """How far training has come. A `before_update` callback sets it."""

    epoch: int | None = None
    share: float | None = None
    scores: Sequence[float] = ()  # on dev, so far
    examples: int = 0  # in an epoch
    seen: int = 0
    updates: int = 0

    @property
    def is_early(self) -> bool:
        """Whether some tasks of the data may be still to come. spaCy evaluates after one update."""
        return self.updates == 1 or 0 < self.seen < self.examples


class NegationScope(TrainablePipe):
    """Finds negation, hedge and context cues, their scopes, and what they reach."""

    def __init__(
        self,
        vocab: Vocab,
        model: ScopeModel,
        name: str,
        *,
        cues: str,
        conventions: Mapping[str, str],
        context: bool,
        include_cue: bool,
        steering: Steering,
        compat: Compat,
        loss: Loss,
        scorer: Callable | None,
    ):
        check_choice("cues", cues, ("predict", "given"))
        for kind, convention in conventions.items():
            names = tuple(own.name for own in KINDS[kind].conventions)
            check_choice(f"{kind}_convention", convention, names)
        if not context and (kinds := sorted(steering.extra.keys() & CONTEXT_KINDS)):
            raise NegscopeError(
                f"extra_cues has {kinds[0]!r}, which is a context. "
                "Set context=true, or pass --context to a command."
            )
        self.vocab, self.model, self.name, self.scorer = vocab, model, name, scorer
        # Settings stay out of `cfg`, which is saved and would override those given on loading.
        self.cfg: dict[str, Any] = {}
        if isinstance(model, Compact):
            model.prefer(vocab.lang)
        self._keep(Layout(language=vocab.lang).grown())
        self.cues, self.conventions, self.include_cue = cues, dict(conventions), include_cue
        self.context, self.steering, self.compat, self.loss = context, steering, compat, loss
        self.clock = Clock()
        self._teacher: Teacher | None = None
        self._warned: set[str] = set()
        speed_up_msgpack()

    def _keep(self, layout: Layout) -> None:
        self.cfg = {"format": FORMAT, **layout.to_dict()}

    def _warn_once(self, topic: str, message: str) -> None:
        if topic not in self._warned:
            self._warned.add(topic)
            warnings.warn(message, stacklevel=3)

    @property
    def layout(self) -> Layout:
        """What the weights know. An exported model has its own."""
        if self.cfg["format"] > FORMAT:
            raise NegscopeError("A later release saved this pipeline. Upgrade spacy-negscope.")
        if isinstance(self.model, Compact):
            return self.model.layout
        # Loading adds the stored keys to those of a new component.
        stale = {"slots"} if self.cfg["format"] == 1 else set()
        return Layout.from_dict({key: self.cfg[key] for key in self.cfg.keys() - stale})

    @property
    def labels(self) -> tuple[str, ...]:
        if isinstance(self.model, Compact) and not self.model.has_weights:
            return ()
        return (NEGATION, *self.layout.labels)

    @property
    def label_data(self) -> list[str]:
        return list(self.layout.labels)

    def add_label(self, label: str) -> int:
        if label in (*self.labels, *ASSERTION_KINDS):
            return 0
        if self.model.has_weights:
            raise NegscopeError(
                f"Cannot add the type {label!r} to a model that has weights. "
                "Use `negscope finetune`, which learns new types."
            )
        self._keep(self.layout.grown([label]))
        return 1

    @property
    def kinds(self) -> list[str]:
        """Those whose span groups it writes. A context that the model never learned has none."""
        if not self.context:
            return ASSERTION_KINDS
        layout = self.layout
        known = layout.tasks if self.cues == "predict" else layout.slots
        contexts = [kind for kind in CONTEXT_KINDS if kind in known]
        if not contexts and not self.clock.is_early:
            raise UnlearnedError(
                "This model learned no contexts. Set context=false, or use the bundled model."
            )
        return ASSERTION_KINDS + contexts

    def _tasks(self, layout: Layout) -> list[Task]:
        """Those whose cue scores are read. A kind that the model never learned finds nothing."""
        if self.cues == "predict" and layout.trained and not layout.tasks:
            raise UnlearnedError('This model learned no cues, only scopes. Use cues="given".')
        known = layout.tasks if self.cues == "predict" else layout.slots
        tasks = [task_of(kind, self.conventions) for kind in self.kinds + [HEADING] * self.context]
        for task in (task for task in tasks if task.name not in known and not self.clock.is_early):
            kind = task.kind.name
            if others := [name.partition("/")[2] for name in known if name.startswith(f"{kind}/")]:
                raise UnlearnedError(
                    f"This model did not learn {kind} cues under the {task.convention.name} "
                    f"convention. Set {kind}_convention to {others[0]!r}."
                )
        if self.cues == "given":  # a given heading still needs its section
            tasks = [task for task in tasks if task.kind.role != ASSERTION]
        return [task for task in tasks if task.name in layout.tasks]

    def predict(self, docs: Iterable[Doc]) -> list[Reading]:
        batch, layout, readings = list(docs), self.layout, []
        for some in runs([len(doc) for doc in batch], _TOKENS_AT_ONCE):
            windows = make_windows(batch[some], layout.profile, layout.edition)
            readings += read(self.model.stages(), windows, self._plan(windows.texts, layout))
        return readings

    def _plan(self, texts: Texts, layout: Layout) -> Plan:
        fixed: list[Mark] = []
        ignored = []
        if self.cues == "given":
            roles = [ASSERTION] + [CONTEXT] * self.context
            fixed = [
                texts.to_batch(number, replace(mark, score=None))
                for number, doc in enumerate(texts.docs)
                for mark in storage.read_marks(doc, roles, cues_only=True)
            ]
        extra = []
        for start, end in pairwise(texts.offsets if self.steering else ()):
            ignored += self.steering.ignored(texts.text, start, end - 1)
            extra += self.steering.cues(texts.text, start, end - 1, layout.labels)
        taken, holes = {chars for mark in fixed for chars in mark.cue}, Grid.of(ignored)
        fixed += [m for m in extra if m.cue[0] not in taken and not holes.touched(m.cue)]
        fixed.sort(key=lambda mark: mark.cue)
        tasks, find = self._tasks(layout), self.cues == "predict"
        # spaCy evaluates after one update, when every token is still a faint cue.
        faint = self.clock.updates != 1
        return Plan(layout, tasks, self.conventions, fixed, holes, self.include_cue, find, faint)

    def set_annotations(self, docs: Iterable[Doc], scores: Sequence[Reading]) -> None:
        kinds, calibration = self.kinds, self.model.calibration
        layers = layers_of(kinds)
        outputs = sorted(layers - layers_of(kinds, CUE) if self.cues == "given" else layers)
        for doc, reading in zip(docs, scores, strict=True):
            if doc.spans and (theirs := storage.foreign_layers(doc, outputs)):
                self._warn_once(
                    "groups",
                    f"{self.name} replaces doc.spans[{theirs[0]!r}], which it did not write. "
                    "Give your own span group another name.",
                )
            storage.write_marks(doc, reading.marks, layers)
            storage.write_confidence(doc, confidence.to_bytes(reading.evidence, calibration))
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
        self.clock.seen += len(examples)
        self.clock.updates += 1
        if isinstance(self.model, Compact):
            self._warn_frozen(examples)
        elif len(windows := self._windows(examples)):
            targets = self.targets(examples, windows)
            self._note(targets)
            set_dropout_rate(self.model, drop)
            scores, backprop = self.model.begin_update(targets.request)
            loss, gradient = self.get_loss(examples, scores, targets)
            backprop(gradient)
            if sgd:
                self.finish_update(sgd)
            losses[self.name] += loss
        return losses

    def finish_update(self, sgd: Optimizer) -> None:
        super().finish_update(sgd)
        if self.clock.share is not None and hasattr(sgd, "follow"):
            sgd.follow(self.clock.share, self.clock.scores)

    def get_loss(
        self, examples: Iterable[Example], scores: Scores, targets: Targets | None = None
    ) -> tuple[float, Scores]:
        """The loss and gradient of the model's scores for the request of `targets(examples)`."""
        return self.loss(scores, targets or self.targets(list(examples)), self.clock.epoch)

    def _windows(self, examples: Sequence[Example]) -> Windows:
        layout = self.layout
        return make_windows([eg.predicted for eg in examples], layout.profile, layout.edition)

    def targets(self, examples: Sequence[Example], windows: Windows | None = None) -> Targets:
        gold = [align(storage.read_record(eg.reference), eg.predicted.text) for eg in examples]
        types = {mark.type for record in gold for mark in record.marks if mark.type != mark.kind}
        for type in sorted(types.difference(self.layout.labels) if self.cues == "predict" else ()):
            self._warn_once(
                type,
                f"The type {type!r} was not among the examples that initialised {self.name}, so it "
                f"is not learned. Add it to `labels` in [initialize.components.{self.name}].",
            )
        return make_targets(
            windows or self._windows(examples),
            gold,
            self.layout,
            self.conventions,
            find=self.cues == "predict",
            teacher=self._teacher,
        )

    def _note(self, targets: Targets) -> None:
        """Remember what the weights are being taught."""
        tasks = dict(targets.layout.tasks)
        for task, types in targets.taught.items():
            tasks[task] = sorted(types.union(tasks.get(task, ())))
        layout = replace(targets.layout, tasks=tasks, trained=True, boundary=self.loss.boundary)
        self._keep(layout)

    def _warn_frozen(self, examples: list[Example]) -> None:
        layers = layers_of(ASSERTION_KINDS, CUE, SCOPE)
        if any(eg.reference.spans.get(layer) for eg in examples for layer in layers):
            self._warn_once(
                "frozen",
                f"{self.name} holds an exported model, which stays frozen, so the gold scopes in "
                "these examples teach it nothing. Use `negscope finetune` to adapt it, or "
                "`negscope init` for a config that trains.",
            )

    def initialize(
        self,
        get_examples: Callable[[], Iterable[Example]],
        *,
        nlp: Language | None = None,
        labels: Sequence[str] | None = None,
        exported: str | None = None,
        teacher: str | None = None,
    ) -> None:
        """Learn the hedge types. The last two arguments name a model folder, or "bundled".

        exported: The weights to start from.
        teacher: The model whose answers are learned for examples that have no gold.
        """
        if not isinstance(self.model, TrainableModel):
            return
        validate_get_examples(get_examples, "NegationScope.initialize")
        found, self.clock = set(), Clock()
        for example in get_examples():
            marks = storage.read_marks(example.reference, cues_only=True)
            found |= {mark.type for mark in marks if mark.type != mark.kind}
            self.clock.examples += 1
        labels = [*self.layout.labels, *(sorted(found) if labels is None else labels)]
        if teacher:
            files = bundle.read(bundle.locate(teacher, self.vocab.lang))
            (stage,) = make_stages(files, Settings(gate=False, mode=FULL))
            self._teacher = Teacher(stage, Layout.from_dict(bundle.read_meta(files)))
            labels = [*self._teacher.layout.labels, *labels]
        labels = [label for label in labels if label not in ASSERTION_KINDS]
        if exported:
            files = bundle.read(bundle.locate(exported, self.vocab.lang))
            self._keep(Layout.from_dict(bundle.read_meta(files)).grown(labels))
            self.model.prepare(self.layout, files)
        elif not self.model.has_weights:
            self._keep(self.layout.grown(labels))
            self.model.prepare(self.layout)
        self.model.initialize(X=[example.predicted for example in islice(get_examples(), 10)])

    def score(self, examples: Iterable[Example], **kwargs: Any) -> dict[str, Any]:
        return self.scorer(examples, conventions=self.conventions) if self.scorer else {}

    def to_disk(self, path: str | Path, *, exclude: Iterable[str] = ()) -> None:
        if not isinstance(self.model, TrainableModel) or "model" in exclude:
            return super().to_disk(path, exclude=exclude)
        super().to_disk(path, exclude=[*exclude, "model"])
        (Path(path) / "model").write_bytes(self.model.save_weights(Path(path)))

    def from_disk(self, path: str | Path, *, exclude: Iterable[str] = ()) -> "NegationScope":
        super().from_disk(path, exclude=exclude)
        if isinstance(self.model, TrainableModel):
            self.model.load_weights(Path(path))
        return self
