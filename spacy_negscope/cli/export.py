from pathlib import Path
from typing import Annotated

import spacy
from typer import Argument, Option

from .. import formats
from ..core.errors import require
from ..runtime import bundle


def export(
    pipeline: Annotated[Path, Argument(help="A trained pipeline, such as training/model-best.")],
    output: Annotated[Path, Argument(help="The model folder to write.")],
    gate: Annotated[
        Path | None,
        Option(help="Training text, from which to learn which sentences can be skipped."),
    ] = None,
) -> None:
    """Make a trained pipeline into a model that needs no torch."""
    exporter = require("spacy_negscope.export.model", "train")
    bundle.check_target(output)
    files = exporter.export(spacy.load(pipeline))
    if gate:
        gating = require("spacy_negscope.export.gating", "train")
        files = gating.add_gate(files, formats.read(gate))
    bundle.write(files, output)
    print(f"Wrote {output} ({sum(map(len, files.values())) / 1e6:.1f} MB)")
