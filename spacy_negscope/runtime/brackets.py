"""The edges of a scope, where they meet brackets or a full stop."""

import re

from ..core.ranges import Range, Ranges, intersect, tidy

_PARTNERS = {"(": ")", "[": "]", "{": "}"}
_BRACKET = re.compile(r"[][(){}]")
# "[3, 4]" and "(Kim et al., 2011)". BioScope leaves 52 of 53 of these out of a scope that they end.
_CITATION = re.compile(r"(?:\[[\d, –-]+\]|\([^()]*(?:,|et al\.) (?:19|20)\d\d[a-z]?\))\Z")


def balanced(text: str, window: Range, cue: Ranges, scope: Ranges) -> Ranges:
    """A bracket that a scope cuts is closed if its partner is at hand, and otherwise left out."""
    end = window[1]
    if scope[-1][1] == end and text[end - 1] == "." and scope[-1][0] < end - 1:
        scope = (*scope[:-1], (scope[-1][0], end - 1))
    if not _BRACKET.search(text, scope[0][0], scope[-1][1]):
        return scope
    scope = tuple(_with_partners(text, part) for part in scope)
    first, last = cue[0][0], cue[-1][1]
    start, end = min(scope[0][0], first), max(scope[-1][1], last)
    for pair in _pairs(text, window):
        inside = [place for place in pair if start <= place < end]
        if len(inside) == 1 and inside[0] >= last:
            end = inside[0]
        elif len(inside) == 1 and inside[0] < first:
            start = inside[0] + 1
    if citation := _CITATION.search(text, last, end):
        end = citation.start()
    kept = intersect(scope, [(start, end)])
    return scope if kept == scope else tidy(text, kept, ",;:")


def _pairs(text: str, window: Range) -> list[Range]:
    """The places of the brackets that have partners, the outer ones first."""
    opened, pairs = [], []
    for match in _BRACKET.finditer(text, *window):
        if match[0] in _PARTNERS:
            opened.append(match.start())
        elif opened and _PARTNERS[text[opened[-1]]] == match[0]:
            pairs.append((opened.pop(), match.start()))
    return sorted(pairs)


def _with_partners(text: str, part: Range) -> Range:
    start, end = part
    words = text[start:end]
    for opener, closer in _PARTNERS.items():
        if excess := words.count(opener) - words.count(closer):
            near = text[end : end + 4] if excess > 0 else text[max(start - 4, 0) : start][::-1]
            gap, found, _ = near.partition(closer if excess > 0 else opener)
            if found and not any(map(str.isalnum, gap)):
                grown = (start, end + len(gap) + 1) if excess > 0 else (start - len(gap) - 1, end)
                return _with_partners(text, grown)
    return part
