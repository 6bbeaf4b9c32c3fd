"""How the marker model is trained on each corpus. docs/benchmarks.md describes the recipes."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from spacy.util import load_config

from spacy_negscope.core.kinds import HEDGE, NEGATION
from spacy_negscope.training.corpus import Source
from spacy_negscope.training.loop import LAST, choose_device, train

from . import convert
from .sources import ROOT

COMPONENT = "components.negation_scope."
CONFIGS = {"transfer": "marker.cfg", "short": "marker.cfg", "paper": "marker_paper.cfg"}
ROBERTA = "FacebookAI/roberta-base"
_BATCH, _PATIENCE = 16, 12  # sentences in both configs, and the paper's epochs without a gain

# The transfer recipe's first stage: scopes from given cues, each under its own convention.
_SHARED_SOURCES: dict[str, dict[str, Any]] = {
    "sherlock": {"share": 2},
    "sherlock_written": {},
    "bioscope": {},
    "bioscope_full": {},
    "sfu": {"kinds": [NEGATION], "share": 0.5},
}
_SHARED = {
    "vars.convention": "bioscope",
    COMPONENT + "loss.warmup_epochs": 0,
    "training.max_epochs": 2,
    "training.eval_frequency": 150,
    "training.batcher.size": 32,
    "training.optimizer.learn_rate": 6e-5,
}
_SECOND_STAGE = {
    COMPONENT + "loss.warmup_epochs": 0,
    # The last step counts, since choosing one on so small a dev part adds noise.
    "training.eval_frequency": 200,
    "corpora.dev.sources.main.limit": 150,
    "training.optimizer.learn_rate": 2e-5,
}


@dataclass(frozen=True)
class Benchmark:
    corpus: str
    kind: str
    epochs: int  # of the short recipe
    tuning: int  # the epochs of the transfer recipe's second stage
    convention: str = "bioscope"
    cueless: int = 0  # sentences without a cue to one with. With none, cues are given.
    raw: bool = False  # whether its scopes are scored from the cues that it finds
    trains_on: str = ""  # the corpus with its train and dev parts, if it has none
    helpers: Mapping[str, float] = field(default_factory=dict)  # the second stage's other corpora


BENCHMARKS = {
    "sherlock": Benchmark("sherlock", NEGATION, epochs=8, tuning=3, convention="sherlock"),
    "sherlock_raw": Benchmark(
        "sherlock",
        NEGATION,
        epochs=8,
        tuning=3,
        convention="sherlock",
        cueless=1,
        raw=True,
        helpers={"sherlock_written": 0.2},
    ),
    "bioscope": Benchmark("bioscope", NEGATION, epochs=5, tuning=2),
    "bioscope_hedge": Benchmark("bioscope_full", HEDGE, epochs=6, tuning=4, cueless=1),
    # The abstracts stand twice in one epoch, so that twice as many without a cue are drawn.
    "conll2010": Benchmark(
        "conll2010",
        HEDGE,
        epochs=3,
        tuning=1,
        cueless=2,
        raw=True,
        trains_on="bioscope",
        helpers={"bioscope": 1, "bioscope_full": 3},
    ),
    "sfu": Benchmark("sfu", NEGATION, epochs=3, tuning=2),
}


def part(corpus: str, split: str) -> Path:
    path = convert.OUTPUT / corpus / f"{split}.spacy"
    if not path.exists():
        convert.write_set(corpus)
    return path


def conventions_of(benchmark: Benchmark) -> dict[str, str]:
    return {HEDGE: "szeged" if benchmark.corpus == "wiki" else "bioscope"}


def _paths(corpus: str) -> dict[str, str]:
    return {f"paths.{split}": part(corpus, split).as_posix() for split in ("train", "dev")}


def fit_shared(encoder: str, gpu_id: int | None) -> Path:
    """Trained once for an encoder, with seed 0. Every corpus and seed goes on from it."""
    settings = {**_SHARED, **_paths("bioscope_full"), COMPONENT + "model.name": encoder}
    config = load_config(ROOT / "configs" / CONFIGS["transfer"], settings)
    config["corpora"]["train"]["sources"] = {
        corpus: {"path": part(corpus, "train").as_posix(), "cueless": 0, **own}
        for corpus, own in _SHARED_SOURCES.items()
    }
    output = Path("training") / "shared" / Path(encoder).name
    return train(config, output, choose_device(gpu_id)).with_name(LAST)


def fit(
    benchmark: Benchmark,
    output: Path,
    overrides: Mapping[str, Any],
    gpu_id: int | None,
    recipe: str = "short",
) -> Path:
    settings: dict[str, Any] = {
        **_paths(benchmark.trains_on or benchmark.corpus),
        "vars.kind": benchmark.kind,
        "vars.convention": benchmark.convention,
        "vars.cueless": benchmark.cueless,
        COMPONENT + "hedge_convention": conventions_of(benchmark)[HEDGE],
    }
    if benchmark.cueless:
        settings |= {COMPONENT + "cues": "predict", "corpora.dev.given_cues": False}
        settings["corpora.dev.sources.main.cueless"] = None
    if recipe == "transfer":
        settings |= {**_SECOND_STAGE, "training.max_epochs": benchmark.tuning}
    else:
        # The dev part is scored about once an epoch.
        cued = Source(settings["paths.train"], cueless=0, kinds=[benchmark.kind]).sample()
        cueless = {**settings, **overrides}["vars.cueless"]
        share = overrides.get("corpora.train.sources.main.share", 1)
        steps = math.ceil(len(cued) * (1 + cueless) * share / _BATCH)
        settings["training.eval_frequency"] = steps
        if recipe == "short":
            settings["training.max_epochs"] = benchmark.epochs
        else:
            settings["training.patience"] = _PATIENCE * steps
    config = load_config(ROOT / "configs" / CONFIGS[recipe], {**settings, **overrides})
    if recipe != "transfer":
        return train(config, output, choose_device(gpu_id))
    sources = config["corpora"]["train"]["sources"]
    for corpus, share in benchmark.helpers.items():
        own = {"path": part(corpus, "train").as_posix(), "share": share}
        sources[corpus] = {**sources["main"], **own}
    start = fit_shared(overrides.get(COMPONENT + "model.name", ROBERTA), gpu_id)
    return train(config, output, choose_device(gpu_id), start).with_name(LAST)
