"""A list of terms, and where they stand in a text."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping
from itertools import chain, islice
from pathlib import Path
from typing import Any

from spacy.language import Language
from spacy.matcher import Matcher, PhraseMatcher
from spacy.strings import hash_string  # type: ignore[attr-defined]
from spacy.tokens import Doc
from spacy.vocab import Vocab

from ..core.errors import NegscopeError
from ..core.files import DEFAULTS, Options, read_lines, suffix_of
from ..core.records import Mention
from ..formats import rows
from ..formats.delimited import HEADER_WITHIN

# A label, and a term or one of spaCy's token patterns.
Term = tuple[str, Any]
# Scripts without spaces are matched character by character.
_UNSPACED = "\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff"
_WORD = re.compile(rf"(?:[^\W_{_UNSPACED}]+[\u0300-\u036f]*)+|\S")
_ASCII_WORD = re.compile(r"[a-z0-9]+|\S")
_TERM_COLUMNS = ("term", "terms", "phrase", "pattern", "synonym", "cue")
_LABEL_COLUMNS = ("label", "labels", "kind", "concept")


def _words(text: str) -> list[str]:
    if text.isascii():
        return _ASCII_WORD.findall(text.lower())
    found = _WORD.findall(text.replace("’", "'"))
    return [unicodedata.normalize("NFKC", word).casefold() for word in found]


def read_terms(path: Path, options: Options = DEFAULTS) -> list[Term]:
    """A term a line, a table of label and term, or spaCy's pattern JSONL. No label gives ""."""
    if not path.is_file():
        raise NegscopeError(f"{path} does not exist. Check the path.")
    options = Options(encoding=options.encoding)
    if suffix_of(path) in (".jsonl", ".json"):
        terms = list(rows.parse_each(rows.read_objects(path, options), _pattern, options))
    elif suffix_of(path) in rows.TABLES:
        terms = list(_from_table(path, rows.read_cells(path, options, _TERM_COLUMNS, Counter())))
    else:
        lines = ((number, line.strip().split("\t")) for number, line in read_lines(path, options))
        terms = list(_from_table(path, lines))
    if not terms:
        raise NegscopeError(f"{path} holds no term. Write one a line.")
    return terms


def _pattern(row: rows.Row) -> Term:
    pattern = row.cells["term" if "term" in row.cells else "pattern"]
    if not isinstance(pattern, str):
        Matcher(Vocab(), validate=True).add("check", [pattern])
    return str(row.cells.get("label", "")), pattern


def _from_table(path: Path, lines: Iterable[tuple[int, list[Any]]]) -> Iterator[Term]:
    table = ((n, ["" if cell is None else str(cell).strip() for cell in row]) for n, row in lines)
    head = list(islice(table, HEADER_WITHIN))
    label, term = None, None
    for place, (_, cells) in enumerate(head):
        names = [cell.lower() for cell in cells]
        found = [
            next((i for i, n in enumerate(names) if n in own), None)
            for own in (_LABEL_COLUMNS, _TERM_COLUMNS)
        ]
        if found[1] is not None and (
            found[0] is not None or not any(c for _, row in head[:place] for c in row)
        ):
            (label, term), head = found, head[place + 1 :]
            break
    for number, cells in chain(head, table):
        if not any(cells):
            continue
        if term is not None:
            cells += [""] * (max(term, label or 0) + 1)
            cells = ["" if label is None else cells[label], cells[term]]
        elif any(cells[2:]):
            raise NegscopeError(
                f"{path}, line {number}: found over two cells. Give a label and a term, in quotes "
                "if it holds a comma, or name the columns 'label' and 'term' in a header."
            )
        elif not any(cells[1:]):
            cells = ["", cells[0]]
        if not cells[1]:
            raise NegscopeError(f"{path}, line {number}: there is no term. Add one.")
        yield cells[0], cells[1]


def as_terms(given: Any) -> list[Term]:
    """From a file, a mapping of labels to terms, or terms, (label, term) pairs and patterns."""
    if isinstance(given, str | Path):
        return read_terms(Path(given))
    if isinstance(given, Mapping):
        return [
            (k, t) for k, own in given.items() for t in ([own] if isinstance(own, str) else own)
        ]
    return [
        ("", item)
        if isinstance(item, str)
        else (item["label"], item["pattern"])
        if isinstance(item, Mapping)
        else (item[0], item[1])
        for item in given
    ]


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
