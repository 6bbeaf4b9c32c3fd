"""The `before_update` callback that tells the component how far training has come."""

from typing import Any

from spacy.language import Language

from ..pipeline.component import NegationScope


class Timekeeper:
    """spaCy's loop knows epochs, steps and dev scores, and `nlp.update` none of them."""

    def __init__(self) -> None:
        self.settings: dict[str, Any] = {}
        self.scores: list[float] = []
        self.keeps_scores = True  # our own loop does that for it

    def __call__(self, nlp: Language, info: dict[str, Any]) -> None:
        self.settings = settings = self.settings or nlp.config.interpolate()["training"]
        step = info["step"]
        scored = step and not (step - 1) % settings["eval_frequency"] and "performance" in nlp.meta
        if scored and self.keeps_scores:
            scores, weights = nlp.meta["performance"], settings["score_weights"]
            self.scores.append(sum((scores.get(n) or 0) * w for n, w in weights.items() if w))
        for _, pipe in nlp.pipeline:
            if isinstance(pipe, NegationScope):
                clock = pipe.clock
                totals = settings["max_steps"], settings["max_epochs"] * clock.examples
                shares = [
                    n / total
                    for n, total in zip((step, clock.seen), totals, strict=True)
                    if total > 0
                ]
                clock.epoch, clock.share = info["epoch"], max(shares, default=None)
                clock.scores = self.scores
