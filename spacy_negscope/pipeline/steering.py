"""The user's own cues and exceptions."""

import re
from bisect import bisect_left
from collections.abc import Iterable, Mapping, Sequence

from ..errors import NegscopeError, check_choice
from ..records import KINDS, Grid, Mark, Range, overlap
from ..runtime.interface import Query
from ..runtime.windows import Window


def _pattern(setting: str, phrases: Sequence[str]) -> re.Pattern[str] | None:
    if isinstance(phrases, str) or not all(isinstance(p, str) and p.strip() for p in phrases):
        raise NegscopeError(f"{setting} cannot be {phrases!r}. Give a list of phrases, none blank.")
    choices = []
    for phrase in sorted((phrase.strip() for phrase in phrases), key=len, reverse=True):
        words = (re.sub("['’]", "['’]", re.escape(word)) for word in phrase.split())
        before = r"(?<!\w)" if phrase[0].isalnum() else ""
        after = r"(?!\w)" if phrase[-1].isalnum() else ""
        choices.append(before + r"\s+".join(words) + after)
    return re.compile("|".join(choices), re.I) if choices else None


class Steering:
    def __init__(self, extra: Mapping[str, Sequence[str]], ignore: Sequence[str]):
        for kind in extra:
            check_choice("A key of extra_cues", kind, KINDS)
        patterns = {kind: _pattern(f"extra_cues.{kind}", extra[kind]) for kind in extra}
        self.extra = {kind: pattern for kind, pattern in patterns.items() if pattern}
        self.ignore = _pattern("ignore_cues", ignore)

    def ignored(self, text: str) -> Grid:
        return Grid.of([m.span() for m in self.ignore.finditer(text)] if self.ignore else [])

    def cues(self, text: str, hedge_type: str) -> list[Mark]:
        """The extra cues in a text. Where a negation and a hedge overlap, the longer one wins."""
        found: list[tuple[Range, str]] = sorted(
            (
                (match.span(), hedge_type if kind == KINDS[1] else kind)
                for kind, pattern in self.extra.items()
                for match in pattern.finditer(text)
            ),
            key=lambda pair: (pair[0][0], -pair[0][1]),
        )
        marks: list[Mark] = []
        for chars, type in found:
            if not (marks and overlap([chars], marks[-1].cue)):
                marks.append(Mark(type, (chars,)))
        return marks


def place(
    marks: Sequence[Mark], windows: Iterable[Window], tasks: Mapping[str, int]
) -> list[list[Query]]:
    """For each window of a Doc, the queries for those of the sorted marks that start in it."""
    starts = [mark.cue[0][0] for mark in marks]
    placed, taken = [], 0
    for window in windows:
        stop = bisect_left(starts, window.ends[window.owned[-1]]) if marks else 0
        placed.append(
            [
                Query(mark, tasks[mark.kind], positions)
                for mark in marks[taken:stop]
                if (positions := window.grid.touched(mark.cue))
            ]
        )
        taken = stop
    return placed
