"""Rewrite sentences as people type them: other case, punctuation, layout and findings."""

import random
import re
import string
from collections.abc import Iterable, Sequence
from dataclasses import replace

from spacy.tokens import Doc

from ..core.kinds import (
    CUE,
    HEADING,
    NEGATION,
    REACH,
    SCOPE,
)
from ..core.ranges import overlap
from ..core.records import Record, join
from .edits import edit, matches
from .lists import ListMaker

_BULLETS = ("- ", "• ", "* ", "2. ", "3.", "4) ", "-")
_LONG_WORD = re.compile(r"[A-Za-z]{6,}")
_NO_ACCENTS = str.maketrans("áéíóúÁÉÍÓÚ", "aeiouAEIOU")
_FINE = re.compile(r"[\w'’]+|.", re.S)
# One or two words between the separators of a denied or suspected list.
_ITEM = re.compile(
    r"(?:(?<=, )|(?<= or )|(?<= ni ))[a-zá-ú]{4,}(?: [a-zá-ú]{3,})?(?=[,.]| or | ni )"
)


class Augmenter:
    def __init__(self, sentences: Sequence[Record]):
        self.findings = sorted(
            {
                item.group()
                for sentence in sentences
                for item in _ITEM.finditer(sentence.text)
                if any(overlap([item.span()], mark.reach) for mark in sentence.marks)
            }
        )
        self.known = set(self.findings)
        self.lists = ListMaker(self.findings)

    def __call__(self, sentences: Sequence[Record], rate: float) -> list[Record]:
        """Change about `rate` of the sentences, and set some of them side by side."""
        waiting = random.sample(sentences, len(sentences))
        results = []
        while waiting:
            record = waiting.pop()
            if random.random() < rate:
                record = _misspelt(self.lists(self._wording(record)))
                if random.random() < 0.5:
                    record = _with_neighbours(record, waiting)
                record = _relabel(_typing(record))
            results.append(record)
        return results

    def _wording(self, record: Record) -> Record:
        swaps = [
            (*word.span(), random.choice(self.findings))
            for word in re.finditer(r"\b[a-zá-ú]{4,}\b", record.text)
            if word.group() in self.known
            and random.random() < 0.4
            and not any(overlap([word.span()], mark.cue) for mark in record.marks)
        ]
        record = edit(record, swaps)
        if random.random() < 0.1:  # lists without commas
            reaches = [chars for mark in record.marks for chars in mark.reach]
            commas = matches(record, ", ", random.choice([" ", " ", "/", ",", ",\n\n"]))
            record = edit(record, [comma for comma in commas if overlap([comma[:2]], reaches)])
        return record


def _with_neighbours(record: Record, waiting: list[Record]) -> Record:
    """Sentences on one line or on several, where only the layout may end a scope."""
    group = [record]
    for _ in range(random.choice([1, 1, 2])):
        if waiting and _alike(record, waiting[-1]) and len(waiting[-1].text) < 160:
            group.append(waiting.pop())
    gap = random.choice(["\n", "\n", "\n", "\r\n", " ", " ", "", "; "])
    if gap in (" ", ""):
        if not all(part.text.endswith((".", "?", "!")) for part in group):
            gap = "\n"
    else:
        group = [edit(part, matches(part, r"\.$", "")) for part in group]
        if "\n" in gap and random.random() < 0.3:
            bullet = random.choice(_BULLETS)
            group = [edit(part, matches(part, r"^(?=\w)", bullet)) for part in group]
    return replace(join(group, [gap] * len(group)), sentences=[])


def _alike(a: Record, b: Record) -> bool:
    """Neither may hold a heading, which would govern the other."""
    same = (a.layers, a.partial, a.conventions) == (b.layers, b.partial, b.conventions)
    return same and not any(x.sections or x.of_kind(HEADING) for x in (a, b))


def _misspelt(record: Record) -> Record:
    """Two letters of a long word swapped, or one dropped or doubled: as often in a cue as not."""
    if random.random() > 0.12:
        return record
    cues = [chars for mark in record.marks for chars in mark.cue]
    stretch = random.choice(cues) if cues and random.random() < 0.6 else (0, len(record.text))
    if not (words := list(_LONG_WORD.finditer(record.text, *stretch))):
        return record
    start, end = random.choice(words).span()
    place = random.randrange(start + 2, end - 2)
    a, b = record.text[place], record.text[place + 1]
    return edit(record, [(place, place + 2, random.choice([b + a, b + a, b, a + a + b]))])


def cut_finely(doc: Doc) -> Doc:
    """With every sign as a token of its own, as medspaCy's tokenizer has it."""
    pairs = [
        (piece, bool(token.whitespace_) and number == len(pieces))
        for token in doc
        for pieces in [[token.text] if token.is_space else _FINE.findall(token.text)]
        for number, piece in enumerate(pieces, 1)
    ]
    return Doc(doc.vocab, [word for word, _ in pairs], [space for _, space in pairs])


def _typing(record: Record) -> Record:
    roll = random.random()
    if roll < 0.15:  # hard-wrapped lines
        width = random.randint(20, 70)
        record = edit(record, [(a, b, "\n") for a, b in _wrap_points(record.text, width)])
    elif roll < 0.25:
        record = edit(record, matches(record, r"(?<=[,:;]) ", "", 0.6))
    elif roll < 0.40:
        record = edit(record, matches(record, r"\.$", ""))
    elif roll < 0.45:
        record = edit(record, matches(record, r"^(?=\w)", random.choice(_BULLETS)))
    if random.random() < 0.4:
        record = edit(record, matches(record, r"(?<=n)'(?=t\b)", random.choice(["’", ""])))
    if (bare := record.text.translate(_NO_ACCENTS)) != record.text and random.random() < 0.4:
        record = replace(record, text=bare)
    recased = random.choice([record.text] * 3 + [record.text.lower(), record.text.upper()])
    return replace(record, text=recased) if len(recased) == len(record.text) else record


def _wrap_points(text: str, width: int) -> Iterable[tuple[int, int]]:
    return [match.span(1) for match in re.finditer(rf".{{{width},}}?( )", text)]


def _relabel(record: Record) -> Record:
    """Teach the scope heads cues that the cue head will not find for them."""
    if REACH[NEGATION] not in record.layers or not record.marks or record.of_kind(HEADING):
        return record
    roll = random.random()
    if roll < 0.06:  # a user's own abbreviation, as in `extra_cues`
        start, end = random.choice(record.marks).cue[0]
        made_up = "".join(random.choices(string.ascii_lowercase, k=random.randint(2, 5)))
        made_up = random.choice([made_up, made_up.upper()])
        if record.text[start - 1 : start].isalpha() or record.text[end : end + 1].isalpha():
            return record
        record = edit(record, [(start, end, made_up)])
        return replace(record, partial=record.partial | set(CUE.values()))
    if roll < 0.12 and record.conventions.get(NEGATION) != "sherlock":
        # The reach is the same under either convention, though cues and scopes are not.
        return replace(
            record,
            marks=[replace(m, scope=()) if m.kind == NEGATION else m for m in record.marks],
            layers=record.layers - {SCOPE[NEGATION]},
            partial=record.partial | {CUE[NEGATION]},
            conventions={**record.conventions, NEGATION: "sherlock"},
        )
    return record
