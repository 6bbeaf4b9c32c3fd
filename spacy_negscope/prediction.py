"""Run a model over records."""

from collections import defaultdict, deque
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import spacy
from spacy.language import Language
from spacy.tokens import Doc

from .annotation import read_marks, write_record
from .errors import NegscopeError
from .formats.tokens import with_sentences
from .records import CUE, LAYERS, Record
from .runtime import bundle

NAME = "negation_scope"


def load(model: str | Path | None = None, **settings: Any) -> Language:
    """A pipeline round the bundled model, an exported folder or a trained pipeline."""
    if model and (Path(model) / "config.cfg").exists():
        return spacy.load(model, config={f"components.{NAME}.{k}": v for k, v in settings.items()})
    if model:
        bundle.check_source(bundle.locate(model))
        settings["model"] = {**settings.get("model", {}), "path": str(model)}
    nlp = spacy.blank("en")
    nlp.add_pipe(NAME, config=settings)
    return nlp


def predict(
    nlp: Language, records: Iterable[Record], *, processes: int = 1, keep_sentences: bool = False
) -> Iterator[Record]:
    """Each record with the model's marks. With cues="given", its own cues are resolved."""
    pipe: Any = nlp.get_pipe(NAME)
    waiting: deque[Record] = deque()

    def inputs() -> Iterator[Doc | str]:
        for record in records:
            if len(record.text) > nlp.max_length:
                raise NegscopeError(
                    f"The text {record.id} has {len(record.text):,} characters, and the limit is "
                    f"{nlp.max_length:,}. Split it."
                )
            waiting.append(record)
            if pipe.cues == "given" or (keep_sentences and record.sentences):
                cues = [replace(mark, scope=(), reach=()) for mark in record.marks]
                sentences = record.sentences if keep_sentences else []
                given = Record(
                    record.text, cues, layers=frozenset(CUE.values()), sentences=sentences
                )
                yield write_record(nlp.make_doc(record.text), given)
            else:
                yield record.text

    for doc in nlp.pipe(inputs(), n_process=processes, batch_size=64):
        yield replace(
            waiting.popleft(),
            marks=read_marks(doc),
            layers=frozenset(LAYERS),
            partial=frozenset(),
            conventions=pipe.conventions,
        )


def sentences(record: Record) -> Iterator[Record]:
    """A record's own sentences, or else those that the component would cut."""
    record = with_sentences(record)
    for (start, _), sentence in zip(record.whole_sentences(), record.split(), strict=True):
        yield replace(sentence, id=f"{record.id}@{start}")


def least_certain_first(records: Iterable[Record]) -> list[Record]:
    """Single sentences, by the score of their least certain cue. Those without one come last."""
    return sorted(
        (sentence for record in records for sentence in sentences(record)),
        key=lambda sentence: min((mark.score or 0 for mark in sentence.marks), default=2),
    )


def against_gold(
    model: str | Path | None, gold: Sequence[Record], *, given_cues: bool = False
) -> list[list[Record]]:
    """Each gold record beside the model's prediction under the gold's conventions."""
    groups = defaultdict(list)
    for number, record in enumerate(gold):
        groups[tuple(sorted(record.conventions.items()))].append(number)
    found: dict[int, Record] = {}
    for conventions, numbers in groups.items():
        settings = {f"{kind}_convention": name for kind, name in conventions}
        nlp = load(model, cues="given" if given_cues else "predict", **settings)
        predicted = predict(nlp, (gold[i] for i in numbers), keep_sentences=given_cues)
        found.update(zip(numbers, predicted, strict=True))
    return [[record, found[number]] for number, record in enumerate(gold)]
