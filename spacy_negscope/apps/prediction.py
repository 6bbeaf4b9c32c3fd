"""Run a model over records."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import spacy
from spacy.language import Language
from spacy.tokens import Doc
from spacy.util import load_config

from ..core.errors import NegscopeError, check_choice
from ..core.kinds import (
    CONTEXT_KINDS,
    CUE,
    layers_of,
)
from ..core.records import Mention, Record
from ..formats import jsonl
from ..formats.tokens import with_sentences
from ..pipeline.extensions import assertion, context
from ..pipeline.storage import read_marks, write_record
from ..runtime import bundle
from ..runtime.compact import MODES
from .workers import chunks

NAME = "negation_scope"
MAX_LENGTH = 1_000_000  # spaCy's own
_MOST_STRINGS = 100_000


def load(
    model: str | Path | None = None,
    *,
    lang: str | None = None,
    mode: str | None = None,
    **settings: Any,
) -> Language:
    """A pipeline round the bundled model, an exported folder or a trained pipeline."""
    if mode:
        check_choice("mode", mode, MODES)
    if model and (Path(model) / "config.cfg").exists():
        config = load_config(Path(model) / "config.cfg")
        if lang not in (None, config["nlp"]["lang"]):
            raise NegscopeError(f"The pipeline {model} has its own language. Drop --lang.")
        if mode and "gate" in config["components"].get(NAME, {}).get("model", {}):
            settings["model"] = {**config["components"][NAME]["model"], "mode": mode}
        return spacy.load(model, config={f"components.{NAME}.{k}": v for k, v in settings.items()})
    own = {"mode": mode} if mode else {}
    if model:
        own["path"] = str(model)
        lang = lang or bundle.read_meta_in(bundle.locate(model)).get("language")
    nlp = spacy.blank(lang or "en")
    nlp.add_pipe(NAME, config={**settings, "model": own})
    return nlp


def check_length(text: str, name: str = "this text") -> None:
    if len(text) > MAX_LENGTH:
        raise NegscopeError(
            f"{name} has {len(text):,} characters, and the limit is {MAX_LENGTH:,}. Split it."
        )


def bounded_vocabulary(nlp: Language) -> AbstractContextManager[Any]:
    """Frees the words that a block adds, once there are many. Until then they save time."""
    crowded = len(nlp.vocab.strings) > _MOST_STRINGS and hasattr(nlp, "memory_zone")
    return nlp.memory_zone() if crowded else nullcontext()


def predict(
    nlp: Language, records: Iterable[Record], *, keep_sentences: bool = False
) -> Iterator[Record]:
    """Each record with the model's marks and answers. cues="given" resolves its own cues."""
    pipe: Any = nlp.get_pipe(NAME)
    layers = layers_of(pipe.kinds)

    def prepared(record: Record) -> Doc:
        check_length(record.text, f"The text {record.id}")
        doc = nlp.make_doc(record.text)
        if pipe.cues != "given" and not (keep_sentences and record.sentences):
            return doc
        marks = record.of_kind(*pipe.kinds) if pipe.cues == "given" else []
        given = Record(
            record.text,
            [replace(mark, scope=(), reach=()) for mark in marks],
            layers=layers_of(pipe.kinds, CUE),
            sentences=record.sentences if keep_sentences else [],
        )
        return write_record(doc, given)

    for chunk in chunks(records):
        with bounded_vocabulary(nlp):
            docs = nlp.pipe(map(prepared, chunk), batch_size=len(chunk))
            answers = [
                (read_marks(d), _answered(d, r, pipe.context))
                for d, r in zip(docs, chunk, strict=True)
            ]
        for record, (marks, mentions) in zip(chunk, answers, strict=True):
            own = {"layers": layers, "partial": frozenset(), "conventions": pipe.conventions}
            yield replace(record, marks=marks, mentions=mentions, language=nlp.lang, **own)


def _answered(doc: Doc, record: Record, contexts: bool) -> list[Mention]:
    spans = (doc.char_span(*m[:2], alignment_mode="expand") or doc[:0] for m in record.mentions)
    return [
        mention._replace(assertion=assertion(span), context=context(span) if contexts else None)
        for mention, span in zip(record.mentions, spans, strict=True)
    ]


@dataclass
class AnnotateJob:
    """Predicts some records at a time, as JSONL's objects. It loads the model on first use."""

    model: Path | None
    settings: Mapping[str, Any]

    @cached_property
    def nlp(self) -> Language:
        return load(self.model, cues="predict", **self.settings)

    def __getstate__(self) -> dict[str, Any]:
        return {"model": self.model, "settings": self.settings}

    def __call__(self, records: list[Record]) -> list[dict[str, Any]]:
        return list(map(jsonl.to_dict, predict(self.nlp, records, keep_sentences=True)))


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


def has_contexts(record: Record) -> bool:
    known = any(mention.context is not None for mention in record.mentions)
    return known or not set(CONTEXT_KINDS).isdisjoint(record.kinds)


def against_gold(
    model: str | Path | None, gold: Sequence[Record], *, given_cues: bool = False, **settings: Any
) -> list[list[Record]]:
    """Each gold record beside the model's prediction under the gold's conventions."""
    groups = defaultdict(list)
    for number, record in enumerate(gold):
        groups[tuple(sorted(record.conventions.items()))].append(number)
    found: dict[int, Record] = {}
    for conventions, numbers in groups.items():
        own = {**settings, **{f"{kind}_convention": name for kind, name in conventions}}
        if any(has_contexts(gold[number]) for number in numbers):
            own.setdefault("context", True)
        nlp = load(model, cues="given" if given_cues else "predict", **own)
        predicted = predict(nlp, (gold[i] for i in numbers), keep_sentences=given_cues)
        found.update(zip(numbers, predicted, strict=True))
    return [[record, found[number]] for number, record in enumerate(gold)]
