"""Between running text and tokens, for the formats that store tokens."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from functools import cache, partial

import numpy
import spacy
from spacy.language import Language
from spacy.tokens import Doc

from ..core.ranges import Grid, Range, intersect
from ..core.records import Mark, Record
from ..lang import profile_of
from ..runtime.layout import EDITION
from ..runtime.windows import Texts, cut_sentences

_BRACKETS = {"-LRB-": "(", "-RRB-": ")", "-LSB-": "[", "-RSB-": "]", "-LCB-": "{", "-RCB-": "}"}
_SPELLING = {**_BRACKETS, "``": '"', "''": '"', "`": "'"}
_OPENS = {"``", "`", "(", "[", "{", "$", "“", "‘", "-LRB-", "-LSB-", "-LCB-"}
_CLOSES = re.compile(r"""[.,;:!?%)\]}”’']+|-R[RSC]B-|n['’]t|['’](s|d|m|ll|re|ve|t)""", re.I)


@cache
def english() -> Language:
    return spacy.blank("en")


def detokenize(words: Sequence[str]) -> tuple[str, list[Range]]:
    """Treebank tokens as a person would type them, and where each one ended up."""
    pieces, ranges = [], []
    offset, glued, quoted = 0, True, False
    for word in words:
        quoted ^= word == '"'
        if not (glued or _CLOSES.fullmatch(word) or (word == '"' and not quoted)):
            pieces.append(" ")
            offset += 1
        pieces.append(_SPELLING.get(word, word))
        ranges.append((offset, offset + len(pieces[-1])))
        offset = ranges[-1][1]
        glued = word in _OPENS or (word == '"' and quoted)
    return "".join(pieces), ranges


def tokens_of(record: Record) -> list[Range]:
    """The corpus's own tokens if it has any, and otherwise spaCy's, without whitespace."""
    if "sem_tokens" in record.meta:
        return [(start, end) for start, end in record.meta["sem_tokens"]]
    doc = english().tokenizer(record.text)
    return [(token.idx, token.idx + len(token)) for token in doc if not token.is_space]


def sentences_of(doc: Doc) -> list[Range]:
    """Those that the component would cut, however long."""
    texts = Texts.of([doc])
    rows, _, cuts = cut_sentences(texts, profile_of(doc.lang_), EDITION)
    ranges = zip(rows.starts[cuts].tolist(), rows.ends[numpy.roll(cuts, -1)].tolist(), strict=True)
    return list(texts.to_doc(0, Mark("", "", tuple(ranges))).cue)


def with_sentences(record: Record) -> Record:
    """The record with its own sentences, or else with those that the component would cut."""
    if record.sentences:
        return record
    cuts = sentences_of(english().tokenizer(record.text))
    return replace(
        record, sentences=replace(record, sentences=cuts).whole_sentences() if cuts else []
    )


def within_sentences(record: Record, lost: Counter[str]) -> Record:
    """The record with each mark cut to the sentence of its cue."""
    sentences, marks = Grid.of(record.sentences), []
    for mark in record.marks:
        own = sentences.ranges(sentences.touched(mark.cue)[:1])
        marks.append(mark.map(partial(intersect, second=own)))
        lost["scopes' parts beyond their sentence"] += marks[-1].scope != mark.scope
    return replace(record, marks=[mark for mark in marks if mark.cue])
