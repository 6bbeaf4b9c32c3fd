"""Cut a Doc into sentence-like windows, without touching its sentence starts."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy
from numpy.typing import NDArray
from spacy import attrs
from spacy.tokens import Doc

from ..records import Grid

MAX_TOKENS = 120
# In a longer sentence, a window answers for OWNED tokens, and sees some on both sides.
OWNED, CONTEXT_BEFORE = 48, 28
SHAPES, GAPS = 4, 4

_COLUMNS = [attrs.IDX, attrs.LENGTH, attrs.IS_SPACE, attrs.IS_PUNCT, attrs.SENT_START]
_COLUMNS += [attrs.IS_LOWER, attrs.IS_TITLE, attrs.IS_UPPER]
_STOP = re.compile(r"""[.!?]["'”’)\]]{0,3}(?=\s*?\n|\s+["'“‘(\[]?[A-Z]|[A-Z][a-z])""")
_OTHER_BREAK = re.compile(r"[\r\x85\u2028\u2029](?<!\r(?=\n))")
_LIST_NUMBER = re.compile(r"^[ \t]{0,8}\d\d?\.", re.M)
# "?sepsis" and "Fever? No" continue after their question mark.
_OPEN_QUESTION = re.compile(
    r"(?<![\w)\"'?!])\?(?=[ ]?\w)|\?(?=\s{1,3}(?:no|n|none|never|nil|denie[sd]|neg\w*)\b(?! \w))",
    re.I,
)
# So do a heading and the short answer below it.
_ANSWER = re.compile(r"(?<=[^\s.!?])\s+(?=(?:\w+ )?\w+\.[ \t\r]*$|None\b)", re.M)


@dataclass
class Window:
    """Tokens that the encoder reads together. Whitespace tokens are left out."""

    doc: int  # the Doc's place in the batch
    doc_text: str
    tokens: NDArray  # token numbers in the Doc
    starts: NDArray  # character offsets in the Doc
    ends: NDArray
    punct: NDArray
    features: NDArray  # letter case and the gap before, which an encoder may not see
    owned: range  # this window reports the cues that start at these positions

    def __len__(self) -> int:
        return len(self.tokens)

    @property
    def text(self) -> str:
        return self.doc_text[self.starts[0] : self.ends[-1]]

    @cached_property
    def grid(self) -> Grid:
        return Grid(self.starts.tolist(), self.ends.tolist())

    def owns(self, char: int) -> bool:
        return bool(self.starts[self.owned[0]] <= char < self.ends[self.owned[-1]])


def make_windows(doc: Doc, number: int = 0) -> list[Window]:
    table = doc.to_array(_COLUMNS).view("int64").reshape(-1, len(_COLUMNS))
    tokens = (table[:, 2] == 0).nonzero()[0]
    if not len(tokens):
        return []
    # A sentence that starts at whitespace starts at the next word.
    declared = _steps((table[:, 4] == 1).cumsum()[tokens]) > 0
    starts, lengths, _, punct, sent_start, lower, title, upper = table[tokens].T
    ends = starts + lengths
    text = _OTHER_BREAK.sub("\n", doc.text)
    codes = numpy.frombuffer(text.encode("utf-32-le", "surrogatepass"), "uint32")
    breaks = _steps((codes == 10).nonzero()[0].searchsorted(starts))
    previous_ends = ends - _steps(ends)
    gaps = numpy.where(breaks > 0, 1 + numpy.minimum(breaks, 2), starts > previous_ends)
    shapes = numpy.where(lower, 1, numpy.where(title, 2, upper * 3))
    features = shapes * GAPS + gaps

    def after(pattern: re.Pattern[str], own_token: bool = False) -> NDArray:
        """Flags the token that follows each match."""
        flags = numpy.zeros(len(tokens) + 1, bool)
        spans = numpy.array([match.span() for match in pattern.finditer(text)]).reshape(-1, 2)
        if own_token:  # the full stop of "Dr." is not
            spans = spans[punct[numpy.searchsorted(starts, spans[:, 0], "right") - 1] == 1]
        flags[numpy.searchsorted(starts, spans[:, 1])] = True
        return flags[:-1]

    cuts = declared
    if not sent_start[1:].all():
        cuts = cuts | ((sent_start == 0) & after(_STOP, True) & ~after(_LIST_NUMBER))
    if "?" in text:
        cuts = cuts & ~after(_OPEN_QUESTION)
    if (breaks > 1).any():
        after_colon = codes[previous_ends - 1] == ord(":")
        cuts = cuts | ((breaks > 1) & ~after_colon & ~after(_ANSWER))
    cuts[0] = True
    features[cuts] = shapes[cuts] * GAPS
    bounds, is_punct = [*cuts.nonzero()[0].tolist(), len(tokens)], punct == 1
    return [
        Window(number, text, tokens[s], starts[s], ends[s], is_punct[s], features[s], owned)
        for start, end in pairwise(bounds)
        for s, owned in _stretches(start, end)
    ]


def _steps(values: NDArray) -> NDArray:
    """Each value less the one before. It spares a short Doc the overhead of numpy.diff."""
    steps = values.copy()
    steps[1:] -= values[:-1]
    return steps


def _stretches(start: int, end: int) -> Iterator[tuple[slice, range]]:
    if end - start <= MAX_TOKENS:
        yield slice(start, end), range(end - start)
        return
    for first in range(start, end, OWNED):
        left = max(start, first - CONTEXT_BEFORE)
        owned = range(first - left, min(first + OWNED, end) - left)
        yield slice(left, min(left + MAX_TOKENS, end)), owned
