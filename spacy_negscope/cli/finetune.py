from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from ..core.errors import require
from ..core.kinds import ordered_layers
from ..runtime import bundle
from ..training.loop import choose_device
from . import options
from .common import check_output, read_annotated


def finetune(
    train: Annotated[
        Path,
        Argument(
            help="Annotations in any format that convert reads, or a corrected table of mentions."
        ),
    ],
    output: Annotated[Path, Option("--output", "-o", help="The model folder to write.")],
    model: Annotated[
        Path | None,
        Option("--model", "-m", help="An exported model to start from. [default: bundled]"),
    ] = None,
    dev: Annotated[
        Path | None,
        Option(help="Annotations to score and calibrate on. [default: a part of TRAIN]"),
    ] = None,
    dev_share: Annotated[float, Option(min=0.01, max=0.9, help="The part to hold out.")] = 0.2,
    epochs: Annotated[int, Option(min=1, help="Passes over the data.")] = 10,
    learn_rate: Annotated[float, Option(min=0, help="The encoder's peak rate.")] = 5e-5,
    seed: Annotated[int, Option(min=0, help="For the split and the training.")] = 0,
    gpu_id: options.GpuId = None,
    mode: options.Mode = None,
    lang: options.Lang = None,
    context: options.Context = None,
    extra_cues: options.ExtraCues = None,
    ignore_cues: options.IgnoreCues = None,
    encoding: options.Encoding = "utf-8",
) -> None:
    """Adapt a model to your annotations or corrections.

    It learns in all modes. --mode, --context and the cue files apply to the scores on the dev part.
    """
    tuning = require("spacy_negscope.training.finetune", "train")
    check_output(output, train, dev, extra_cues, ignore_cues)
    settings = options.model_settings(
        extra_cues, ignore_cues, mode=mode, lang=lang, context=context
    )
    records = read_annotated(train, encoding)
    parts = (
        (records, read_annotated(dev, encoding))
        if dev
        else tuning.hold_out(records, dev_share, seed)
    )
    run = tuning.Run(epochs, learn_rate, tuning.BATCH_WORDS, seed, choose_device(gpu_id))
    base = bundle.locate(model, lang or "en")
    before, after = tuning.finetune(*parts, output, base=base, run=run, settings=settings)
    print(f"\n{'F1 on the dev part':<24}{'before':>8}{'after':>8}{'gold':>8}")
    for name in (*ordered_layers(), "hedge_type"):
        if name not in before | after:
            name += "_words"  # the gold has reaches, and no mentions
        if known := after.get(name) or before.get(name):
            figures = "".join(f"{100 * s.get(name, {}).get('f', 0):8.1f}" for s in (before, after))
            print(f"{name:<24}{figures}{known['gold']:8}")
    setting = {"model": {"path": str(output)}}
    print(f"\nWrote {output}. Load it with nlp.add_pipe('negation_scope', config={setting})")
