"""*SEM 2012 columns: seven for the token, then `***` or three (cue, scope, event) per negation."""

from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import groupby, repeat
from pathlib import Path

from ..core.errors import NegscopeError
from ..core.files import Options, read_lines, write_text
from ..core.kinds import (
    CUE,
    NEGATION,
    SCOPE,
    layers_of,
)
from ..core.ranges import Grid, Range, Ranges, intersect, tidy
from ..core.records import Mark, Record, join
from .tokens import detokenize, tokens_of, with_sentences, within_sentences

Row = tuple[int, list[str]]


def read(path: Path, options: Options) -> Iterator[Record]:
    """One record per chapter."""
    rows = (
        (n, _cells(path, n, line))
        for n, line in read_lines(path, Options(encoding=options.encoding))
        if line.strip()
    )
    found = (list(block) for _, block in groupby(rows, key=lambda row: row[1][:2]))
    for chapter, group in groupby(found, key=lambda block: block[0][1][0]):
        blocks = list(group)
        sentences = [_sentence(path, block) for block in blocks]
        record = join(sentences, repeat(" "))
        record.id = chapter
        record.meta = {
            "sem_columns": ["\t".join(cells[:7]) for block in blocks for _, cells in block],
            "sem_tokens": [
                (start + offset, end + offset)
                for sentence, (offset, _) in zip(sentences, record.sentences, strict=True)
                for start, end in sentence.meta["sem_tokens"]
            ],
        }
        yield record


def _cells(path: Path, number: int, line: str) -> list[str]:
    cells = line.split()
    if cells[7:] != ["***"] and (len(cells) < 10 or len(cells) % 3 != 1):
        raise NegscopeError(
            f"{path}, line {number}: found {len(cells)} columns. "
            "A *SEM line has seven, then '***' or three for each negation."
        )
    return cells


def _sentence(path: Path, rows: list[Row]) -> Record:
    text, tokens = detokenize([cells[3] for _, cells in rows])
    first, width = rows[0][0], len(rows[0][1])
    for number, cells in rows:
        if len(cells) != width:
            raise NegscopeError(
                f"{path}, line {number}: found {len(cells)} columns, but line {first} has "
                f"{width}. Give all lines of a sentence the same columns."
            )
    marks = []
    for column in range(7, width - 2, 3):
        cue, scope = (tidy(text, _column(path, rows, tokens, column + i)) for i in (0, 1))
        if not cue:
            raise NegscopeError(f"{path}, line {first}: column {column + 1} needs a cue. Add one.")
        marks.append(Mark(NEGATION, NEGATION, cue, scope))
    return Record(
        text,
        marks,
        layers=layers_of([NEGATION], CUE, SCOPE),
        conventions={NEGATION: "sherlock"},
        meta={"sem_tokens": tokens},
    )


def _column(path: Path, rows: list[Row], tokens: list[Range], column: int) -> Iterator[Range]:
    for (number, cells), (start, end) in zip(rows, tokens, strict=True):
        word, cell = cells[3], cells[column]
        if cell == "_":
            continue
        if cell == word:
            yield start, end
        elif cell in word:
            offset = len(word) - len(cell) if _is_tail(cells, column) else word.index(cell)
            yield start + offset, start + offset + len(cell)
        else:
            raise NegscopeError(
                f"{path}, line {number}: {cell!r} is no part of {word!r}. "
                "Write the word, a part of it, or '_'."
            )


def _is_tail(cells: list[str], column: int) -> bool:
    """Whether a scope cell is the stem after a prefix."""
    return column % 3 == 2 and cells[3] == cells[column - 1] + cells[column]


def write(records: Iterable[Record], path: Path) -> Counter[str]:
    lost: Counter[str] = Counter()
    blocks, chapters = [], set()
    for number, record in enumerate(records, 1):
        tokens = tokens_of(record)
        grid = Grid.of(tokens)
        chapter = "_".join(record.id.split()) or f"doc{number}"
        chapter += f"_{number}" * (chapter in chapters)
        chapters.add(chapter)
        record = within_sentences(with_sentences(record), lost)
        marks = record.of_kind(NEGATION)
        lost["hedges"] += len(record.marks) - len(marks)
        sentences = record.whole_sentences()
        spelled = []
        for index, (chars, part) in enumerate(zip(sentences, record.split(), strict=True)):
            inside = [mark.shift(chars[0]) for mark in part.of_kind(NEGATION)]
            lines = []
            for position, i in enumerate(range(*grid.bounds(*chars))):
                word = record.words((tokens[i],))
                own = f"{chapter}\t{index}\t{position}\t{word}\t_\t_\t_"
                cells = (
                    record.meta["sem_columns"][i] if "sem_columns" in record.meta else own
                ).split("\t")
                for mark in inside:
                    cells += [_cell(cells[3], tokens[i], r) for r in (mark.cue, mark.scope, ())]
                lines.append(cells if inside else [*cells, "***"])
            if lines:
                blocks.append("".join("\t".join(cells) + "\n" for cells in lines))
                spelled.append(detokenize([cells[3] for cells in lines])[0])
        lost["texts' exact spacing"] += " ".join(spelled) != record.text
    write_text(path, "\n".join(blocks) + "\n")
    return lost


def _cell(word: str, token: Range, ranges: Ranges) -> str:
    shared = intersect(ranges, [token])
    if not shared:
        return "_"
    return word if shared[0] == token else word[shared[0][0] - token[0] : shared[0][1] - token[0]]
