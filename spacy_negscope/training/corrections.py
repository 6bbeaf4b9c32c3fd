"""From mentions with corrected answers to the cues and reaches that a model learns from."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace

from ..core.kinds import ASSERTION_KINDS, CONTEXT_KINDS, CUE, REACH, layers_of
from ..core.ranges import Range, overlap, subtract, tidy
from ..core.records import Mark, Mention, Record

_WORD = re.compile(r"[^\W_]+(?:[/'’][^\W_]+)*|[^\w\s,.;:]+")
_NEAR = 6  # words on either side of a mention
_ANOTHER_SENTENCE = re.compile(r"[.;]\s|\n")

# A sentence with the user's answers, and the same with the model's marks and answers.
Pair = tuple[Record, Record]


def _kinds(mention: Mention) -> set[str]:
    """The kinds that reach it."""
    return {kind for kind in ASSERTION_KINDS if REACH[kind] == mention.assertion}.union(
        mention.context or ()
    )


def _changes(pair: Pair) -> Iterator[tuple[Mention, set[str], set[str]]]:
    """Each mention, with the kinds that the model missed and those that it gave wrongly."""
    for truth, answer in zip(pair[0].mentions, pair[1].mentions, strict=True):
        known = ASSERTION_KINDS * bool(truth.assertion) + CONTEXT_KINDS * (
            None not in (truth.context, answer.context)
        )
        wanted, given = (_kinds(mention).intersection(known) for mention in (truth, answer))
        yield truth, wanted - given, given - wanted


def is_corrected(pair: Pair) -> bool:
    return any(missed or wrong for _, missed, wrong in _changes(pair))


def _near(record: Record, mention: Mention) -> list[Range]:
    """The words round a mention, the nearest first, and of two as near the earlier."""
    taken = [own[:2] for own in record.mentions]
    words = [m.span() for m in _WORD.finditer(record.text) if not overlap([m.span()], taken)]
    before = [chars for chars in words if chars[1] <= mention.start][::-1][:_NEAR]
    after = [chars for chars in words if chars[0] >= mention.end][:_NEAR]
    ranked = sorted([*enumerate(before), *enumerate(after)])
    return [chars for _, chars in ranked]


class _Evidence:
    """How well each word tells the mentions for which a kind was missed from those without it."""

    def __init__(self, pairs: Sequence[Pair]):
        self.missed: Counter[tuple[str, str]] = Counter()
        self.reached: Counter[tuple[str, str]] = Counter()
        self.seen: Counter[str] = Counter()
        for pair in pairs:
            for mention, missed, _ in _changes(pair):
                words = {pair[0].words((chars,)).lower() for chars in _near(pair[0], mention)}
                self.seen.update(words)
                self.missed.update((kind, word) for kind in missed for word in words)
                self.reached.update((kind, word) for kind in _kinds(mention) for word in words)

    def support(self, kind: str, word: str) -> float:
        return self.missed[kind, word] * (self.reached[kind, word] / self.seen[word]) ** 2


def with_marks(pairs: Sequence[Pair], function_words: frozenset[str]) -> list[Record]:
    """The model's marks, changed as little as gives the user's answers.

    A mention that no cue reached gets the nearby word that recurs most in such corrections, unless
    the sentence has a cue of that kind and no word recurs.
    """
    evidence, records = _Evidence(pairs), []
    for pair in pairs:
        text, marks = pair[0].text, [replace(m, scope=(), score=None) for m in pair[1].marks]
        for mention, missed, wrong in _changes(pair):
            marks = [_without(text, m, mention) if m.kind in wrong else m for m in marks]
            for kind in sorted(missed):
                marks = _with(pair[0], marks, mention, kind, evidence, function_words)
        layers = layers_of(pair[1].kinds, CUE, REACH)
        records.append(
            replace(
                pair[1],
                marks=sorted(marks, key=lambda m: m.cue),
                layers=layers,
                mentions=pair[0].mentions,
            )
        )
    return records


def _without(text: str, mark: Mark, mention: Mention) -> Mark:
    return replace(mark, reach=tidy(text, subtract(mark.reach, [mention[:2]]), ".,;:"))


def _with(
    record: Record,
    marks: list[Mark],
    mention: Mention,
    kind: str,
    evidence: _Evidence,
    function_words: frozenset[str],
) -> list[Mark]:
    def support(chars: Range) -> float:
        word = record.words((chars,)).lower()
        between = record.text[min(chars[1], mention.end) : max(chars[0], mention.start)]
        doubtful = word in function_words or _ANOTHER_SENTENCE.search(between)
        return evidence.support(kind, word) * (0.1 if doubtful else 1)

    cue = max(_near(record, mention), key=support, default=None)
    own = [mark for mark in marks if mark.kind == kind]
    if cue and (not own or support(cue) > 1):
        own = [mark for mark in own if overlap(mark.cue, [cue])] or [Mark(kind, kind, (cue,))]
    if not own:
        return marks
    owner = min(own, key=lambda mark: abs(mark.cue[0][0] - mention.start))
    reach = tidy(record.text, subtract([*owner.reach, mention[:2]], owner.cue))
    return [*(mark for mark in marks if mark is not owner), replace(owner, reach=reach)]
