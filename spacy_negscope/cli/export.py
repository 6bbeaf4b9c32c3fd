from pathlib import Path
from typing import Annotated

import spacy
from typer import Argument, Option

from .. import formats
from ..core.errors import NegscopeError, require
from ..runtime import bundle
from ..training.calibration import calibrate
from ..training.loop import choose_device
from . import options
from .common import check_output, read_annotated


def export(
    pipeline: Annotated[Path, Argument(help="A trained pipeline, such as training/model-best.")],
    output: Annotated[Path, Argument(help="The model folder to write.")],
    text: Annotated[
        Path | None,
        Option(help="Raw text, on which to train the small model of the balanced and fast modes."),
    ] = None,
    epochs: Annotated[int, Option(min=1, help="Passes over that text.")] = 8,
    small: Annotated[
        Path | None, Option(help="In place of --text, a trained pipeline with the small model.")
    ] = None,
    gate: Annotated[
        Path | None,
        Option(help="In place of both, text from which to learn which sentences can be skipped."),
    ] = None,
    dev: Annotated[
        Path | None, Option(help="Annotations on which to calibrate assertion_score.")
    ] = None,
    gpu_id: options.GpuId = None,
) -> None:
    """Make a trained pipeline into a model that needs no torch."""
    exporter = require("spacy_negscope.export.model", "train")
    check_output(output, pipeline, text, small, gate, dev)
    bundle.check_target(output)
    if sum(path is not None for path in (text, small, gate)) > 1:
        raise NegscopeError(
            "The small model does the gate's job. Give one of --text, --small and --gate."
        )
    device = choose_device(gpu_id) if text or gpu_id is not None else -1
    labelled = read_annotated(dev) if dev else []
    files = exporter.export(spacy.load(pipeline))
    if text:
        recipes = require("spacy_negscope.training.recipes", "train")
        files = recipes.distil(files, list(formats.read(text)), epochs=epochs, gpu_id=device)
    elif small:
        files = exporter.with_small(files, exporter.export(spacy.load(small)))
    elif gate:
        files = require("spacy_negscope.export.gating", "train").add_gate(files, formats.read(gate))
    if labelled:
        files = calibrate(files, labelled, {})
    bundle.write(files, output)
    print(f"Wrote {output} ({sum(map(len, files.values())) / 1e6:.1f} MB)")
    if "small" not in bundle.read_meta(files):
        print("It has no small model, so every mode runs in full. --text trains one.")
