import json
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from .. import formats
from ..apps import prediction
from ..core.errors import NegscopeError
from ..core.kinds import ASSERTION_KINDS
from ..core.records import Record
from ..evaluation import cue_errors, report
from ..evaluation.pairing import line_up
from ..evaluation.scorer import score_pairs
from ..formats.tokens import within_sentences
from . import options
from .common import check_output, read_annotated, save, tell


def evaluate(
    gold: Annotated[Path, Argument(help="The gold annotations, or a corrected table of mentions.")],
    predicted: Annotated[
        Path | None, Argument(help="The predictions. [default: run the model on the raw text]")
    ] = None,
    model: options.Model = None,
    mode: options.Mode = None,
    lang: options.Lang = None,
    context: options.Context = None,
    extra_cues: options.ExtraCues = None,
    ignore_cues: options.IgnoreCues = None,
    given_cues: Annotated[
        bool, Option("--given-cues", help="Give the model the gold cues and sentences.")
    ] = False,
    output: Annotated[
        Path | None, Option("--output", "-o", help="Write the predictions; .txt is *SEM columns.")
    ] = None,
    bootstrap: Annotated[int, Option(min=0, help="Samples for the 95% intervals.")] = 1000,
    errors: Annotated[int, Option(min=0, help="List this many false and missed cues.")] = 0,
    roc: Annotated[Path | None, Option(help="Plot the cues' ROC curve to this image.")] = None,
    encoding: options.Encoding = "utf-8",
    as_json: options.AsJson = False,
) -> None:
    """Score predictions, or a model, against gold annotations."""
    for path in (output, roc):
        check_output(path, gold, predicted, extra_cues, ignore_cues)
    settings = options.model_settings(
        extra_cues, ignore_cues, mode=mode, lang=lang, context=context
    )
    records = read_annotated(gold, encoding)
    if predicted and (model or given_cues or settings):
        raise NegscopeError("Predictions need no model. Drop them, or the model's options.")
    if predicted:
        pairs = line_up(
            [(str(gold), records), (str(predicted), read_annotated(predicted, encoding))]
        )
    else:
        pairs = prediction.against_gold(model, records, given_cues=given_cues, **settings)
    result: dict[str, Any] = {"scores": score_pairs(pairs, bootstrap)}
    kinds = [kind for kind in ASSERTION_KINDS if any(kind in record.kinds for record in records)]
    if errors:
        result["errors"] = {
            f"{name} {kind} cues": dict(table.most_common(errors))
            for kind in kinds
            for name, table in cue_errors.error_tables(pairs, kind).items()
        }
    if roc:
        report.write_roc({kind: cue_errors.roc(pairs, kind) for kind in kinds}, roc)
    if output:
        save_predictions(pairs, output)
    if as_json:
        print(json.dumps(result, indent=1))
        return
    print(
        f"{'measure':<32}{'P':>7}{'R':>7}{'F1':>7}{'gold':>8}  {'95% interval' * bool(bootstrap)}"
    )
    for name, score in result["scores"].items():
        figures = "".join(f"{100 * score[key]:7.1f}" for key in "prf")
        interval = " to ".join(f"{100 * bound:.1f}" for bound in score.get("interval", ()))
        print(f"{name:<32}{figures}{score['gold']:8}  {interval}".rstrip())
    for heading, table in result.get("errors", {}).items():
        print(f"\n{heading.capitalize()}", *(f"{n:5}  {cue}" for cue, n in table.items()), sep="\n")


def save_predictions(pairs: Sequence[Sequence[Record]], output: Path) -> None:
    """XML gets the gold's sentences and kinds, since CoNLL-2010's scorer accepts no others."""
    lost: Counter[str] = Counter()
    records = [found for _, found in pairs]
    for number, (gold, found) in enumerate(
        pairs if formats.format_for(output) == "bioscope" else ()
    ):
        if gold.sentences and gold.kinds:
            own = replace(found.only(gold.kinds), sentences=gold.sentences)
            lost["cues of kinds that the gold lacks"] += len(found.marks) - len(own.marks)
            records[number] = within_sentences(own, lost)
    tell(f"Left out of {output}", lost)
    save(records, output, None)
