"""More sentences under Kim's convention, from labels that were made under others."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace

from spacy_negscope.core.kinds import HEDGE
from spacy_negscope.core.records import Record

from .mist import MODALS

_WORD = re.compile(r"[a-z]+")
# Words on which Kim's guideline differs from BioScope's or from ours.
_DIFFERENT = re.compile(
    r"\b(?:if|unless|when|provided|should\w*|must|ought|need\w*|want\w*|wish\w*|hop[ei]\w*|"
    r"ha(?:ve|s|d) to|would\w*|propos\w+|either|or|can|could|investigat\w+|examin\w+|explor\w+|"
    r"argu\w+|expect\w*|claim\w*|predict\w*|estimat\w+|knowledge|suppos\w+)\b|['’]d\b",
    re.I,
)


def shared(sentences: Iterable[Record]) -> list[Record]:
    """Those with a hedge, whose labels are the same under Kim's convention."""
    return [
        replace(sentence.only([HEDGE]), conventions={HEDGE: "kim"})
        for sentence in sentences
        if sentence.of_kind(HEDGE) and not _DIFFERENT.search(sentence.text)
    ]


def without_cover_type(record: Record) -> Record:
    """The ACL labels have one type for all four hypothetical ones, which the model tells apart."""
    marks = [replace(m, type=HEDGE) if m.type == "hypothetical" else m for m in record.marks]
    return replace(record, marks=marks)


def plain_modals(sentences: Iterable[Record], labelled: Sequence[Record]) -> list[Record]:
    """MiST labels modals alone, so keep its sentences that hold no other frequent cue word."""
    words = Counter(word for record in labelled for word in _WORD.findall(record.text.lower()))
    cues = Counter(
        word
        for record in labelled
        for mark in record.marks
        for word in _WORD.findall(record.words(mark.cue).lower())
    )
    often = {word for word, count in cues.items() if count > 0.2 * words[word]} | MODALS
    return [
        replace(sentence, mentions=[])
        for sentence in sentences
        if sum(word in often for word in _WORD.findall(sentence.text.lower()))
        == len(sentence.mentions)
    ]
