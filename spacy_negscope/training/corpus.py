"""The corpus reader: annotation files as sentence examples, sampled and augmented."""

import random
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from spacy.language import Language
from spacy.training import Example

from .. import formats
from ..annotation import write_marks, write_record
from ..records import CUE, KINDS, REACH, SCOPE, Record, layers_of
from .augment import Augmenter


@dataclass
class Source:
    """The settings are described in docs/training.md."""

    path: str
    share: float = 1.0
    cueless: float | None = None
    kinds: Sequence[str] = KINDS
    augment: float = 0.0
    limit: int = 0

    @cached_property
    def sentences(self) -> list[Record]:
        sentences = (
            only_kinds(sentence, self.kinds)
            for record in formats.read(Path(self.path))
            for sentence in record.split()
            if sentence.text.strip()
        )
        return list(sentences)[: self.limit or None]

    @cached_property
    def augmenter(self) -> Augmenter:
        return Augmenter(self.sentences)

    def sample(self) -> list[Record]:
        chosen = self.sentences
        if self.cueless is not None:
            cued = [sentence for sentence in chosen if sentence.marks]
            cueless = [sentence for sentence in chosen if not sentence.marks]
            chosen = cued + random.sample(
                cueless, min(len(cueless), round(self.cueless * len(cued)))
            )
        whole, part = divmod(self.share, 1)
        chosen = chosen * int(whole) + random.sample(chosen, round(part * len(chosen)))
        return self.augmenter(chosen, self.augment) if self.augment else chosen


def only_kinds(record: Record, kinds: Sequence[str]) -> Record:
    others = [kind for kind in KINDS if kind not in kinds]
    return replace(
        record,
        marks=[mark for mark in record.marks if mark.kind in kinds],
        layers=record.layers - layers_of(others, CUE, SCOPE, REACH),
    )


def make_example(nlp: Language, record: Record, *, given_cues: bool = False) -> Example:
    predicted = nlp.make_doc(record.text)
    reference = write_record(predicted.copy(), record)
    if given_cues:
        cues = [replace(mark, scope=(), reach=(), score=None) for mark in record.marks]
        write_marks(predicted, cues, CUE.values())
    return Example(predicted, reference)


def make_reader(
    sources: Sequence[Source], given_cues: bool
) -> Callable[[Language], Iterator[Example]]:
    def read(nlp: Language) -> Iterator[Example]:
        for source in sources:
            for record in source.sample():
                yield make_example(nlp, record, given_cues=given_cues)

    return read
