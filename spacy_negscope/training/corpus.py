"""The corpus reader: annotation files as sentence examples, sampled and augmented."""

import random
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import islice
from pathlib import Path

from spacy.language import Language
from spacy.training import Example

from .. import formats
from ..core.errors import NegscopeError, check_choice
from ..core.kinds import CUE, KINDS, layers_of
from ..core.records import Record
from ..pipeline.storage import write_marks, write_record
from .augment import Augmenter, cut_finely
from .sentences import training_sentences


@dataclass
class Source:
    """The settings are described in docs/training.md."""

    path: str
    share: float = 1.0
    cueless: float | None = None
    kinds: Sequence[str] | None = None
    augment: float = 0.0
    limit: int = 0

    def __post_init__(self) -> None:
        if isinstance(self.kinds, str):  # a config reads `[${vars.kind}]` as text
            self.kinds = re.findall(r"\w+", self.kinds)
        for kind in self.kinds or ():
            check_choice(f"An item of kinds, for {self.path},", kind, tuple(KINDS))

    @cached_property
    def sentences(self) -> list[Record]:
        if not self.path:
            raise NegscopeError("A corpus has no path. Set --paths.train and --paths.dev.")
        sentences = (
            sentence.only(KINDS if self.kinds is None else self.kinds)
            for record in formats.read(Path(self.path))
            for sentence in training_sentences(record)
            if sentence.text.strip()
        )
        return list(islice(sentences, self.limit or None))

    @cached_property
    def augmenter(self) -> Augmenter:
        return Augmenter(self.sentences)

    def sample(self) -> list[Record]:
        chosen = self.sentences
        if self.cueless is not None:
            cued = [sentence for sentence in chosen if sentence.marks or sentence.sections]
            cueless = [sentence for sentence in chosen if not (sentence.marks or sentence.sections)]
            chosen = cued + random.sample(
                cueless, min(len(cueless), round(self.cueless * len(cued)))
            )
        whole, part = divmod(self.share, 1)
        chosen = chosen * int(whole) + random.sample(chosen, round(part * len(chosen)))
        return self.augmenter(chosen, self.augment) if self.augment else chosen


def make_example(
    nlp: Language, record: Record, *, given_cues: bool = False, finely: bool = False
) -> Example:
    predicted = nlp.make_doc(record.text)
    predicted = cut_finely(predicted) if finely else predicted
    reference = write_record(predicted.copy(), record)
    if given_cues:
        cues = [replace(mark, scope=(), reach=(), score=None) for mark in record.marks]
        write_marks(predicted, cues, layers_of(record.kinds, CUE))
    return Example(predicted, reference)


def make_reader(
    sources: Sequence[Source], given_cues: bool, shuffle: bool = False
) -> Callable[[Language], Iterator[Example]]:
    def read(nlp: Language) -> Iterator[Example]:
        drawn = [(record, source) for source in sources for record in source.sample()]
        if shuffle:
            random.shuffle(drawn)
        for record, source in drawn:
            finely = bool(source.augment) and random.random() < source.augment / 4
            yield make_example(nlp, record, given_cues=given_cues, finely=finely)

    return read
