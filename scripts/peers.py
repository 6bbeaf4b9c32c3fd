"""Ask our component, negspacy and medspaCy's ConText about the same mentions."""

import json
import subprocess
import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from spacy_negscope.core.errors import NegscopeError
from spacy_negscope.core.records import Record

from .sources import ROOT

MEDSPACY_PYTHON = ".venv-medspacy/bin/python"


@dataclass(frozen=True)
class System:
    name: str  # as contender.py knows it
    settings: Mapping[str, Any] = field(default_factory=dict)
    python: str = sys.executable
    lang: str = "en"

    def ask(self, sets: Mapping[str, Sequence[Record]]) -> Any:
        """For each set, the times and the answer for each mention. A record's may not overlap."""
        items = {
            name: [(r.text, [m[:2] for m in r.mentions]) for r in own] for name, own in sets.items()
        }
        script = str(ROOT / "scripts" / "contender.py")
        command = [self.python, "-P", script, self.name, json.dumps(self.settings), self.lang]
        done = subprocess.run(command, input=json.dumps(items), capture_output=True, text=True)
        if done.returncode:
            raise NegscopeError(
                f"{self.name} failed. Is it installed for {self.python}?\n{done.stderr[-800:]}"
            )
        return json.loads(done.stdout.splitlines()[-1])


def ours(
    model: Path | None,
    *,
    context: bool = False,
    scores: bool = False,
    lang: str = "en",
    **settings: Any,
) -> System:
    own = {"path": model and str(model), **settings}
    return System("ours", {"model": own, "context": context, "scores": scores}, lang=lang)


def rules(medspacy_python: str, *, context: bool = False, lang: str = "en") -> dict[str, System]:
    """ConText is compared on English alone."""
    if lang != "en":
        return {"negspacy": System("negspacy", lang=lang)}
    if not Path(medspacy_python).exists():
        raise NegscopeError("medspaCy needs an environment of its own. Run: make medspacy")
    return {
        "negspacy": System("negspacy"),
        "ConText": System("medspacy", {"context": context}, medspacy_python),
    }
