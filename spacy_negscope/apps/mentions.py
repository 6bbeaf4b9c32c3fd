"""From rows of text to one row for each mention."""

import warnings
from bisect import bisect_right
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, fields
from functools import cached_property
from pathlib import Path
from typing import Any

import spacy
from spacy.language import Language
from spacy.tokens import Doc

from ..core.errors import NegscopeError, UnlearnedError
from ..core.files import Options
from ..core.ranges import Range
from ..core.records import Mention
from ..formats.tokens import sentences_of
from ..pipeline import extensions
from . import prediction
from .matching import TermFinder
from .notes import MARKED, Note, make_note
from .terms import Term, as_terms
from .workers import chunks, run_chunks

_AROUND = 300  # the most characters of a sentence on either side of a mention


@dataclass
class MentionJob:
    """Answers for some notes at a time. It loads what it needs on first use, in any process."""

    terms: Sequence[Term] | None = None
    pipeline: Any = None
    model: str | Path | None = None
    settings: Mapping[str, Any] = field(default_factory=dict)
    keep_empty: bool = False  # whether a note without a mention gets a row too
    mark: bool = False

    def __post_init__(self) -> None:
        if self.terms is not None and self.pipeline is not None:
            raise NegscopeError("Mentions come from terms or from a pipeline. Give only one.")

    def __getstate__(self) -> dict[str, Any]:
        return {own.name: getattr(self, own.name) for own in fields(self)}

    @cached_property
    def nlp(self) -> Language:
        nlp = prediction.load(self.model, **{"cues": "predict", "context": True, **self.settings})
        try:
            nlp("")
        except UnlearnedError as error:
            if "context" in self.settings or not self._component(nlp).context:
                raise
            warnings.warn(f"The context column stays empty. {error}", stacklevel=2)
            self._component(nlp).context = False
        return nlp

    @staticmethod
    def _component(nlp: Language) -> Any:
        return nlp.get_pipe(prediction.NAME)

    @cached_property
    def finder(self) -> Any:
        if self.terms is not None:
            return TermFinder(self.terms, self.nlp)
        return spacy.load(self.pipeline) if isinstance(self.pipeline, str | Path) else self.pipeline

    @property
    def labels(self) -> list[str]:
        """Those that are known before any text is read."""
        if not isinstance(self.finder, TermFinder):
            return []
        patterns = (
            label or "term" for label, term in self.terms or () if not isinstance(term, str)
        )
        return [*(label for own in self.finder.labels.values() for label in own), *patterns]

    def _mentions(self, notes: Sequence[Note]) -> Iterable[list[Mention]]:
        if isinstance(self.finder, TermFinder):
            return (self.finder(note.text) for note in notes)
        if self.finder is None:
            return (note.offsets for note in notes)
        with prediction.bounded_vocabulary(self.finder):
            docs = self.finder.pipe(note.text for note in notes)
            return [
                [Mention(e.start_char, e.end_char, label=e.label_) for e in d.ents] for d in docs
            ]

    def __call__(self, notes: Sequence[Note]) -> list[dict[str, Any]]:
        results: list[dict[str, Any]] = []
        with prediction.bounded_vocabulary(self.nlp):
            pairs = list(zip(notes, self._mentions(notes), strict=True))
            docs = self.nlp.pipe(
                [note.text for note, found in pairs if found], batch_size=len(notes) or 1
            )
            for note, found in pairs:
                if found:
                    results += self._rows(note, found, next(docs))
                elif self.keep_empty:
                    results.append(note.own | {"id": note.id})
        return results

    def _rows(self, note: Note, mentions: list[Mention], doc: Doc) -> Iterator[dict[str, Any]]:
        sentences, contexts = sentences_of(doc), self._component(self.nlp).context
        for start, end, *_, label in mentions:
            span: Any = doc.char_span(start, end, alignment_mode="expand")
            cues = extensions.assertion_cues(span) + (
                extensions.context_cues(span) if contexts else ()
            )
            left, right = _sentence(note.text, sentences, start, end)
            score = extensions.assertion_score(span)
            row = note.own | {
                "id": note.id,
                "label": label,
                "term": note.text[start:end],
                "start": start,
                "end": end,
                "assertion": extensions.assertion(span),
                "context": list(extensions.context(span)) if contexts else None,
                "score": score and round(score, 4),
                "cues": list(dict.fromkeys(" ".join(cue.text.split()) for cue in cues)),
                "sentence": note.text[left:right],
            }
            if self.mark:
                places = [(start, end), *((cue.start_char, cue.end_char) for cue in cues)]
                row[MARKED] = [(a - left, b - left) for a, b in places if left <= a and b <= right]
            yield row


def _sentence(text: str, sentences: list[Range], start: int, end: int) -> Range:
    first, last = (
        max(bisect_right(sentences, (edge, len(text))) - 1, 0) for edge in (start, end - 1)
    )
    left, right = min(sentences[first][0], start), max(sentences[last][1], end)
    if start - left > _AROUND:
        left = max(text.find(" ", start - _AROUND, start) + 1, start - _AROUND)
    if right - end > _AROUND:
        right = max(text.rfind(" ", end, end + _AROUND), end)
    return left, right


def find_mentions(
    rows: Iterable[Mapping[str, Any] | str],
    terms: Any = None,
    *,
    pipeline: Language | str | Path | None = None,
    column: str = "text",
    id_column: str | None = None,
    model: str | Path | None = None,
    processes: int = 1,
    **settings: Any,
) -> Iterator[dict[str, Any]]:
    """One row for each mention in some rows, which are mappings or plain texts.

    terms: A terms file, a list of terms, or a mapping from each label to its terms.
    pipeline: In their place, a spaCy pipeline whose entities are the mentions. With neither, the
        rows must have offsets.
    settings: `mode`, `lang`, and those of the component.
    """
    job = MentionJob(None if terms is None else as_terms(terms), pipeline, model, settings)
    options = Options(column, id_column)

    def notes() -> Iterator[Note]:
        for number, row in enumerate(rows, 1):
            cells = {column: row} if isinstance(row, str) else row
            try:
                yield make_note(cells, str(number), options, terms is None and pipeline is None)
            except (ValueError, TypeError, KeyError) as error:
                raise NegscopeError(f"Row {number}: {error}") from None

    for results in run_chunks(job, chunks(notes()), processes):
        yield from results
