from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from ..core.errors import require
from ..core.kinds import ordered_layers
from ..runtime import bundle
from .common import read_annotated


def finetune(
    train: Annotated[Path, Argument(help="Your annotations, in any format that convert reads.")],
    output: Annotated[Path, Option("--output", "-o", help="The model folder to write.")],
    model: Annotated[
        Path | None,
        Option("--model", "-m", help="An exported model to start from. [default: bundled]"),
    ] = None,
    dev: Annotated[
        Path | None, Option(help="Annotations to score on. [default: a part of TRAIN]")
    ] = None,
    dev_share: Annotated[float, Option(min=0.01, max=0.9, help="The part to hold out.")] = 0.2,
    epochs: Annotated[int, Option(min=1, help="Passes over the data.")] = 10,
    learn_rate: Annotated[float, Option(min=0, help="The encoder's peak rate.")] = 5e-5,
    seed: Annotated[int, Option(min=0, help="For the split and the training.")] = 0,
) -> None:
    """Adapt the bundled model to your annotations."""
    tuning = require("spacy_negscope.training.finetune", "train")
    records = read_annotated(train)
    parts = (records, read_annotated(dev)) if dev else tuning.hold_out(records, dev_share, seed)
    before, after = tuning.finetune(
        *parts, output, base=bundle.locate(model), epochs=epochs, learn_rate=learn_rate, seed=seed
    )
    print(f"\n{'F1 on the dev part':<24}{'before':>8}{'after':>8}{'gold':>8}")
    for name in (*ordered_layers(), "hedge_type"):
        if known := after.get(name) or before.get(name):
            figures = "".join(f"{100 * s.get(name, {}).get('f', 0):8.1f}" for s in (before, after))
            print(f"{name:<24}{figures}{known['gold']:8}")
    setting = {"model": {"path": str(output)}}
    print(f"\nWrote {output}. Load it with nlp.add_pipe('negation_scope', config={setting})")
