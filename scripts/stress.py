"""Processor time and memory on hard texts at two sizes, and over a long stream of documents."""

import random
import time
from collections.abc import Iterator
from string import ascii_lowercase

import spacy

from spacy_negscope.cli import run

from .contender import peak_megabytes

PROSE = "The scan shows no fracture. She walked home with her sister. The pain may be a sprain. "
TEXTS = {
    "a long document": PROSE,
    "no sentence end": "the scan shows no fracture and she walked home with her sister and ",
    "a cue at every other word": "no pain ",
    "floods of whitespace": "no fever" + " " * 500 + "\n" * 492,
}


def _peak() -> str:
    return f"peak {megabytes:.0f} MB" if (megabytes := peak_megabytes()) else "peak unknown"


def _stream(documents: int) -> Iterator[str]:
    """Sentences that all differ, over 20,000 made-up words. A third of them have a cue."""
    rng = random.Random(0)
    words = ["".join(rng.choices(ascii_lowercase, k=rng.randint(2, 6))) for _ in range(20_000)]
    forms = ["There is no {}.", "It may be {}.", *["She has had {}."] * 4]
    for _ in range(documents):
        yield rng.choice(forms).format(" ".join(rng.choices(words, k=rng.randint(1, 12))))


def main(characters: int = 400_000, documents: int = 100_000) -> None:
    nlp = spacy.blank("en")
    component = nlp.add_pipe("negation_scope")
    for number, doc in enumerate(nlp.pipe(_stream(documents)), 1):
        doc[1:2]._.assertion  # noqa: B018
        if number in (documents // 10, documents):
            print(f"after {number:,} documents: {_peak()}", flush=True)
    for name, unit in TEXTS.items():
        cells = []
        for size in (characters // 10, characters):
            doc = nlp.make_doc(unit * (size // len(unit)))
            start = time.process_time()
            component(doc)
            answers = [doc[i : i + 1]._.assertion for i in range(len(doc))]
            seconds = time.process_time() - start
            cells.append(f"{size:,} characters, {len(answers):,} spans: {seconds:.2f} s")
        print(f"{name}: {'; '.join(cells)}; {_peak()}", flush=True)


if __name__ == "__main__":
    run(main)
