"""What `annotate` and `mentions` share as long jobs: progress, bad rows and resuming."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from importlib.metadata import version
from pathlib import Path
from typing import Any

from tqdm import tqdm

from ..apps.journal import Journal, digest
from ..core.errors import NegscopeError
from ..formats.finding import files_in
from .common import say, tell


class Problems:
    """What was left out of the input."""

    def __init__(self, skip: bool):
        self.skip, self.skipped = skip, 0
        self.unread: Counter[str] = Counter()

    def bad_row(self, problem: str) -> None:
        if not self.skip:
            raise NegscopeError(f"{problem} With --skip-errors, such rows are left out.")
        self.skipped += 1
        say(f"Skipped {problem}")

    def report(self) -> None:
        tell("Not read", self.unread)
        tell("Skipped", {"bad row" + "s" * (self.skipped > 1): self.skipped})


def identity(
    inputs: Sequence[Path | str], models: Sequence[Any], output: Path, settings: Mapping[str, Any]
) -> dict[str, str]:
    def files(paths: Iterable[Any]) -> Iterator[Path]:
        for path in (path for path in paths if isinstance(path, Path)):
            yield from files_in(path, output) if path.is_dir() else [path] * path.is_file()

    names = [item.name if isinstance(item, Path) else item for item in inputs]
    return {
        "input": digest(files(inputs), names),
        "settings": digest([], settings),
        "model": digest(files(models), version("spacy-negscope")),
    }


@contextmanager
def finished(
    job: Callable[[list[Any]], list[Any]],
    items: Iterable[Any],
    output: Path,
    identity: dict[str, str],
    *,
    processes: int,
    resume: bool,
) -> Iterator[Journal]:
    """All the job's results, for the block to write. They are kept if anything fails."""
    journal = Journal(output, identity, resume)
    if resume:
        say(f"Resuming after {journal.done} texts.")
    elif journal.restarted:
        say(f"Starting over in {journal.path}, since --resume was not given.")
    try:
        with (
            tqdm(unit=" texts", initial=journal.done, disable=None) as bar,
            closing(journal.run(job, items, processes)) as counts,
        ):
            for count in counts:
                bar.update(count)
        yield journal
    except BaseException:
        if journal.done and journal.path:
            say(
                f"The work on {journal.done} texts is in {journal.path}. "
                "Add --resume to go on, with the input as it is."
            )
        journal.close(keep=journal.done > 0)
        raise
    journal.close(keep=False)
