"""Cut a batch of Docs into sentence-like windows, without touching their sentence starts."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy
from numpy.typing import NDArray
from spacy import attrs
from spacy.strings import get_string_id
from spacy.tokens import Doc

from ..core.ranges import Grid
from ..core.records import Mark
from ..lang import ENGLISH, Profile
from .flat import bounds_of, spread, steps
from .layout import EDITION

MAX_TOKENS = 120
# In a longer sentence, a window answers for OWNED tokens, and sees some on both sides.
OWNED, CONTEXT_BEFORE = 48, 28
SHAPES, GAPS = 4, 4

_COLUMNS = [attrs.IDX, attrs.LENGTH, attrs.IS_SPACE, attrs.IS_PUNCT, attrs.SENT_START]
_COLUMNS += [attrs.IS_LOWER, attrs.IS_TITLE, attrs.IS_UPPER, attrs.ORTH, attrs.LOWER]
_OTHER_BREAK = re.compile(r"[\r\x85\u2028\u2029](?<!\r(?=\n))")
_LIST_NUMBER = re.compile(r"\n[ \t]{0,8}\d\d?\.")
_TERMINAL = [ord(sign) for sign in ".!?。！？"]


class Rows(NamedTuple):
    """A row for each token of each window. Whitespace tokens are left out."""

    tokens: NDArray  # numbers in the Doc
    orths: NDArray
    starts: NDArray  # character offsets in the batch's text
    ends: NDArray
    punct: NDArray
    features: NDArray  # letter case and the gap before, which an encoder may not see
    sentences: NDArray  # a number that changes at each cut, and at each declared sentence start
    owned: NDArray  # a window reports the cues that start in the rows that it owns

    def take(self, numbers: NDArray) -> "Rows":
        return Rows._make(column[numbers] for column in self)


@dataclass(frozen=True)
class Texts:
    """The texts of some Docs as one. A Doc that was built without spaces gets them back."""

    docs: Sequence[Doc]
    text: str
    offsets: list[int]
    joins: dict[int, list[int]]  # for such a Doc, the characters before which a space was put

    @classmethod
    def of(cls, docs: Sequence[Doc]) -> "Texts":
        texts, joins = [doc.text for doc in docs], {}
        for number, (doc, text) in enumerate(zip(docs, texts, strict=True)):
            if " " not in text and (places := _joins(doc, text)):
                joins[number] = places
                edges = zip([0, *places], [*places, None], strict=True)
                texts[number] = " ".join(text[start:end] for start, end in edges)
        offsets = (bounds_of([len(text) + 1 for text in texts]) + 1).tolist()
        return cls(docs, "\n".join(["", *map(plain_breaks, texts), ""]), offsets, joins)

    def to_batch(self, doc: int, mark: Mark) -> Mark:
        if joins := self.joins.get(doc):
            mark = mark.map(
                lambda own: [
                    (a + bisect_right(joins, a), b + bisect_left(joins, b)) for a, b in own
                ]
            )
        return mark.shift(self.offsets[doc])

    def to_doc(self, doc: int, mark: Mark) -> Mark:
        mark = mark.shift(-self.offsets[doc])
        if doc not in self.joins:
            return mark
        added = self._added[doc]
        return mark.map(
            lambda own: [(a - bisect_left(added, a), b - bisect_left(added, b)) for a, b in own]
        )

    @cached_property
    def _added(self) -> dict[int, list[int]]:
        return {doc: [c + i for i, c in enumerate(own)] for doc, own in self.joins.items()}


def plain_breaks(text: str) -> str:
    """With each kind of line break as a line feed, at the same offsets."""
    return text if text.isascii() and "\r" not in text else _OTHER_BREAK.sub("\n", text)


def _joins(doc: Doc, text: str) -> list[int]:
    return [t.idx for t in doc[1:] if text[t.idx - 1 : t.idx + 1].isalpha()]


@dataclass(frozen=True)
class Windows:
    """Stretches of tokens that an encoder reads together, laid end to end."""

    texts: Texts
    docs: NDArray  # for each window, its Doc's place in the batch
    bounds: NDArray  # window i has the rows from bounds[i] to bounds[i + 1]
    rows: Rows

    def __len__(self) -> int:
        return len(self.docs)

    @property
    def text(self) -> str:
        return self.texts.text

    @cached_property
    def lengths(self) -> NDArray:
        return self.bounds[1:] - self.bounds[:-1]

    @cached_property
    def of_row(self) -> NDArray:
        return numpy.arange(len(self)).repeat(self.lengths)

    @property
    def token_numbers(self) -> NDArray:
        """For each row, the number of its token among those of all the Docs."""
        firsts = bounds_of([len(doc) for doc in self.texts.docs])
        return firsts[self.docs[self.of_row]] + self.rows.tokens

    def take(self, numbers: NDArray) -> tuple["Windows", NDArray]:
        """Some windows, by ascending number, and the numbers of their rows."""
        rows = spread(self.bounds[numbers], self.lengths[numbers])
        if len(numbers) == len(self):
            return self, rows
        bounds = bounds_of(self.lengths[numbers])
        return replace(
            self, docs=self.docs[numbers], bounds=bounds, rows=self.rows.take(rows)
        ), rows

    def grid(self, number: int) -> Grid:
        own = slice(self.bounds[number], self.bounds[number + 1])
        return Grid(self.rows.starts[own].tolist(), self.rows.ends[own].tolist())

    def any(self, flags: NDArray) -> NDArray:
        """For each window, whether one of its rows is flagged."""
        return numpy.logical_or.reduceat(flags, self.bounds[:-1])


def make_windows(
    docs: Sequence[Doc], profile: Profile = ENGLISH, edition: int = EDITION
) -> Windows:
    texts = Texts.of(docs)
    rows, owners, cuts = cut_sentences(texts, profile, edition)
    bounds = numpy.append(cuts.nonzero()[0], len(cuts))
    sizes = steps(bounds)[1:]
    if not len(sizes) or sizes.max() <= MAX_TOKENS:
        return Windows(texts, owners[bounds[:-1]], bounds, rows)
    counts = numpy.where(sizes > MAX_TOKENS, -(-sizes // OWNED), 1)
    start, end = bounds[:-1].repeat(counts), bounds[1:].repeat(counts)
    first = start + OWNED * spread(0 * counts, counts)
    last = numpy.where(counts.repeat(counts) > 1, first + OWNED, end)
    left = numpy.maximum(start, first - CONTEXT_BEFORE)
    lengths = numpy.minimum(left + MAX_TOKENS, end) - left
    numbers = spread(left, lengths)
    owned = (numbers >= first.repeat(lengths)) & (numbers < last.repeat(lengths))
    return Windows(
        texts, owners[left], bounds_of(lengths), rows.take(numbers)._replace(owned=owned)
    )


def cut_sentences(texts: Texts, profile: Profile, edition: int) -> tuple[Rows, NDArray, NDArray]:
    """A row for each token, the number of its Doc, and whether a sentence starts at it."""
    docs, text = texts.docs, texts.text
    tables = [doc.to_array(_COLUMNS) for doc in docs if len(doc)]
    table = numpy.concatenate(tables or [numpy.zeros((0, len(_COLUMNS)), "uint64")]).view("int64")
    sizes = numpy.array([len(doc) for doc in docs], "int64")
    firsts, owners = bounds_of(sizes), numpy.arange(len(docs)).repeat(sizes)
    for number, joins in texts.joins.items():
        own = table[firsts[number] : firsts[number + 1], 0]
        own += numpy.searchsorted(joins, own, "right")
    kept = (table[:, 2] == 0).nonzero()[0]
    # A sentence that starts at whitespace starts at the next word.
    declared = steps((table[:, 4] == 1).cumsum()[kept]) > 0
    starts, lengths, _, punct, sent_start, lower, title, upper, orths, words = table[kept].T
    owners = owners[kept]
    starts = starts + numpy.array(texts.offsets)[owners]
    ends = starts + lengths
    codes = numpy.frombuffer(text.encode("utf-32-le", "surrogatepass"), "uint32")
    breaks = steps((codes == 10).nonzero()[0].searchsorted(starts))
    previous_ends = ends - steps(ends)
    before = codes[previous_ends - 1]

    def after(pattern: re.Pattern[str], own_token: bool = False) -> NDArray:
        """Flags the token that follows each match."""
        flags = numpy.zeros(len(kept) + 1, bool)
        if found := [match.span() for match in pattern.finditer(text)]:
            spans = numpy.array(found)
            if own_token:  # the full stop of "Dr." is not
                spans = spans[punct[starts.searchsorted(spans[:, 0], "right") - 1] == 1]
            flags[starts.searchsorted(spans[:, 1])] = True
        return flags[:-1]

    new_doc = steps(owners + 1) > 0
    numbered = after(_LIST_NUMBER)
    cuts = declared.copy()
    if edition > 1:  # the model judges a single line break better than a splitter does
        cuts &= ~(numbered | ((breaks == 1) & ~numpy.isin(before, _TERMINAL)))
    if not (sent_start.astype(bool) | new_doc).all():
        stops = after(profile.stop, True)
        if edition > 1:
            stops |= after(profile.hidden_stop)
        cuts |= (sent_start == 0) & stops & ~numbered
    if "?" in text:
        cuts &= ~after(profile.open_question)
    for row in ((breaks > 1) & (before != ord(":")) & ~new_doc).nonzero()[0].tolist():
        cuts[row] |= not profile.answer.match(text, previous_ends[row])
    if edition > 1:
        _mend(cuts, words.view("uint64"), profile)
    cuts |= new_doc
    gaps = numpy.where(breaks > 0, 1 + numpy.minimum(breaks, 2), starts > previous_ends)
    features = numpy.where(lower, 1, numpy.where(title, 2, upper * 3)) * GAPS + gaps * ~cuts
    sentences = (cuts | declared if edition > 1 else cuts).cumsum()
    tokens, owned = kept - firsts[owners], numpy.ones(len(kept), bool)
    return Rows(tokens, orths, starts, ends, punct == 1, features, sentences, owned), owners, cuts


def _mend(cuts: NDArray, words: NDArray, profile: Profile) -> None:
    """Undo the cuts that follow a word with which no sentence ends."""
    rows = cuts.nonzero()[0]
    hashes = set(map(get_string_id, profile.open_words))
    cuts[rows] = [word not in hashes for word in words[rows - 1].tolist()]
