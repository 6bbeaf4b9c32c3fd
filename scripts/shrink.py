"""Train a faster student of a trained pipeline, by configs/student.cfg or configs/small.cfg."""

import shutil
from pathlib import Path

import spacy
from spacy.util import load_config

from spacy_negscope.cli import run
from spacy_negscope.cli.options import GpuId
from spacy_negscope.core.files import atomic
from spacy_negscope.export.model import export
from spacy_negscope.runtime import bundle
from spacy_negscope.training.loop import choose_device, train

from .sources import ROOT


def main(
    teacher: Path,
    output: Path,
    config: Path = ROOT / "configs" / "student.cfg",
    gpu_id: GpuId = None,
) -> None:
    """The checkpoints lie beside OUTPUT, and the same command resumes from them."""
    work, device = output.with_name(f"{output.name}-run"), choose_device(gpu_id)
    bundle.write(export(spacy.load(teacher)), work / "teacher")
    best = train(load_config(config, {"paths.teacher": str(work / "teacher")}), work, device)
    with atomic(output) as scratch:
        shutil.copytree(best, scratch)
    print(f"Wrote {output}")


if __name__ == "__main__":
    run(main)
