import json
from pathlib import Path
from typing import Annotated

from typer import Argument

from ..evaluation.agreement import agreement
from ..evaluation.pairing import line_up
from . import options
from .common import read_annotated


def agree(
    a: Annotated[Path, Argument(help="One labelling.")],
    b: Annotated[Path, Argument(help="Another, of the same texts.")],
    encoding: options.Encoding = "utf-8",
    as_json: options.AsJson = False,
) -> None:
    """Compare two labellings: Cohen's kappa and the disagreements."""
    result = agreement(line_up([(str(path), read_annotated(path, encoding)) for path in (a, b)]))
    if as_json:
        print(json.dumps(result, indent=1))
        return
    disagreements = result.pop("disagreements")
    for name, value in result.items():
        shown = "undefined" if value is None else f"{value:.3f}" if "kappa" in name else value
        print(f"{name:<20}{shown}")
    print(f"\n{len(disagreements)} disagreements")
    for item in disagreements:
        print("{id}, character {offset}, {about} of {cue!r}\n  A: {a!r}\n  B: {b!r}".format(**item))
