"""Holds a torch module in a thinc model, and stores it without pickles."""

import json
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

import safetensors.torch
import srsly
import torch
from thinc.api import Optimizer, PyTorchShim, get_torch_default_device

from ..errors import NegscopeError


class ModuleShim(PyTorchShim):
    """The module is made at initialisation or on loading, by `build` from its `spec`."""

    def __init__(self, build: Callable[[dict[str, Any]], torch.nn.Module], lr_scale: float = 1.0):
        super().__init__(None)
        self.build, self.lr_scale = build, lr_scale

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

    def to_bytes(self) -> bytes:
        if not self.is_set:
            return srsly.msgpack_dumps({})
        state = {name: value.contiguous() for name, value in self.module.state_dict().items()}
        spec = json.dumps(self.module.spec)  # srsly would round an epsilon of 1e-12 to zero
        return srsly.msgpack_dumps({"spec": spec, "state": safetensors.torch.save(state)})

    def from_bytes(self, bytes_data: bytes) -> "ModuleShim":
        if stored := srsly.msgpack_loads(bytes_data):
            module = self.build(json.loads(stored["spec"]))
            module.load_state_dict(safetensors.torch.load(stored["state"]))
            self.module = module
        return self
