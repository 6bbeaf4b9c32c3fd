"""The finished part of a long job, in a file beside its output, from which the job can go on."""

import hashlib
import json
import os
import shutil
import tempfile
from collections.abc import Callable, Generator, Iterable, Iterator
from dataclasses import dataclass
from glob import escape
from itertools import islice
from pathlib import Path
from typing import IO, Any

from ..core.errors import NegscopeError
from ..core.files import UNFINISHED, is_stream
from ..formats.rows import dumps
from .workers import chunks, run_chunks

FORMAT = 1


def digest(files: Iterable[Path], *others: Any) -> str:
    total = hashlib.sha256(json.dumps(others, sort_keys=True, default=str).encode())
    for path in files:
        with path.open("rb") as file:
            total.update(hashlib.file_digest(file, "sha256").digest())
    return total.hexdigest()


@dataclass
class _Entry:
    """Turns a job's results into a line, so that workers and not their parent do that."""

    job: Callable[[list[Any]], list[Any]]

    def __call__(self, chunk: list[Any]) -> tuple[int, bytes]:
        return len(chunk), f"{len(chunk)} {dumps(self.job(chunk))}\n".encode()


class Journal:
    """After a first line that names the job, each line has a count of texts and their results.

    identity: What must be the same for the job to go on, by name.
    """

    def __init__(self, output: Path, identity: dict[str, str], resume: bool):
        self.done = 0
        self.file: IO[bytes]
        header = {"negscope_job": FORMAT, **identity}
        if is_stream(output):
            if resume:
                raise NegscopeError("--resume needs an output file. Name one with -o.")
            self.path, self.file = None, tempfile.TemporaryFile()  # noqa: SIM115
        else:
            self.path = output.with_name(output.name + UNFINISHED)
            self.file = self._open(output, self.path)
        try:
            first = self.file.readline()
            self.restarted = bool(first) and not resume
            if resume and first.endswith(b"\n"):
                self._take_up(first, header)
            else:
                self.file.seek(0)
                self.file.write(f"{dumps(header)}\n".encode())
            self.file.truncate()
        except BaseException:
            self.file.close()
            raise

    @staticmethod
    def _open(output: Path, path: Path) -> IO[bytes]:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.touch(0o600)
        file = path.open("r+b")
        try:
            if hasattr(os, "lockf"):
                os.lockf(file.fileno(), os.F_TLOCK, 0)
        except (BlockingIOError, PermissionError):
            file.close()
            raise NegscopeError(
                f"Another job is writing {output}. Wait for it, or stop it."
            ) from None
        if not b'{"negscope_job"'.startswith(file.peek(15)[:15]):  # type: ignore[attr-defined]
            file.close()
            raise NegscopeError(f"{path} is in the way, and is not ours. Move it.")
        for folder in path.parent.glob(f"{escape(path.name)}-????????"):  # left by a kill
            shutil.rmtree(folder, ignore_errors=True)
        return file

    def _take_up(self, first: bytes, header: dict[str, Any]) -> None:
        stored = json.loads(first)
        if changed := [name for name in header if stored.get(name) != header[name]]:
            raise NegscopeError(
                f"Cannot resume from {self.path}: the {changed[0]} changed. "
                "Undo that, or run without --resume to start over."
            )
        end = self.file.tell()
        for line in iter(self.file.readline, b""):
            if not line.endswith(b"]\n"):  # a kill cut it short
                break
            self.done += int(line.partition(b" ")[0])
            end += len(line)
        self.file.seek(end)

    def run(
        self, job: Callable[[list[Any]], list[Any]], items: Iterable[Any], processes: int
    ) -> Generator[int, None, None]:
        """Do what is left, and yield the size of each chunk once it is safe."""
        for count, line in run_chunks(
            _Entry(job), chunks(islice(items, self.done, None)), processes
        ):
            self.file.write(line)
            self.file.flush()
            self.done += count
            yield count

    def __iter__(self) -> Iterator[Any]:
        """All results, as often as is needed."""
        self.file.seek(0)
        for line in islice(self.file, 1, None):
            yield from json.loads(line.partition(b" ")[2])

    def close(self, *, keep: bool) -> None:
        try:
            self.file.close()
        finally:
            if self.path and not keep:
                self.path.unlink(missing_ok=True)
