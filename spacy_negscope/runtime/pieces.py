"""A window's word pieces, and which of them make each token."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from itertools import groupby
from typing import Any

import numpy
from numpy.typing import NDArray
from tokenizers import Tokenizer

from .windows import Window

# Leaves room for special tokens and cue markers within the usual 512 positions.
MAX_PIECES = 448


@dataclass
class Pieces:
    ids: NDArray
    first: NDArray  # for each token, its pieces are ids[first:last]
    last: NDArray

    def pooling(self, method: str) -> NDArray:
        """The (tokens, pieces) matrix that turns piece vectors into token vectors."""
        last = numpy.minimum(self.last, self.first + 1) if method == "first" else self.last
        columns = numpy.arange(len(self.ids))
        inside = (columns >= self.first[:, None]) & (columns < last[:, None])
        return (inside / numpy.maximum(last - self.first, 1)[:, None]).astype("float32")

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


class Splitter:
    """Splits windows into pieces. Its tokenizer never changes, so threads can share it."""

    def __init__(self, tokenizer_json: str, *, line_marks: bool):
        self.tokenizer = Tokenizer.from_str(tokenizer_json)
        self.tokenizer.no_padding()
        self.tokenizer.no_truncation()
        self.tokenizer.encode_special_tokens = True  # a literal "[SEP]" is text
        self.line_marks = line_marks
        probe = self.tokenizer.encode("a")
        self.n_before = probe.special_tokens_mask.index(0)
        self.n_after = probe.special_tokens_mask[::-1].index(0)

    def __reduce__(self) -> tuple[Any, ...]:
        """A tokenizer loses its settings on the way to another process."""
        return partial(Splitter, line_marks=self.line_marks), (self.tokenizer.to_str(),)

    def __call__(self, window: Window) -> Pieces:
        text = window.text
        if self.line_marks:  # most tokenizers drop line breaks, which carry meaning in notes
            text = text.replace("\n", "¶")
        encoding = self.tokenizer.encode(text)
        ids = numpy.array(encoding.ids, "int64")
        body = slice(self.n_before, len(ids) - self.n_after)
        offsets = numpy.array(encoding.offsets[body], "int64").reshape(-1, 2) + window.starts[0]
        if len(offsets) > MAX_PIECES:
            kept = _thin(offsets[:, 0], window)
            ids = numpy.concatenate([ids[: body.start], ids[body][kept], ids[body.stop :]])
            offsets = offsets[kept]
        first = numpy.searchsorted(offsets[:, 1], window.starts, "right")
        last = numpy.maximum(first, numpy.searchsorted(offsets[:, 0], window.ends))
        return Pieces(ids, first + self.n_before, last + self.n_before)


def _thin(starts: NDArray, window: Window) -> NDArray:
    """Keep the first pieces of every token and gap, so that one huge token costs no other."""
    owners = numpy.searchsorted(numpy.sort([*window.starts, *window.ends]), starts, "right")
    ranks = numpy.arange(len(owners)) - numpy.searchsorted(owners, owners)
    cap = numpy.searchsorted(numpy.cumsum(numpy.bincount(ranks)), MAX_PIECES, "right")
    return ranks < min(int(cap), 16)
