"""The user's own cues and exceptions."""

import re
from collections.abc import Mapping, Sequence

from ..core.errors import NegscopeError, check_choice
from ..core.kinds import ASSERTION_KINDS, CONTEXT_KINDS, KINDS
from ..core.ranges import Range, overlap
from ..core.records import Mark

_USUAL_TYPE = "epistemic"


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
            check_choice("A key of extra_cues", kind, (*ASSERTION_KINDS, *CONTEXT_KINDS))
        patterns = {kind: _pattern(f"extra_cues.{kind}", extra[kind]) for kind in extra}
        self.extra = {kind: pattern for kind, pattern in patterns.items() if pattern}
        self.ignore = _pattern("ignore_cues", ignore)

    def __bool__(self) -> bool:
        return bool(self.extra or self.ignore)

    def ignored(self, text: str, start: int, end: int) -> list[Range]:
        return [m.span() for m in self.ignore.finditer(text, start, end)] if self.ignore else []

    def cues(self, text: str, start: int, end: int, labels: Sequence[str]) -> list[Mark]:
        """The extra cues in a stretch of text. Of two that overlap, the longer one wins."""
        found = sorted(
            (
                (match.span(), kind)
                for kind, pattern in self.extra.items()
                for match in pattern.finditer(text, start, end)
            ),
            key=lambda pair: (pair[0][0], -pair[0][1]),
        )
        marks: list[Mark] = []
        for chars, kind in found:
            if not (marks and overlap([chars], marks[-1].cue)):
                typed = KINDS[kind].open_types and _USUAL_TYPE in labels
                marks.append(Mark(kind, _USUAL_TYPE if typed else kind, (chars,)))
        return marks
