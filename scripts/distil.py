"""Have the Sherlock marker model resolve scopes in modern prose, for the listener to learn from."""

import random
import re
from dataclasses import replace
from pathlib import Path

import spacy
import torch
from tqdm import tqdm

from spacy_negscope.cli import run
from spacy_negscope.core.kinds import (
    CUE,
    NEGATION,
    SCOPE,
    layers_of,
)
from spacy_negscope.core.ranges import overlap
from spacy_negscope.core.records import Mark, Record
from spacy_negscope.lang import ENGLISH
from spacy_negscope.pipeline.storage import read_marks, write_marks

from . import corpora, labels

# Words that Sherlock marks nearly always, and phrases in which it may not.
_SURE = re.compile(
    r"\b(?:no|never|without|nothing|nobody|none|nowhere)\b|(?<=can)not\b|\bnot\b|n['’]t\b", re.I
)
_UNSURE = re.compile(
    r"\b(?:neither|nor|not only|no (?:doubt|longer|more|means)|or not|No[.,])", re.I
)
# Cues that count under both conventions where a label has them.
_SHARED = re.compile(r"fail\w*|absence|refus\w+|rather than|\w+nt", re.I)


def with_sherlock_cues(record: Record, *, labelled: bool) -> Record | None:
    """The sentence with its cues under Sherlock's convention, unless they are in doubt."""
    cues = [match.span() for match in _SURE.finditer(record.text)]
    known = [chars for mark in record.of_kind(NEGATION) for chars in mark.cue]
    if _UNSURE.search(record.text) or (labelled and not all(overlap([c], known) for c in cues)):
        return None
    for start, end in record.meta.get("affixed", ()):
        if not (split := ENGLISH.split_affix(record.text[start:end])):
            return None
        cues.append((start + split[0][0], start + split[0][1]))
    for chars in known:
        word = record.words((chars,))
        if _SHARED.fullmatch(word) and word.lower() != "absent" and not overlap([chars], cues):
            cues.append(chars)
    return replace(
        record,
        marks=[Mark(NEGATION, NEGATION, (chars,)) for chars in sorted(cues)],
        layers=layers_of([NEGATION], CUE, SCOPE),
        partial=frozenset(() if labelled else [CUE[NEGATION]]),
        conventions={NEGATION: "sherlock"},
        meta={key: value for key, value in record.meta.items() if key == "source"},
    )


def main(teacher: Path, raw: int = 1200) -> None:
    """Label the prose in assets/labels, and RAW more sentences from Wikipedia's train part."""
    prose = [r for name in ("written", "wiki") for r in labels.read(name) if "affixed" in r.meta]
    seen = {record.text for record in prose}
    unlabelled = [
        Record(text, id=article.id, meta={"source": ["wiki", start, end]})
        for article in corpora.by_id(corpora.szeged("wiki"))["train"]
        for start, end in article.sentences
        if len(text := article.text[start:end]) < 220 and _SURE.search(text) and text not in seen
    ]
    random.Random(0).shuffle(unlabelled)
    cued = [with_sherlock_cues(record, labelled=True) for record in prose]
    cued += [with_sherlock_cues(record, labelled=False) for record in unlabelled[:raw]]
    records = [record for record in cued if record]
    nlp = spacy.load(teacher, config={"components.negation_scope.cues": "given"})
    docs = [nlp.make_doc(record.text) for record in records]
    for doc, record in zip(docs, records, strict=True):
        write_marks(doc, record.marks, [CUE[NEGATION]])
    with torch.autocast("cpu"):
        for record, doc in zip(tqdm(records), nlp.pipe(docs), strict=True):
            record.marks = [replace(mark, reach=(), score=None) for mark in read_marks(doc)]
    print(f"Wrote {labels.write(records, 'distilled')}")


if __name__ == "__main__":
    run(main)
