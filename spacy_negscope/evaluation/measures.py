"""Hits, false alarms and misses under each measure. docs/evaluation.md defines them."""

from bisect import bisect_right
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

from ..core.assertion import HEDGED, NEGATED, Index, assertion_of, context_of
from ..core.kinds import (
    ASSERTION_KINDS,
    CONTEXT_KINDS,
    CUE,
    HEDGE,
    NEGATION,
    REACH,
    SCOPE,
    layers_of,
)
from ..core.ranges import Grid, Range, Ranges, intersect, subtract
from ..core.records import Mark, Mention, Record
from ..formats.bioscope import nested_extents
from ..formats.tokens import tokens_of, with_sentences, within_sentences
from ..lang import profile_of

# Counts by (measure, outcome). The outcome is "tp", "fp" or "fn".
Tally = Counter[tuple[str, str]]
OUTSIDE = "none"


@dataclass
class Words:
    """A record's tokens, less the punctuation."""

    text: str
    grid: Grid

    @classmethod
    def of(cls, record: Record) -> "Words":
        tokens = [(a, b) for a, b in tokens_of(record) if any(map(str.isalnum, record.text[a:b]))]
        return cls(record.text, Grid.of(tokens))

    def __call__(self, ranges: Ranges) -> set[int]:
        return set(self.grid.touched(ranges))

    def spelled(self, ranges: Ranges) -> set[tuple[int, int]]:
        """The words as character ranges, which tells an affix from its stem."""
        tokens = [(self.grid.starts[i], self.grid.ends[i]) for i in self(ranges)]
        return set(intersect(tokens, ranges))


def pair_up(
    gold: Sequence[Mark], found: Sequence[Mark]
) -> Iterator[tuple[Mark | None, Mark | None]]:
    """Match cues that share a character, one to one, identical cues first."""
    by_char = defaultdict(list)
    for number, mark in enumerate(found):
        for char in _chars(mark):
            by_char[char].append(number)
    taken: dict[int, int] = {}
    free = set(range(len(found)))
    for identical in (True, False):
        for index, mark in enumerate(gold):
            candidates = sorted({n for char in _chars(mark) for n in by_char[char]} & free)
            candidates = [n for n in candidates if not identical or found[n].cue == mark.cue]
            if candidates and index not in taken:
                taken[index] = candidates[0]
                free.remove(candidates[0])
    yield from ((mark, found[taken[i]] if i in taken else None) for i, mark in enumerate(gold))
    yield from ((None, found[number]) for number in sorted(free))


def _chars(mark: Mark) -> Iterator[int]:
    return (char for start, end in mark.cue for char in range(start, end))


def _sets(tally: Tally, name: str, gold: set, found: set) -> None:
    tally[name, "tp"] += len(gold & found)
    tally[name, "fp"] += len(found - gold)
    tally[name, "fn"] += len(gold - found)


def _match(
    tally: Tally, name: str, gold: Hashable, found: Hashable, *, lenient: bool = False
) -> None:
    """None is no answer. A lenient measure counts a wrong answer as a miss alone, as *SEM does."""
    if gold is not None:
        tally[name, "tp" if gold == found else "fn"] += 1
    if found is not None and found != gold and not (lenient and gold is not None):
        tally[name, "fp"] += 1


def _classes(
    tally: Tally, name: str, gold: dict[int, str], found: dict[int, str], total: int
) -> None:
    """Token classes, for a macro average. All other tokens of the `total` are OUTSIDE."""
    marked = gold.keys() | found.keys()
    tally[f"{name}/{OUTSIDE}", "tp"] += total - len(marked)
    for token in marked:
        truth, answer = gold.get(token, OUTSIDE), found.get(token, OUTSIDE)
        tally[f"{name}/{truth}", "tp" if truth == answer else "fn"] += 1
        if truth != answer:
            tally[f"{name}/{answer}", "fp"] += 1


def _cue_measures(
    tally: Tally, kind: str, gold: Mark | None, found: Mark | None, words: Words
) -> None:
    if kind in CONTEXT_KINDS:
        _match(tally, f"{kind}_cue", gold and True, found and True)
        return
    _match(tally, CUE[kind], gold and True, found and True)
    cues = [mark and frozenset(words.spelled(mark.cue)) for mark in (gold, found)]
    if kind == NEGATION:
        _match(tally, "sem_cue", *cues, lenient=True)
    if kind != HEDGE:
        return
    _match(tally, "conll_cue", *cues)
    if gold is None or gold.type != HEDGE:
        for type in {mark.type for mark in (gold, found) if mark}:
            answers = (True if mark and mark.type == type else None for mark in (gold, found))
            _match(tally, f"hedge_type/{type}", *answers)


def _scope_measures(
    tally: Tally, kind: str, gold: Mark | None, found: Mark | None, words: Words, sentence: Range
) -> None:
    pair = (gold, found)
    cue_words = words(tuple(chars for mark in pair if mark for chars in mark.cue))
    scopes = [words(mark.scope) - cue_words if mark else set() for mark in pair]
    _sets(tally, SCOPE[kind], *scopes)
    exact = [mark and frozenset(scope) for mark, scope in zip(pair, scopes, strict=True)]
    _match(tally, f"{SCOPE[kind]}_exact", *exact)
    cues = [mark and frozenset(words.spelled(mark.cue)) for mark in pair]
    if kind == NEGATION:
        _match(tally, "wu_sun_scope", *(scope or None for scope in exact), lenient=True)
        # *SEM's files have no place for words of another sentence.
        inside = [intersect(subtract(m.scope, m.cue), [sentence]) if m else () for m in pair]
        spelled = list(map(words.spelled, inside))
        _sets(tally, "sem_scope_tokens", *spelled)
        whole = [frozenset(scope) or None for scope in spelled]
        _match(tally, "sem_scope", *whole, lenient=True)
        with_cue = [scope and (cue, scope) for cue, scope in zip(cues, whole, strict=True)]
        _match(tally, "sem_scope_with_cue", *with_cue, lenient=True)
    elif kind == HEDGE:
        covered = [words(mark.cue + mark.scope) if mark else set() for mark in pair]
        gold_in, found_in = (dict.fromkeys(inside, "inside") for inside in covered)
        length = max(len(words((sentence,))), len(covered[0] | covered[1]))
        _classes(tally, "kim_scope", gold_in, found_in, length)


_KIM_CLASSES: dict[str, Callable[[Mark, set[int]], str]] = {
    "kim_cue_form": lambda mark, tokens: "single" if len(tokens) == 1 else "multiword",
    "kim_two_types": lambda mark, _: "epistemic" if mark.type == "epistemic" else "hypothetical",
    "kim_all_types": lambda mark, _: mark.type,
}


def _kim_measures(
    tally: Tally, gold: list[Mark], found: list[Mark], words: Words, length: int
) -> None:
    untyped = {token for mark in gold if mark.type == HEDGE for token in words(mark.cue)}
    for name, classify in _KIM_CLASSES.items():
        skipped = set() if name == "kim_cue_form" else untyped
        truth, answer = (
            {t: classify(m, words(m.cue)) for m in marks for t in words(m.cue) - skipped}
            for marks in (gold, found)
        )
        _classes(tally, name, truth, answer, length - len(skipped))


def _conll_scopes(record: Record, sentences: list[Range]) -> dict[Range, set[tuple[Ranges, Range]]]:
    """For each sentence, its hedges' cues and scopes in characters, as the task's XML has them."""
    marks = [replace(mark, reach=()) for mark in record.of_kind(HEDGE)]
    parts = within_sentences(replace(record, marks=marks, sentences=sentences), Counter()).split(
        sentences
    )
    return {
        chars: set(zip((mark.cue for mark in part.marks), nested_extents(part.marks), strict=True))
        for chars, part in zip(sentences, parts, strict=False)
    }


def count(gold: Record, found: Record, kinds: Sequence[str]) -> list[Tally]:
    """One tally for each gold sentence. Both records hold the same text."""
    gold = with_sentences(gold)
    words = Words.of(gold)
    starts = [0, *(start for start, _ in gold.sentences[1:])]
    bounds = [words.grid.bounds(start, start)[0] for start in starts] + [len(words.grid)]
    lengths = [end - start for start, end in zip(bounds, bounds[1:], strict=False)]
    tallies: list[Tally] = [Counter() for _ in starts]
    hedges: list[tuple[list[Mark], list[Mark]]] = [([], []) for _ in starts]
    complete = [kind for kind in kinds if kind in gold.kinds and CUE[kind] not in gold.partial]
    for kind in complete:
        for pair in pair_up(gold.of_kind(kind), found.of_kind(kind)):
            sentence = bisect_right(starts, next(filter(None, pair)).cue[0][0]) - 1
            _cue_measures(tallies[sentence], kind, *pair, words)
            if SCOPE.get(kind) in gold.layers:
                _scope_measures(tallies[sentence], kind, *pair, words, gold.sentences[sentence])
            for side, mark in zip(hedges[sentence], pair, strict=True):
                side.extend([mark] if mark and kind == HEDGE else [])
    if HEDGE in complete and SCOPE[HEDGE] in gold.layers:
        truths, answers = (_conll_scopes(own, gold.sentences) for own in (gold, found))
        for number, chars in enumerate(gold.sentences):
            _sets(tallies[number], "conll_task2", truths[chars], answers[chars])
    if HEDGE in complete:
        for tally, sides, length in zip(tallies, hedges, lengths, strict=True):
            _kim_measures(tally, *sides, words, length)
    for mention, answer in zip(gold.mentions, judge(found, gold.mentions), strict=True):
        count_mention(tallies[bisect_right(starts, mention.start) - 1], mention, answer)
    for kind in complete:
        if REACH[kind] in (gold.layers - gold.partial) & found.layers:
            truth, answered = (
                words(tuple(r for m in x.of_kind(kind) for r in m.reach)) for x in (gold, found)
            )
            for word in truth | answered:
                tally = tallies[bisect_right(starts, words.grid.starts[word]) - 1]
                _match(
                    tally, f"{REACH[kind]}_words", word in truth or None, word in answered or None
                )
    return tallies


def judge(record: Record, mentions: Sequence[Mention]) -> list[Mention]:
    """The mentions with what the record's reaches say of them, as `span._` would."""
    if not mentions:
        return []
    tokens = tokens_of(record)
    grid = Grid.of(tokens)

    def spell(token: int) -> str:
        return record.text[slice(*tokens[token])]

    def answers(kinds: Sequence[str], answer: Callable[[Sequence[Mark]], Any]) -> list[Any]:
        if record.layers.isdisjoint(layers_of(kinds, REACH)):
            return [None] * len(mentions)
        index = Index(record.of_kind(*kinds), grid, profile_of(record.language).head_ends)
        return [answer(index.causes(range(*grid.bounds(*m[:2])), spell)) for m in mentions]

    columns = answers(ASSERTION_KINDS, assertion_of), answers(CONTEXT_KINDS, context_of)
    return [m._replace(assertion=a, context=c) for m, a, c in zip(mentions, *columns, strict=True)]


def count_mention(tally: Tally, truth: Mention, answer: Mention) -> None:
    if truth.assertion and answer.assertion:
        for label in (NEGATED, HEDGED):
            _match(
                tally, label, truth.assertion == label or None, answer.assertion == label or None
            )
    if truth.context is not None and answer.context is not None:
        for kind in CONTEXT_KINDS:
            _match(tally, kind, kind in truth.context or None, kind in answer.context or None)
