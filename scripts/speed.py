"""Speed beside negspacy and medspaCy's ConText. Run it with nothing else on the machine."""

import re
from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path
from statistics import median
from typing import Any

from spacy_negscope.cli import run
from spacy_negscope.core.files import read_text
from spacy_negscope.core.records import Mention, Record

from . import corpora, labels, markup, peers

WORDS, SENTENCES, CALLS = 200_000, 5000, 300
_PARAGRAPH = 10  # sentences of a paper, which make a text of an abstract's size
_SENTENCE = re.compile(r"[A-Z][^.\n]{15,200}\.")


def _unseen(name: str) -> list[str]:
    return [text for split in ("dev", "test") for text in corpora.raw_part(name, split).values()]


def _notes() -> Iterator[str]:
    for name in ("aci_bench", "mts_dialog", "primock57", "maccrobat"):
        yield from _unseen(name)
    for file in sorted((labels.WRITTEN / "timing").glob("*.txt")):
        yield from (text for _, text in markup.documents(read_text(file)))
    yield from (
        record.text for split in ("dev", "test") for record in labels.written_mentions(split)
    )


def _abstracts() -> Iterator[str]:
    yield from _unseen("acl_abstracts")
    splits = corpora.by_id(corpora.bioscope("abstracts"))
    yield from (record.text for record in splits["dev"] + splits["test"])
    for paper in corpora.conll2010():
        for first in range(0, len(paper.sentences), _PARAGRAPH):
            own = paper.sentences[first : first + _PARAGRAPH]
            yield paper.text[own[0][0] : own[-1][1]]


def _enough(texts: Iterable[str]) -> Iterator[str]:
    words = 0
    for text in dict.fromkeys(texts):
        yield text
        if (words := words + len(text.split())) >= WORDS:
            return


def timed_sets() -> dict[str, list[Record]]:
    """No model of ours has trained on them. Every fourth long word stands in for a mention."""
    texts = {"notes": list(_enough(_notes())), "abstracts": list(_enough(_abstracts()))}
    texts["Spanish"] = list(_enough(_unseen("meddocan")))
    sentences = dict.fromkeys(s for text in texts["notes"] for s in _SENTENCE.findall(text))
    texts |= {"sentences": list(islice(sentences, SENTENCES)), "latency": list(sentences)[-CALLS:]}
    return {
        name: [
            Record(
                text,
                mentions=[Mention(*m.span()) for m in re.finditer(r"(?<!\S)[a-z]{6,}", text)][::4],
            )
            for text in own
        ]
        for name, own in texts.items()
    }


def _report(name: str, own: list[Any], base: list[Any], words: dict[str, int]) -> None:
    load, peak = (max(result[key] or 0 for result in own) for key in ("load", "megabytes"))
    print(f"{name}: load {load:.2f} s, peak {peak:.0f} MB")
    for kind in (kind for kind in words if kind in own[0]):
        seconds = median(result[kind]["wall"] for result in own)
        wall, processor = (
            [
                theirs[kind][clock] / ours[kind][clock]
                for ours, theirs in zip(own, base, strict=True)
            ]
            for clock in ("wall", "processor")
        )
        rate = (
            f"{1000 * seconds:.2f} ms a call"
            if kind == "latency"
            else f"{words[kind] / seconds:,.0f} words/s"
        )
        print(
            f"  {kind:<10}{rate:>18}   x ConText: "
            f"wall {median(wall):.2f} (slowest {min(wall):.2f}), "
            f"processor {median(processor):.2f} (slowest {min(processor):.2f})"
        )


def _report_spanish(own: list[Any], english: list[Any], words: dict[str, int]) -> None:
    rates = [words["Spanish"] / result["Spanish"]["wall"] for result in own]
    ratios = [
        rate * result["notes"]["wall"] / words["notes"]
        for rate, result in zip(rates, english, strict=True)
    ]
    print(
        f"Spanish: {median(rates):,.0f} words/s, x English notes: {median(ratios):.2f} "
        f"(slowest {min(ratios):.2f}); load {max(result['load'] for result in own):.2f} s"
    )


def main(
    medspacy_python: str = peers.MEDSPACY_PYTHON,
    model: Path | None = None,
    rounds: int = 5,
    model_es: Path | None = None,
) -> None:
    """In each round, the systems take turns, each in a new process with one pass over the texts."""
    sets = timed_sets()
    words = {name: sum(len(record.text.split()) for record in own) for name, own in sets.items()}
    print(", ".join(f"{name}: {words[name]:,} words" for name in sets), flush=True)
    rules = peers.rules(medspacy_python)
    notes, spanish = {"notes": sets["notes"]}, {"Spanish": sets.pop("Spanish")}
    turns = {
        "balanced": (peers.ours(model), sets),
        "Spanish": (peers.ours(model_es, lang="es"), spanish),
        "balanced, threads=1": (peers.ours(model, threads=1), sets),
        "ConText": (rules["ConText"], sets),
        "fast, threads=1": (peers.ours(model, mode="fast", threads=1), sets),
        "balanced, context=true": (peers.ours(model, context=True), notes),
        "full": (peers.ours(model, mode="full"), notes),
        "negspacy": (rules["negspacy"], sets),
    }
    results = [
        {name: system.ask(own) for name, (system, own) in turns.items()} for _ in range(rounds)
    ]
    runs = {name: [result[name] for result in results] for name in turns}
    _report_spanish(runs.pop("Spanish"), runs["balanced"], words)
    for name, own in runs.items():
        _report(name, own, runs["ConText"], words)


if __name__ == "__main__":
    run(main)
