"""Accuracy and speed beside negspacy and medspaCy."""

from pathlib import Path

from spacy_negscope.cli import run

from . import accuracy as accuracies
from . import peers
from . import speed as speeds


def main(
    medspacy_python: str = peers.MEDSPACY_PYTHON,
    model: Path | None = None,
    split: str = "test",
    accuracy: bool = True,
    speed: bool = True,
    rounds: int = 5,
) -> None:
    if accuracy:
        accuracies.main(medspacy_python, model, split)
    if speed:
        speeds.main(medspacy_python, model, rounds)


if __name__ == "__main__":
    run(main)
