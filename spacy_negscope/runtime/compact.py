"""The Compact architecture: an exported model as a thinc model."""

import threading
import warnings
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import srsly
from numpy.typing import NDArray
from thinc.api import Shim

from ..core.errors import NegscopeError, check_choice
from . import bundle
from .exchange import Doubt, Request, ScopeModel, Scores, Stage, as_request
from .gate import Gate
from .graphs import Graphs
from .layout import Layout
from .pieces import Splitter
from .sessions import CPU, check_provider
from .windows import Windows

FULL, BALANCED, FAST = MODES = "full", "balanced", "fast"
# What the small model passes on. In full, it does only the gate's job.
DOUBTS = {FULL: Doubt(0.002, 1, 1, 1), BALANCED: Doubt(0.03, 0.9, 0.8, 0.7), FAST: None}
_ROWS_AT_ONCE = 20_000  # bounds the vectors that are held
_LOADING = threading.RLock()


@dataclass(frozen=True)
class Settings:
    threads: int | None = None
    provider: str = CPU
    gate: bool = True
    mode: str = BALANCED

    def __post_init__(self) -> None:
        if self.threads is not None and (not isinstance(self.threads, int) or self.threads < 1):
            raise NegscopeError(
                f"threads cannot be {self.threads!r}. Use 1 or more, or null for the default."
            )
        check_choice("mode", self.mode, MODES)
        check_provider(self.provider)


def make_stages(files: Mapping[str, bytes], settings: Settings) -> list[Stage]:
    meta = bundle.read_meta(files)
    load = partial(Graphs, files, provider=settings.provider, threads=settings.threads)
    stages, splitter = [], None
    if "small" in meta and (settings.gate or settings.mode != FULL):
        small = load(meta["small"], prefix=bundle.SMALL)
        stages.append(Stage(small, DOUBTS[settings.mode], rows_at_once=_ROWS_AT_ONCE))
        if settings.mode == FAST:
            return stages
        splitter = small.splitter
    main = load(meta, splitter=splitter)
    if main.tok2vec:
        return [Stage(main)]
    if settings.provider != CPU:
        warnings.warn(
            f"The int8 encoder has operators that {settings.provider} may lack, and ONNX Runtime "
            "then runs those on the CPU. For a GPU, load the trained pipeline after "
            "spacy.require_gpu().",
            stacklevel=2,
        )
    gate = None
    if settings.gate and bundle.GATE in files:
        gate = partial(_opens, Gate.from_bytes(files[bundle.GATE]), main.splitter)
    return [*stages, Stage(main, gate=gate, rows_at_once=_ROWS_AT_ONCE)]


def _opens(gate: Gate, splitter: Splitter, windows: Windows, slots: list[int]) -> NDArray:
    return gate.opens(splitter(windows), slots)


class _Files(Shim):
    """Holds the model's files. A saved pipeline carries them, and needs the folder no longer."""

    def __init__(self, path: str | None, settings: Settings):
        super().__init__(None)
        self.path, self.language, self.settings = path, "en", settings
        self.loaded: dict[str, Any] = {}

    def get(self, name: str) -> Any:
        with _LOADING:
            if name not in self.loaded:
                self.loaded[name] = self._load(name)
            return self.loaded[name]

    def _load(self, name: str) -> Any:
        if name == "files":
            return bundle.read(bundle.locate(self.path, self.language))
        if name == "stages":
            return make_stages(self.get("files"), self.settings)
        if name == "meta":
            return bundle.read_meta(self.get("files"))
        return Layout.from_dict(self.get("meta"))

    def __getstate__(self) -> dict[str, Any]:
        kept = {name: value for name, value in self.loaded.items() if name != "stages"}
        return {**self.__dict__, "loaded": kept}

    def finish_update(self, optimizer: Any) -> None:
        """An exported model is frozen."""

    def to_device(self, device_type: str, device_id: int) -> None:
        """The provider setting chooses the device."""

    def to_bytes(self) -> bytes:
        return srsly.msgpack_dumps(self.get("files"))

    def from_bytes(self, data: bytes) -> "_Files":
        files = srsly.msgpack_loads(data)
        bundle.verify(files)
        self.loaded = {"files": files}
        return self


def _forward(model: Any, request: Request, is_train: bool) -> tuple[Scores, Callable]:
    return model.stages()[-1].predict(as_request(request)), lambda gradient: request


class Compact(ScopeModel):
    def __init__(self, path: str | None, settings: Settings):
        self._source = _Files(path, settings)
        super().__init__("compact", _forward, shims=[self._source])
        if path and self.has_weights:
            self._source.get("meta")  # a corrupt folder fails now, and not at the first Doc

    @property
    def is_bundled(self) -> bool:
        return self._source.path in (None, "bundled")

    def prefer(self, language: str) -> None:
        """Use the bundled model of this language, unless a folder was named."""
        self._source.language = language

    @property
    def files(self) -> dict[str, bytes]:
        return self._source.get("files")

    @property
    def layout(self) -> Layout:
        return self._source.get("layout")

    @property
    def has_weights(self) -> bool:
        """False while a saved pipeline, whose model folder is gone, is still being loaded."""
        return "files" in self._source.loaded or bundle.locate(self._source.path).exists()

    @property
    def calibration(self) -> Sequence[float]:
        meta = self._source.get("meta")
        mode = self._source.settings.mode if "small" in meta else FULL
        return meta.get("calibration", {}).get(mode, super().calibration)

    def stages(self) -> list[Stage]:
        return self._source.get("stages")
