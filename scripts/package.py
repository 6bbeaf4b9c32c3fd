"""Build an installable spaCy pipeline package round an exported model."""

import tempfile
from pathlib import Path

from spacy.cli.package import package

from spacy_negscope.apps import prediction
from spacy_negscope.cli import run


def main(model: Path, name: str, version: str, output: Path = Path("packages")) -> None:
    output.mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory() as folder:
        prediction.load(model).to_disk(folder)
        package(
            Path(folder),
            output,
            name=f"negscope_{name}",
            version=version,
            create_sdist=False,
            create_wheel=True,
            force=True,
            silent=False,
        )


if __name__ == "__main__":
    run(main)
