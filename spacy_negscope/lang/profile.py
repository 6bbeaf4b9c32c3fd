"""All that the code needs to know of a language. The defaults serve one that has no profile."""

import re
from dataclasses import dataclass
from pathlib import Path

from ..core.ranges import Range

_NEVER = re.compile("(?!)")
_SIGN = re.compile(
    r"(?P<before>[^\w\s]+|[øØ0])(?=[^\W\d]{2})(?P<stem>.+)"
    r"|(?P<word>.*?\w)(?P<after>[(\[:]\W*\w*\W*|-ve|[^\w\s]+)"
)
_LONGEST_WORD = 50


@dataclass(frozen=True)
class Profile:
    code: str
    name: str = ""
    model: Path | None = None  # the bundled one
    rehearsal: Path | None = None  # sentences on which fine-tuning keeps a model's old answers
    encoder: str = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"  # to train from
    # The end of a sentence.
    stop: re.Pattern[str] = re.compile(
        r"""[.!?]["'”’»)\]]{0,3}(?=\s*?\n|\s+["'“‘«¿¡(\[]?[^\W\da-zß-ÿα-ωа-я])|[。！？]["”」』）]?"""
    )
    # An end that `stop` misses, as when the tokenizer leaves the full stop on its word.
    hidden_stop: re.Pattern[str] = _NEVER
    # A question mark after which the sentence goes on.
    open_question: re.Pattern[str] = _NEVER
    # The space before a short answer, which stays with the heading above it.
    answer: re.Pattern[str] = re.compile(r"(?<=[^\s.!?])\s+(?=(?:\w+ )?\w+\.[ \t\r]*$)", re.M)
    # A word with a negating affix, in the group `prefix` or `suffix`.
    affixed: re.Pattern[str] = _NEVER
    # Tokens with which no sentence ends, whatever a splitter says.
    open_words: frozenset[str] = frozenset(",:/&")
    # Tokens that follow the head of a phrase.
    head_ends: frozenset[str] = frozenset("(")
    # Words that end a list.
    list_ends: frozenset[str] = frozenset()
    # Words that turn a family history to the patient. A model reads them without the heading.
    own_subject: re.Pattern[str] = _NEVER

    def split_affix(self, word: str) -> tuple[Range, Range] | None:
        """The negating affix of a word and its stem, if it has that form."""
        match = self.affixed.fullmatch(word) if len(word) < _LONGEST_WORD else None
        if not match:
            return None
        if match["suffix"]:
            return match.span("suffix"), (0, match.start("suffix"))
        end = match.end("prefix")
        return (0, end), (end + (word[end] == "-"), len(word))

    def split_sign(self, word: str) -> tuple[Range, Range] | None:
        """The sign that is glued to a word, as in "-fever", and that word."""
        match = _SIGN.fullmatch(word) if len(word) < _LONGEST_WORD else None
        if not match:
            return None
        sign, stem = ("before", "stem") if match["before"] else ("after", "word")
        return match.span(sign), match.span(stem)
