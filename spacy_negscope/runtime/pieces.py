"""A window's word pieces, and which of them make each token."""

import re
from array import array
from dataclasses import dataclass
from functools import partial
from itertools import pairwise, repeat
from typing import Any

import numpy
from numpy.typing import NDArray
from tokenizers import Tokenizer
from tokenizers.pre_tokenizers import BertPreTokenizer, Sequence, WhitespaceSplit

from .exchange import MAX_DISTANCE, Queries
from .flat import bounds_of
from .windows import Windows

# Leaves room for special tokens and cue markers within the usual 512 positions.
MAX_PIECES = 448
LINE_MARK = "¶"
_MOST_KEPT, _MOST_WORDS, _LONGEST_KEPT = 50_000, 100_000, 40
_PAIR = 1 << 24  # two piece ids are kept as one number
_PLAIN_WORD = re.compile("[a-z]+")  # which no normalizer changes


@dataclass(frozen=True)
class Pieces:
    """The word pieces of some windows, laid end to end."""

    ids: NDArray
    bounds: NDArray  # of each window's pieces
    rows: NDArray  # the bounds of each window's tokens
    first: NDArray  # for each token, where its pieces start and end in its window
    last: NDArray

    def __len__(self) -> int:
        return len(self.bounds) - 1

    @property
    def lengths(self) -> NDArray:
        return self.bounds[1:] - self.bounds[:-1]

    @property
    def sizes(self) -> NDArray:
        """Each window's count of tokens."""
        return self.rows[1:] - self.rows[:-1]

    def marked(self, queries: Queries, opener: int, closer: int) -> "Pieces":
        """A window for each query, with a pair of markers round each part of its cue."""
        ids, firsts, lasts = [], [], []
        for window, (start, end) in zip(queries.windows, pairwise(queries.bounds), strict=True):
            first, last = self.first[queries.rows[start:end]], self.last[queries.rows[start:end]]
            is_cue = (queries.distances[start:end] == MAX_DISTANCE).astype(int)
            edges = numpy.diff(is_cue, prepend=0, append=0)
            places = numpy.stack([first[edges[:-1] == 1], last[edges[1:] == -1]], axis=1).ravel()
            own = self.ids[self.bounds[window] : self.bounds[window + 1]]
            ids.append(numpy.insert(own, places, [opener, closer] * (len(places) // 2)))
            firsts.append(first + numpy.sort(places).searchsorted(first, "right"))
            lasts.append(last + numpy.sort(places).searchsorted(last, "left"))
        flat, first, last = map(numpy.concatenate, (ids, firsts, lasts))
        return Pieces(flat, bounds_of(list(map(len, ids))), queries.bounds, first, last)

    def pooled(self, method: str) -> tuple[NDArray, NDArray]:
        """Where the pieces that make each token's vector start in its window, and their count."""
        return self.first, (self.last - self.first).clip(0, 1 if method == "first" else None)


class _Encodings(dict[str, bytes]):
    """For a stretch of text, the id, start and end of each piece. Short ones are remembered."""

    def __init__(self, tokenizer: Tokenizer, is_bert: bool):
        self.tokenizer, self.is_bert = tokenizer, is_bert

    def __missing__(self, text: str) -> bytes:
        plain = self.is_bert and _PLAIN_WORD.fullmatch(text)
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


def _stops_at_spaces(tokenizer: Tokenizer) -> bool:
    """Whether a word's pieces never depend on what lies beyond a space, as with BERT and XLM-R."""
    steps: Any = tokenizer.pre_tokenizer
    one, two = (tokenizer.encode(text, add_special_tokens=False).ids for text in ("a", "a a"))
    return isinstance(steps, Sequence) and isinstance(steps[0], WhitespaceSplit) and two == one * 2


class Splitter:
    """Splits windows into pieces. Its tokenizer never changes, so threads can share it."""

    def __init__(self, tokenizer_json: str, *, line_marks: bool):
        self.tokenizer = Tokenizer.from_str(tokenizer_json)
        self.tokenizer.no_padding()
        self.tokenizer.no_truncation()
        self.tokenizer.encode_special_tokens = True  # a literal "[SEP]" is text
        self.words: dict[int, int] = {}
        self.line_marks = line_marks
        self.is_bert = isinstance(self.tokenizer.pre_tokenizer, BertPreTokenizer)
        self.by_word = self.is_bert or _stops_at_spaces(self.tokenizer)
        self.encodings = _Encodings(self.tokenizer, self.is_bert)
        probe = self.tokenizer.encode("a")
        special, ids = probe.special_tokens_mask, numpy.array(probe.ids, "int64")
        self.before, self.after = ids[: special.index(0)], ids[len(ids) - special[::-1].index(0) :]

    def __reduce__(self) -> tuple[Any, ...]:
        """A tokenizer loses its settings on the way to another process."""
        return partial(Splitter, line_marks=self.line_marks), (self.tokenizer.to_str(),)

    def __call__(self, windows: Windows) -> Pieces:
        """The windows are set side by side, so that each step is one array operation."""
        rows, tokens, sizes = windows.rows, windows.bounds, windows.lengths
        lefts, rights = rows.starts[tokens[:-1]], rows.ends[tokens[1:] - 1]
        texts = [windows.text[a:b] for a, b in zip(lefts.tolist(), rights.tolist(), strict=True)]
        places = bounds_of(rights - lefts + 1)
        shifts = numpy.repeat(places[:-1] - lefts, sizes)
        starts, ends = rows.starts + shifts, rows.ends + shifts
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
        cuts += len(specials) * numpy.arange(len(cuts))
        return Pieces(ids[len(self.after) : len(ids) - len(self.before)], cuts, tokens, first, last)

    def edges(self, windows: Windows) -> NDArray:
        """(rows, 2): the first and last piece of each token, when it is split on its own."""
        if len(self.words) > _MOST_WORDS:
            self.words = {}
        known, rows = self.words, windows.rows
        orths = rows.orths.tolist()
        pairs = numpy.fromiter(map(known.get, orths, repeat(-1)), "int64", len(orths))
        if len(new := (pairs < 0).nonzero()[0]):
            keys = rows.orths[new].tolist()
            places = zip(rows.starts[new].tolist(), rows.ends[new].tolist(), strict=True)
            for orth, (start, end) in dict(zip(keys, places, strict=True)).items():
                known[orth] = self._edges_of(windows.text[start : min(end, start + _LONGEST_KEPT)])
            pairs[new] = list(map(known.__getitem__, keys))
        return numpy.stack(divmod(pairs, _PAIR), axis=1)

    def _edges_of(self, word: str) -> int:
        plain = self.is_bert and word.isascii() and word.isalpha() and word.islower()
        if plain and (id := self.tokenizer.token_to_id(word)) is not None:
            return id * _PAIR + id
        ids = self.tokenizer.encode(" " + word, add_special_tokens=False).ids or [0]
        return ids[0] * _PAIR + ids[-1]

    def _encode(self, texts: list[str]) -> NDArray:
        """The id, start and end of each piece, in the texts joined by spaces."""
        if self.line_marks:  # most tokenizers drop line breaks, which carry meaning in notes
            texts = [text.replace("\n", LINE_MARK) for text in texts]
        parts = " ".join(texts).split(" ") if self.by_word else texts
        rows = list(map(self.encodings.__getitem__, parts))
        pieces = numpy.frombuffer(bytearray().join(rows), "int64").reshape(-1, 3)
        counts = numpy.fromiter(map(len, rows), "int64") // (3 * pieces.itemsize)
        places = bounds_of(numpy.fromiter(map(len, parts), "int64") + 1)
        pieces[:, 1:] += numpy.repeat(places[:-1], counts)[:, None]
        return pieces


def _thin(pieces: NDArray, starts: NDArray, ends: NDArray) -> NDArray:
    """Keep the first pieces of every token and gap, so that one huge token costs no other."""
    owners = numpy.searchsorted(numpy.sort([*starts, *ends]), pieces, "right")
    ranks = numpy.arange(len(owners)) - numpy.searchsorted(owners, owners)
    cap = numpy.searchsorted(numpy.cumsum(numpy.bincount(ranks)), MAX_PIECES, "right")
    return ranks < min(int(cap), 16)
