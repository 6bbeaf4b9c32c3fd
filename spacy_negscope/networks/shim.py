"""Holds a torch module in a thinc model, and stores it without pickles."""

import json
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import safetensors.torch
import srsly
import torch
from thinc.api import Optimizer, PyTorchShim, get_torch_default_device

from ..core.errors import NegscopeError
from .cpu import trim_heap

_TRIM_EVERY = 20  # updates


class ModuleShim(PyTorchShim):
    """The module is made at initialisation or on loading, by `build` from its `spec`."""

    def __init__(self, build: Callable[[dict[str, Any]], torch.nn.Module], lr_scale: float = 1.0):
        super().__init__(None)
        self.build, self.lr_scale = build, lr_scale
        self.updates = 0
        self.on_disk = False  # whether its weights are being written to a file of their own

    @property
    def is_set(self) -> bool:
        return self._model is not None

    @property
    def module(self) -> Any:
        if not self.is_set:
            raise NegscopeError("This model has no weights yet. Call nlp.initialize(), and train.")
        return self._model

    @module.setter
    def module(self, module: torch.nn.Module) -> None:
        self._model = module.to(get_torch_default_device()).eval()

    @contextmanager
    def running(self, is_train: bool) -> Iterator[Any]:
        """The module rests in evaluation mode, so that threads can predict side by side."""
        with torch.set_grad_enabled(is_train):
            try:
                yield self.module.train() if is_train else self.module
            finally:
                if is_train:
                    self.module.eval()

    def finish_update(self, optimizer: Optimizer) -> None:
        scaled: Any = partial(optimizer, lr_scale=self.lr_scale)
        super().finish_update(scaled)
        self.module.zero_grad()
        self.updates += 1
        if not self.updates % _TRIM_EVERY:
            trim_heap()

    def _state(self) -> dict[str, torch.Tensor]:
        return {name: value.contiguous() for name, value in self.module.state_dict().items()}

    def to_bytes(self) -> bytes:
        if not self.is_set:
            return srsly.msgpack_dumps({})
        spec = json.dumps(self.module.spec)  # srsly would round an epsilon of 1e-12 to zero
        state = None if self.on_disk else safetensors.torch.save(self._state())
        return srsly.msgpack_dumps({"spec": spec, "state": state})

    def from_bytes(self, bytes_data: bytes) -> "ModuleShim":
        if stored := srsly.msgpack_loads(bytes_data):
            module = self.build(json.loads(stored["spec"]))
            self.on_disk = not stored["state"]
            if stored["state"]:
                module.load_state_dict(safetensors.torch.load(stored["state"]))
            self.module = module
        return self

    @contextmanager
    def saved_in(self, path: Path) -> Iterator[None]:
        """Write the weights there, and leave them out of `to_bytes` for the time of the block."""
        if self.is_set:
            safetensors.torch.save_file(self._state(), path)
            path.chmod(path.parent.stat().st_mode & 0o666)
        self.on_disk = True
        try:
            yield
        finally:
            self.on_disk = False

    def load_from(self, path: Path) -> None:
        if self.on_disk:
            self.module.load_state_dict(safetensors.torch.load_file(path))
            self.on_disk = False
