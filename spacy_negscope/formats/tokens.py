"""Between running text and tokens, for the formats that store tokens."""

import re
from collections.abc import Sequence
from dataclasses import replace
from functools import cache

import spacy
from spacy.language import Language

from ..records import Range, Record
from ..runtime.windows import make_windows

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


def with_sentences(record: Record) -> Record:
    """The record with its own sentences, or else with those that the component would cut."""
    if record.sentences:
        return record
    windows = make_windows(english().tokenizer(record.text))
    cuts = [(int(w.starts[w.owned[0]]), int(w.ends[w.owned[-1]])) for w in windows]
    return replace(
        record, sentences=replace(record, sentences=cuts).whole_sentences() if cuts else []
    )
