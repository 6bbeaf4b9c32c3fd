"""Adapt an exported model, in all its modes, to a user's annotations or corrections."""

import random
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from ..apps import prediction
from ..core.errors import NegscopeError, UnlearnedError
from ..core.files import read_text
from ..core.kinds import CONTEXT_KINDS, HEADING, REACH
from ..core.records import Record
from ..evaluation.scorer import Scores, score_pairs
from ..export.gating import widened
from ..export.model import with_small
from ..runtime import bundle
from ..runtime.layout import Layout
from . import corrections, recipes
from .calibration import calibrate
from .recipes import Lessons, Run

BATCH_WORDS = 320
# For each corrected sentence, this many that the user left as they were are trained on.
_CONFIRMED = 4
_FEWEST_REHEARSED = 200  # sentences in an epoch
# The small model learns this many times as fast, for this many times as long.
_SMALL_RATE, _SMALL_EPOCHS = 20, 2


def hold_out(
    records: Sequence[Record], share: float, seed: int
) -> tuple[list[Record], list[Record]]:
    """Train and dev parts: by text, or by sentence where the texts are few."""
    units = list(records)
    if len(records) < 10 and any(record.marks for record in records):
        units = [sentence for record in records for sentence in prediction.sentences(record)]
    random.Random(seed).shuffle(units)
    cued, cueless = (
        [u for u in units if bool(u.marks or u.mentions) is flag] for flag in (True, False)
    )
    if len(cued) < 2:
        raise NegscopeError("Fewer than two texts or sentences have a cue. Annotate more.")
    cuts = min(len(cued) - 1, max(1, round(share * len(cued)))), round(share * len(cueless))
    return cued[cuts[0] :] + cueless[cuts[1] :], cued[: cuts[0]] + cueless[: cuts[1]]


def _from_corrections(
    base: Path, layout: Layout, records: Sequence[Record], seed: int
) -> list[Record]:
    """What is wrong in any mode counts as corrected."""
    context = any(kind in layout.tasks for kind in CONTEXT_KINDS)
    full, fast = (
        list(
            zip(
                records,
                prediction.predict(prediction.load(base, mode=mode, context=context), records),
                strict=True,
            )
        )
        for mode in ("full", "fast")
    )
    marked = corrections.with_marks(full, layout.profile.head_ends)
    flags = [any(map(corrections.is_corrected, pairs)) for pairs in zip(full, fast, strict=True)]
    changed, kept = (
        [r for r, flag in zip(marked, flags, strict=True) if flag is own] for own in (True, False)
    )
    chosen = random.Random(seed).sample(kept, min(len(kept), _CONFIRMED * max(len(changed), 25)))
    print(
        f"Learning from {len(changed)} corrected sentences, "
        f"and {len(chosen)} of the {len(kept)} others."
    )
    return changed * 2 + chosen


def _completed(base: Path, layout: Layout, records: Sequence[Record]) -> list[Record]:
    """The old model's answers for the kinds that the user left unannotated, lest it forget them."""
    known = [kind for kind in REACH if any(task.split("/")[0] == kind for task in layout.tasks)]
    lacking = [s for r in records if set(known) - set(r.kinds) for s in prediction.sentences(r)]
    nlp = prediction.load(base, mode="full", context=not set(CONTEXT_KINDS).isdisjoint(known))
    olds = prediction.predict(nlp, lacking)
    kept = (
        old.only(set(known) - {*own.kinds, HEADING}) for own, old in zip(lacking, olds, strict=True)
    )
    return [record for record in kept if record.marks]


def _rehearsal(layout: Layout, count: int) -> Lessons:
    """Text of many genres, on which the model is held to its old answers."""
    path = layout.profile.rehearsal
    texts = read_text(path).strip().split("\n\n") if path else []
    records = [Record(text, layers=frozenset()) for text in texts]
    return Lessons(records, {"share": min(1, max(count, _FEWEST_REHEARSED) / max(len(texts), 1))})


def finetune(
    train: Sequence[Record],
    dev: Sequence[Record],
    output: Path,
    *,
    base: Path,
    run: Run,
    settings: Mapping[str, Any],
) -> tuple[Scores, Scores]:
    """Write the adapted model, and return the dev scores before and after, under `settings`."""
    bundle.check_target(output)
    old = bundle.read(base)
    meta = bundle.read_meta(old)
    layout = Layout.from_dict(meta)
    try:
        before = score_pairs(prediction.against_gold(base, dev, **settings))
    except UnlearnedError:  # the annotations will teach it a new task
        before = {}
    own = [record for record in train if record.layers]
    lessons = [Lessons(own, {"cueless": 3}), Lessons(_completed(base, layout, own))]
    if corrected := [record for record in train if record.mentions and not record.layers]:
        corrected = _from_corrections(base, layout, corrected, run.seed)
        lessons.append(Lessons(corrected, {"augment": 0.2}))
    count = len(corrected) + sum(bool(s.marks) for r in own for s in prediction.sentences(r))
    if "encoder" in meta:
        lessons.append(_rehearsal(layout, count))
    files = recipes.fit(recipes.architecture_of(old), lessons, dev, run, teacher=old, start=old)
    if small := bundle.small_part(old):
        quick = replace(
            run, epochs=run.epochs * _SMALL_EPOCHS, learn_rate=run.learn_rate * _SMALL_RATE
        )
        lessons.append(Lessons(recipes.raw(own), {"augment": 0.5}))
        model = recipes.architecture_of(small)
        files = with_small(
            files, recipes.fit(model, lessons, dev, quick, teacher=files, start=small)
        )
    elif bundle.GATE in old:
        files[bundle.GATE] = widened(old, own + corrected)
    files = bundle.seal(files, bundle.read_meta(files))
    bundle.write(calibrate(files, dev, meta.get("calibration", {})), output)
    return before, score_pairs(prediction.against_gold(output, dev, **settings))
