"""AdamW in one fused pass, with the schedules of the two recipes."""

from collections.abc import Sequence
from typing import Any

import torch
from thinc.api import Optimizer, torch2xp, xp2torch
from thinc.backends import get_array_ops
from torch.optim.adamw import adamw

from ..core.errors import check_choice

_RAMP = 0.06
# Wu and Sun halve the rate after three epochs without a gain, and then wait for two.
_PLATEAU_PATIENCE, _PLATEAU_COOLDOWN = 3, 2


class AdamW(Optimizer):
    """Thinc's own Adam makes many passes over each weight, which halves the speed on a CPU."""

    def __init__(self, learn_rate: float, *, schedule: str, weight_decay: float):
        check_choice("The optimizer's schedule", schedule, ("linear", "plateau"))
        super().__init__(learn_rate, L2=weight_decay, use_averages=False)
        self.peak, self.schedule = learn_rate, schedule
        self.moments: dict[tuple[int, str], tuple[torch.Tensor, torch.Tensor]] = {}

    def follow(self, progress: float, scores: Sequence[float]) -> None:
        """Set the rate from the share of training done, and from the dev scores so far."""
        if self.schedule == "linear":
            self.learn_rate = self.peak * min(
                0.01 + progress / _RAMP, max(1 - progress, 0) / (1 - _RAMP)
            )
            return
        self.learn_rate, best, stalled, cooling = self.peak, float("-inf"), 0, 0
        for score in scores:
            stalled = 0 if score > best or cooling else stalled + 1
            best, cooling = max(best, score), max(0, cooling - 1)
            if stalled == _PLATEAU_PATIENCE:
                self.learn_rate, stalled, cooling = self.learn_rate / 2, 0, _PLATEAU_COOLDOWN

    def __call__(
        self, key: tuple[int, str], weights: Any, gradient: Any, *, lr_scale: float = 1.0
    ) -> tuple[Any, Any]:
        # Mostly these are views. On Apple's GPU they are copies, so the result is handed back.
        values, grad = xp2torch(weights), xp2torch(gradient)
        if key not in self.moments:
            self.moments[key] = torch.zeros_like(values), torch.zeros_like(values)
        first, second = self.moments[key]
        step = torch.tensor(float(self.nr_update[key]), device=values.device)
        self.nr_update[key] += 1
        flat = grad.reshape(-1)
        adamw(
            [values],
            [grad],
            [first],
            [second],
            [],
            [step],
            fused=True,
            grad_scale=(flat.dot(flat).sqrt() / self.grad_clip).clamp(min=1),
            amsgrad=False,
            beta1=self.b1,
            beta2=self.b2,
            lr=self.learn_rate * lr_scale,
            weight_decay=self.L2,
            eps=self.eps,
            maximize=False,
        )
        gradient.fill(0)
        return torch2xp(values, ops=get_array_ops(weights)), gradient
