"""The Compact architecture: an exported model as a thinc model."""

import threading
from collections.abc import Callable
from typing import Any

import srsly
from thinc.api import Model, Shim

from ..errors import NegscopeError
from . import bundle
from .engine import Engine, check_provider
from .interface import Job, Reading

_LOADING = threading.RLock()


class CompactShim(Shim):
    """Holds the model's files. A saved pipeline carries them, and needs the folder no longer."""

    def __init__(self, path: str | None, *, threads: int | None, provider: str, gate: bool):
        super().__init__(None)
        self.folder = bundle.locate(path)
        self.threads, self.provider, self.gate = threads, provider, gate
        self._files: dict[str, bytes] | None = None
        self._meta: dict[str, Any] | None = None
        self._engine: Engine | None = None

    @property
    def files(self) -> dict[str, bytes]:
        with _LOADING:
            self._files = self._files or bundle.read(self.folder)
            return self._files

    @property
    def engine(self) -> Engine:
        with _LOADING:
            self._engine = self._engine or Engine(
                self.files, provider=self.provider, gate=self.gate
            )
            return self._engine

    @property
    def meta(self) -> dict[str, Any]:
        with _LOADING:
            self._meta = self._meta or bundle.read_meta(self.files)
            return self._meta

    @property
    def is_set(self) -> bool:
        """False while a saved pipeline, whose model folder is gone, is still being loaded."""
        return self._files is not None or self.folder.exists()

    def __getstate__(self) -> dict[str, Any]:
        return {**self.__dict__, "_engine": None}

    def finish_update(self, optimizer: Any) -> None:
        """An exported model is frozen."""

    def to_device(self, device_type: str, device_id: int) -> None:
        """The provider setting chooses the device."""

    def to_bytes(self) -> bytes:
        return srsly.msgpack_dumps(self.files)

    def from_bytes(self, data: bytes) -> "CompactShim":
        files = srsly.msgpack_loads(data)
        bundle.verify(files)
        self._files, self._meta, self._engine = files, None, None
        return self


def _forward(model: Any, job: Job, is_train: bool) -> tuple[list[Reading], Callable]:
    shim = model.shims[0]
    return shim.engine(job, shim.threads), lambda gradients: job


def build_compact(
    path: str | None, *, threads: int | None, provider: str, gate: bool
) -> Model[Job, list[Reading]]:
    if threads is not None and (not isinstance(threads, int) or threads < 1):
        raise NegscopeError(
            f"threads cannot be {threads!r}. Use 1 or more, or null for the default."
        )
    check_provider(provider)
    shim = CompactShim(path, threads=threads, provider=provider, gate=gate)
    if path and shim.is_set:
        bundle.read_meta(shim.files)  # a corrupt folder fails now, and not at the first Doc
    return Model("compact", _forward, shims=[shim])
