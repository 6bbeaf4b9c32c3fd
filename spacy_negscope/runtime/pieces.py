"""A window's word pieces, and which of them make each token."""

import re
from array import array
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from itertools import groupby, pairwise
from typing import Any

import numpy
from numpy.typing import NDArray
from tokenizers import Tokenizer
from tokenizers.pre_tokenizers import BertPreTokenizer

from .windows import Window

# Leaves room for special tokens and cue markers within the usual 512 positions.
MAX_PIECES = 448
_MOST_KEPT, _LONGEST_KEPT = 50_000, 40
_PLAIN_WORD = re.compile("[a-z]+")  # which no normalizer changes


@dataclass
class Pieces:
    ids: NDArray
    first: NDArray  # for each token, its pieces are ids[first:last]
    last: NDArray

    def marked(self, positions: Sequence[int], opener: int, closer: int) -> "Pieces":
        """These pieces with a pair of markers round each part of a cue."""
        places, markers = [], []
        for _, run in groupby(enumerate(positions), key=lambda pair: pair[1] - pair[0]):
            part = [position for _, position in run]
            places += [self.first[part[0]], self.last[part[-1]]]
            markers += [opener, closer]
        ordered = numpy.sort(places)
        return Pieces(
            numpy.insert(self.ids, places, markers),
            self.first + numpy.searchsorted(ordered, self.first, "right"),
            self.last + numpy.searchsorted(ordered, self.last, "left"),
        )


def pooling(batch: Sequence[Pieces], method: str) -> NDArray:
    """For windows with as many pieces, the (windows, tokens, pieces) matrix that pools tokens."""
    sizes = numpy.array([len(pieces.first) for pieces in batch])
    present = numpy.arange(sizes.max()) < sizes[:, None]
    first, last = numpy.zeros((2, *present.shape, 1), "int64")
    first[present, 0] = numpy.concatenate([pieces.first for pieces in batch])
    last[present, 0] = numpy.concatenate([pieces.last for pieces in batch])
    if method == "first":
        last = numpy.minimum(last, first + 1)
    columns = numpy.arange(len(batch[0].ids))
    shares = (1 / numpy.maximum(last - first, 1)).astype("float32")
    return ((columns >= first) & (columns < last)) * shares


class _Encodings(dict[str, bytes]):
    """For a stretch of text, the id, start and end of each piece. Short ones are remembered."""

    def __init__(self, tokenizer: Tokenizer, by_word: bool):
        self.tokenizer, self.by_word = tokenizer, by_word

    def __missing__(self, text: str) -> bytes:
        plain = self.by_word and _PLAIN_WORD.fullmatch(text)
        if plain and (id := self.tokenizer.token_to_id(text)) is not None:
            numbers = [id, 0, len(text)]
        else:
            encoding = self.tokenizer.encode(text, add_special_tokens=False)
            pairs = zip(encoding.ids, encoding.offsets, strict=True)
            numbers = [number for id, span in pairs for number in (id, *span)]
        rows = array("q", numbers).tobytes()
        if len(text) <= _LONGEST_KEPT:
            if len(self) >= _MOST_KEPT:
                self.clear()
            self[text] = rows
        return rows


class Splitter:
    """Splits windows into pieces. Its tokenizer never changes, so threads can share it."""

    def __init__(self, tokenizer_json: str, *, line_marks: bool):
        self.tokenizer = Tokenizer.from_str(tokenizer_json)
        self.tokenizer.no_padding()
        self.tokenizer.no_truncation()
        self.tokenizer.encode_special_tokens = True  # a literal "[SEP]" is text
        self.line_marks = line_marks
        # BERT's pieces never depend on what lies beyond a space.
        self.by_word = isinstance(self.tokenizer.pre_tokenizer, BertPreTokenizer)
        self.encodings = _Encodings(self.tokenizer, self.by_word)
        probe = self.tokenizer.encode("a")
        special, ids = probe.special_tokens_mask, numpy.array(probe.ids, "int64")
        self.before, self.after = ids[: special.index(0)], ids[len(ids) - special[::-1].index(0) :]

    def __reduce__(self) -> tuple[Any, ...]:
        """A tokenizer loses its settings on the way to another process."""
        return partial(Splitter, line_marks=self.line_marks), (self.tokenizer.to_str(),)

    def __call__(self, windows: Sequence[Window]) -> list[Pieces]:
        """The windows are set side by side, so that each step is one array operation."""
        if not windows:
            return []
        texts = [window.text for window in windows]
        places = _bounds([len(text) + 1 for text in texts])
        sizes = [len(window.tokens) for window in windows]
        tokens = _bounds(sizes)
        starts = numpy.concatenate([window.starts for window in windows])
        shifts = numpy.repeat(places[:-1] - starts[tokens[:-1]], sizes)
        starts += shifts
        ends = numpy.concatenate([window.ends for window in windows]) + shifts
        pieces = self._encode(texts)
        cuts = numpy.searchsorted(pieces[:, 1], places)
        if len(crowded := numpy.flatnonzero(numpy.diff(cuts) > MAX_PIECES)):
            kept = numpy.ones(len(pieces), bool)
            for i in crowded:
                own, edges = slice(*cuts[i : i + 2]), slice(*tokens[i : i + 2])
                kept[own] = _thin(pieces[own, 1], starts[edges], ends[edges])
            pieces = pieces[kept]
            cuts = numpy.searchsorted(pieces[:, 1], places)
        origins = numpy.repeat(cuts[:-1] - len(self.before), sizes)
        first = numpy.searchsorted(pieces[:, 2], starts, "right") - origins
        last = numpy.maximum(first, numpy.searchsorted(pieces[:, 1], ends) - origins)
        specials = numpy.concatenate([self.after, self.before])
        ids = numpy.insert(
            pieces[:, 0], numpy.repeat(cuts, len(specials)), numpy.tile(specials, len(cuts))
        )
        cuts += len(specials) * numpy.arange(len(cuts)) + len(self.after)
        return [
            Pieces(ids[a:b], first[c:d], last[c:d])
            for (a, b), (c, d) in zip(
                pairwise(cuts.tolist()), pairwise(tokens.tolist()), strict=True
            )
        ]

    def _encode(self, texts: list[str]) -> NDArray:
        """The id, start and end of each piece, in the texts joined by spaces."""
        if self.line_marks:  # most tokenizers drop line breaks, which carry meaning in notes
            texts = [text.replace("\n", "¶") for text in texts]
        parts = " ".join(texts).split(" ") if self.by_word else texts
        rows = list(map(self.encodings.__getitem__, parts))
        pieces = numpy.frombuffer(bytearray().join(rows), "int64").reshape(-1, 3)
        counts = numpy.fromiter(map(len, rows), "int64") // (3 * pieces.itemsize)
        places = _bounds(numpy.fromiter(map(len, parts), "int64") + 1)
        pieces[:, 1:] += numpy.repeat(places[:-1], counts)[:, None]
        return pieces


def _bounds(lengths: Sequence[int] | NDArray) -> NDArray:
    return numpy.concatenate([[0], numpy.cumsum(lengths)])


def _thin(pieces: NDArray, starts: NDArray, ends: NDArray) -> NDArray:
    """Keep the first pieces of every token and gap, so that one huge token costs no other."""
    owners = numpy.searchsorted(numpy.sort([*starts, *ends]), pieces, "right")
    ranks = numpy.arange(len(owners)) - numpy.searchsorted(owners, owners)
    cap = numpy.searchsorted(numpy.cumsum(numpy.bincount(ranks)), MAX_PIECES, "right")
    return ranks < min(int(cap), 16)
