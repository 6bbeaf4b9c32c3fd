"""Time and peak memory of `negscope mentions` on many short rows and many terms. Linux only."""

import os
import random
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from string import ascii_lowercase

from spacy_negscope.cli import run
from spacy_negscope.core.errors import NegscopeError

_FORMS = ("No {} since the {} was changed.", "She has {} after {}.", "Possible {}, seen by {}.")


def _words(count: int, seed: int) -> list[str]:
    rng = random.Random(seed)
    return ["".join(rng.choices(ascii_lowercase, k=7)) for _ in range(count)]


def _job(folder: Path, rows: int, share: float, terms: int, processes: int) -> None:
    """share: That of the rows which have a match. Each process gets one core."""
    rng, words = random.Random(0), _words(5000, 0)
    with (folder / "notes.csv").open("w") as file:
        file.write("id,text\n")
        for number in range(rows):
            finding = "fever" if rng.random() < share else "cough"
            file.write(f'{number},"{rng.choice(_FORMS).format(finding, rng.choice(words))}"\n')
    others = (f"{word} disease" for word in _words(terms - 1, 1))
    (folder / "terms.txt").write_text("\n".join(["fever", *others]))
    cores = sorted(os.sched_getaffinity(0))[:processes]
    command = f"-m spacy_negscope mentions notes.csv --terms terms.txt -o out.csv -n {processes}"
    start = time.perf_counter()
    job = subprocess.Popen(
        [sys.executable, *command.split()],
        cwd=folder,
        stderr=subprocess.DEVNULL,
        preexec_fn=lambda: os.sched_setaffinity(0, cores),
    )
    _, status, usage = os.wait4(job.pid, 0)
    if status:
        raise NegscopeError(f"The job failed: python {command}")
    print(
        f"{rows:,} rows, {share:.0%} with a match, {terms:,} terms, -n {processes}: "
        f"{time.perf_counter() - start:.1f} s, peak {usage.ru_maxrss / 2**10:.0f} MB",
        flush=True,
    )


def main(rows: int = 1_000_000) -> None:
    with tempfile.TemporaryDirectory() as name:
        for settings in (
            (rows // 10, 0.05, 10, 1),
            (rows // 10, 0.05, 100_000, 1),
            (rows, 0.05, 10, 1),
            (rows // 10, 1, 10, 1),
            (rows // 10, 1, 10, 2),
        ):
            _job(Path(name), *settings)


if __name__ == "__main__":
    run(main)
