from pathlib import Path
from typing import Annotated

from spacy.cli._util import parse_config_overrides
from spacy.util import load_config
from typer import Argument, Context, Option

from ..training import loop
from .options import GpuId


def train(
    context: Context,
    config: Annotated[Path, Argument(help="A spaCy config, such as configs/bundled.cfg.")],
    output: Annotated[Path, Option("--output", "-o", help="The folder for the checkpoints.")],
    gpu_id: GpuId = None,
) -> None:
    """Train from a config. Run it again to resume.

    Further options override the config, as in --training.max_epochs 3.
    """
    overrides = parse_config_overrides(context.args)
    best = loop.train(load_config(config, overrides), output, loop.choose_device(gpu_id))
    print(f"Wrote {best}")
