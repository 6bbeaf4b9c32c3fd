"""Find the sentences that are worth labelling: where the rules differ, or the model is unsure."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from spacy.util import get_lang_class

from spacy_negscope import formats
from spacy_negscope.apps import prediction
from spacy_negscope.cli import run
from spacy_negscope.cli.common import check_output, save
from spacy_negscope.core.assertion import NEGATED
from spacy_negscope.core.records import Mention, Record

from . import peers

_NOUN = re.compile(
    r"(?<![\w'’/-])[^\W\d]{4,}(?= *(?:[,.;:\n]|$|(?:or|and|in|of|is|was|ni|y|en|de) ))"
)
_DIFFERENCE = 0.1  # what each rule tool that differs adds to the model's own doubt
_LONGEST = 500  # characters


def _asked(records: Iterator[Record], lang: str) -> list[Record]:
    """Each distinct sentence. Words that end a phrase stand in for its mentions."""
    stop_words = get_lang_class(lang).Defaults.stop_words
    sentences = {s.text: s for record in records for s in prediction.sentences(record)}
    return [
        replace(
            sentence, mentions=[Mention(*m.span()) for m in words if m[0].lower() not in stop_words]
        )
        for text, sentence in sentences.items()
        if len(text) <= _LONGEST
        for words in [_NOUN.finditer(text)]
    ]


def _worth(ours: Sequence[Any], *rules: Sequence[Any]) -> float:
    differing = [(ours[0] == NEGATED) != (rule[0] == NEGATED) for rule in rules]
    differing += [bool(set(rule[1] or ()) - set(ours[1])) for rule in rules]
    return 1 - ours[2] + _DIFFERENCE * sum(differing)


def main(
    text: Path,
    output: Path,
    model: Path | None = None,
    count: int = 500,
    medspacy_python: str = peers.MEDSPACY_PYTHON,
    lang: str = "en",
) -> None:
    """Write the COUNT sentences of TEXT that are most worth labelling, with the model's labels."""
    check_output(output, text)
    sentences = _asked(formats.read(text), lang)
    systems = {
        "ours": peers.ours(model, context=True, scores=True, lang=lang),
        **peers.rules(medspacy_python, context=True, lang=lang),
    }
    answers = zip(
        *(system.ask({"all": sentences})["all"]["answers"] for system in systems.values()),
        strict=True,
    )
    ranked, totals = [], Counter[bool]()
    for sentence in sentences:
        own = [(_worth(*(three := next(answers))), m, three) for m in sentence.mentions]
        worth, mention, three = max(own, key=lambda item: item[0], default=(0, None, ()))
        totals[worth >= _DIFFERENCE] += 1
        if mention and worth >= _DIFFERENCE:
            said = (" ".join([answer[0], *(answer[1] or ())]) for answer in three)
            meta = dict(zip(systems, said, strict=True))
            meta["word"] = sentence.words((mention[:2],))
            ranked.append((worth, replace(sentence, mentions=[], meta=meta)))
    chosen = [record for _, record in sorted(ranked, key=lambda item: -item[0])[:count]]
    print(f"{totals[True]} of {totals.total()} sentences are disputed or unsure.")
    save(prediction.predict(prediction.load(model, context=True, lang=lang), chosen), output, None)


if __name__ == "__main__":
    run(main)
