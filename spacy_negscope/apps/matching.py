"""Where terms stand in a text."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import Any

from spacy.language import Language
from spacy.matcher import Matcher, PhraseMatcher
from spacy.strings import hash_string  # type: ignore[attr-defined]
from spacy.tokens import Doc
from spacy.vocab import Vocab

from ..core.errors import NegscopeError
from ..core.records import Mention
from .terms import Term

# Scripts without spaces are matched character by character.
_UNSPACED = "\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff"
_WORD = re.compile(rf"(?:[^\W_{_UNSPACED}]+[\u0300-\u036f]*)+|\S")
_ASCII_WORD = re.compile(r"[a-z0-9]+|\S")


def _words(text: str) -> list[str]:
    if text.isascii():
        return _ASCII_WORD.findall(text.lower())
    found = _WORD.findall(text.replace("’", "'"))
    return [unicodedata.normalize("NFKC", word).casefold() for word in found]


class TermFinder:
    """Terms match on words of its own, so neither spacing nor a glued sign hides one."""

    def __init__(self, terms: Iterable[Term], nlp: Language):
        self.nlp, self.patterns = nlp, Matcher(nlp.vocab)
        self.labels: dict[tuple[str, ...], list[str]] = defaultdict(list)
        for label, term in terms:
            if not isinstance(term, str):
                self.patterns.add(label or "term", [term])
            elif not (words := tuple(_words(term))):
                raise NegscopeError(f"The label {label!r} has a blank term. Remove it.")
            elif label not in self.labels[words] and (label or not self.labels[words]):
                self.labels[words].append(label or term.strip())
        self.first_words = {words[0] for words in self.labels}
        self.phrases = PhraseMatcher(Vocab())
        keys: Any = [tuple(map(hash_string, words)) for words in self.labels]
        self.phrases.add("term", keys)

    def __call__(self, text: str) -> list[Mention]:
        found = list(self._phrases(text))
        if len(self.patterns):
            doc = self.nlp.make_doc(text)
            spans = self.patterns(doc, as_spans=True)
            found += [Mention(s.start_char, s.end_char, label=s.label_) for s in spans if len(s)]
        return _longest(found, len(text)) if found else []

    def _phrases(self, text: str) -> Iterator[Mention]:
        words = _words(text)
        if self.first_words.isdisjoint(words):
            return
        if matches := self.phrases(Doc(Vocab(), words)):
            places = [match.span() for match in _WORD.finditer(text)]
            for _, start, end in matches:
                for label in self.labels[tuple(words[start:end])]:
                    yield Mention(places[start][0], places[end - 1][1], label=label)


def _longest(found: list[Mention], length: int) -> list[Mention]:
    """Of those that overlap. One stretch may have several labels."""
    taken, kept, stretches = bytearray(length), [], set()
    for mention in sorted(dict.fromkeys(found), key=lambda m: (m.start - m.end, m.start)):
        start, end = stretch = mention[:2]
        if stretch in stretches or not any(taken[start:end]):
            taken[start:end] = b"\x01" * (end - start)
            stretches.add(stretch)
            kept.append(mention)
    return sorted(kept, key=lambda mention: mention[:2])
