"""Lists of terms or cues, as users give them."""

import re
import warnings
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping
from itertools import chain, islice
from pathlib import Path
from typing import Any

from spacy.matcher import Matcher
from spacy.tokens import Doc
from spacy.vocab import Vocab

from ..core.errors import NegscopeError
from ..core.files import DEFAULTS, is_decoded, raw_lines, read_lines, suffix_of
from ..formats import rows
from ..formats.delimited import HEADER_WITHIN

# A label, and a term or one of spaCy's token patterns.
Term = tuple[str, Any]
_TERM_NOUNS = ("term", "phrase", "pattern", "synonym", "keyword", "cue")
_TERM_COLUMNS = [noun + plural for noun in _TERM_NOUNS for plural in ("", "s")]
_LABEL_COLUMNS = ("label", "labels", "kind", "concept", "category")


def read_terms(path: Path) -> list[Term]:
    """A term a line, a table of label and term, or spaCy's pattern JSONL. No label gives ""."""
    if not path.is_file():
        raise NegscopeError(f"{path} does not exist. Check the path.")
    lines = () if suffix_of(path) in rows.SHEETS else raw_lines(path)
    if number := next((number for number, line in lines if not is_decoded(line)), None):
        raise NegscopeError(
            f"{path}, line {number}: this is not UTF-8 text. Save the file as UTF-8, "
            "since --encoding applies to the texts alone."
        )
    if suffix_of(path) in (".jsonl", ".json"):
        terms = list(rows.parse_each(rows.read_objects(path, DEFAULTS), _pattern, DEFAULTS))
    elif suffix_of(path) in rows.TABLES:
        terms = list(_from_table(path, rows.read_cells(path, DEFAULTS, _TERM_COLUMNS, Counter())))
    else:
        cells = ((number, line.strip().split("\t")) for number, line in read_lines(path))
        terms = list(_from_table(path, cells))
    if not terms:
        raise NegscopeError(f"{path} holds no term. Write one a line.")
    return terms


def _pattern(row: rows.Row) -> Term:
    pattern = row.cells["term" if "term" in row.cells else "pattern"]
    if not isinstance(pattern, str):
        matcher = Matcher(vocab := Vocab(), validate=True)
        matcher.add("check", [pattern])
        try:
            matcher(Doc(vocab, ["word"]))
        except ValueError:
            raise NegscopeError(
                "this pattern needs tags, lemmas or a parse. Put it in the entity ruler of a "
                "pipeline that sets those, and use --pipeline."
            ) from None
    return str(row.cells.get("label", "")), pattern


def _from_table(path: Path, lines: Iterable[tuple[int, list[Any]]]) -> Iterator[Term]:
    table = ((n, ["" if cell is None else str(cell).strip() for cell in row]) for n, row in lines)
    filled = ((number, cells) for number, cells in table if any(cells))
    head = list(islice(filled, HEADER_WITHIN))
    for place, (_, cells) in enumerate(head):
        names = [cell.lower().rstrip("0123456789_ ") for cell in cells]
        labels = [i for i, name in enumerate(names) if name in _LABEL_COLUMNS][:1]
        columns = {i: name for i, name in enumerate(names) if name in _TERM_COLUMNS}
        if columns and (labels or not place):
            if others := [c for i, c in enumerate(cells) if c and i not in (*labels, *columns)]:
                hint = "Terms go under 'term'" if labels else "Labels go under 'label'"
                warnings.warn(f"{path}: the columns {others} are not read. {hint}.", stacklevel=2)
            return _under_header(path, chain(head[place + 1 :], filled), labels, columns)
    return (_bare(f"{path}, line {number}", cells) for number, cells in chain(head, filled))


def _under_header(
    path: Path, table: Iterable[tuple[int, list[str]]], labels: list[int], columns: dict[int, str]
) -> Iterator[Term]:
    """A column with a plural name, such as "synonyms", may list several terms in a cell."""
    for number, row in table:
        cells = defaultdict(str, enumerate(row))
        terms = [
            term.strip()
            for place, name in columns.items()
            for term in (re.split("[;|]", cells[place]) if name.endswith("s") else [cells[place]])
            if term.strip()
        ]
        if not terms:
            raise NegscopeError(f"{path}, line {number}: there is no term. Add one.")
        label = cells[labels[0]] if labels else ""
        yield from ((label or terms[0] * (len(terms) > 1), term) for term in terms)


def _bare(place: str, cells: list[str]) -> Term:
    if any(cells[2:]):
        raise NegscopeError(
            f"{place}: found over two cells. Give a label and a term, in quotes if it holds a "
            "comma, or name the columns 'label' and 'term' in a header."
        )
    return (cells[0], cells[1]) if any(cells[1:]) else ("", cells[0])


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
