"""The edges of a scope, where they meet brackets or other signs."""

import re

from ..core.ranges import Range, Ranges, overlap, subtract, tidy

_PARTNERS = {"(": ")", "[": "]", "{": "}"}
_BRACKET = re.compile(r"[][(){}]")
_NEAR = 4  # characters within which a partner is taken in
# "[3, 4]" and "(Kim et al., 2011)". BioScope leaves nearly all of these out of a scope's end.
_CITATION = re.compile(
    r"(?:\[[1-9][\d, –-]*\]|\((?=[^()]*(?:et al\.|[^\W\d], (?:19|20)\d\d[a-z]?\)))[^()]*\))\Z"
)


def balanced(text: str, window: Range, cue: Ranges, scope: Ranges) -> Ranges:
    """A bracket that a scope cuts is closed if its partner is at hand, and otherwise left out."""
    start, end = scope[-1]
    if end == window[1] and text[end - 1] == "." and start < end - 1:
        end -= 1
    elif text.startswith("%", end):  # spaCy takes it for punctuation, at which no scope ends
        end += 1
    scope = (*scope[:-1], (start, end))
    if not _BRACKET.search(text, scope[0][0], end):
        return scope
    kept = scope = tuple(_with_partners(text, window, part) for part in scope)
    for opener, closer in _pairs(text, window):
        opens, closes = (overlap([(place, place + 1)], kept) for place in (opener, closer))
        if opens != closes:
            beyond = (window[0], opener + 1) if opens else (closer, window[1])
            holds_cue = overlap([(opener, closer)], cue)
            kept = subtract(kept, [beyond if holds_cue else (opener, closer + 1)])
    kept = scope if kept == scope else tidy(text, kept, ",;:")
    while kept and (citation := _CITATION.search(text, max(kept[-1][0], cue[-1][1]), kept[-1][1])):
        kept = tidy(text, subtract(kept, [citation.span()]), ",;:")
    return kept


def _pairs(text: str, window: Range) -> list[Range]:
    """The places of the brackets that have partners, the outer ones first."""
    opened, pairs = [], []
    for match in _BRACKET.finditer(text, *window):
        if match[0] in _PARTNERS:
            opened.append(match.start())
        elif opened and _PARTNERS[text[opened[-1]]] == match[0]:
            pairs.append((opened.pop(), match.start()))
    return sorted(pairs)


def _with_partners(text: str, window: Range, part: Range) -> Range:
    start, end = part
    words = text[start:end]
    before, after = (
        text[max(start - _NEAR, window[0]) : start],
        text[end : min(end + _NEAR, window[1])],
    )
    for opener, closer in _PARTNERS.items():
        if excess := words.count(opener) - words.count(closer):
            gap, found, _ = (
                after.partition(closer) if excess > 0 else before[::-1].partition(opener)
            )
            if found and not any(map(str.isalnum, gap)):
                grown = (start, end + len(gap) + 1) if excess > 0 else (start - len(gap) - 1, end)
                return _with_partners(text, window, grown)
    return part
