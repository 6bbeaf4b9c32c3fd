"""Spanish."""

import re
from pathlib import Path

from .profile import Profile

_PREPOSITIONS = """a al ante bajo con contra de del desde durante en entre hacia hasta mediante para
por según segun sin sobre tras"""
_AFTER_A_HEAD = """el la los las un una unos unas su sus mi mis es son era fue está están ha han hay
se que cuando porque ("""

SPANISH = Profile(
    "es",
    "Spanish",
    model=Path(__file__).parent.parent / "model_es",
    rehearsal=Path(__file__).with_name("es_rehearsal.txt"),
    # "¿Fiebre? No"
    open_question=re.compile(r"\?(?=\s{1,3}(?:no|n|nunca|ningun[oa]|niega|neg\w*)\b(?! \w))", re.I),
    open_words=frozenset(", : / & y e o u ni de del para el la los las con sin niega".split()),
    head_ends=frozenset(f"{_PREPOSITIONS} {_AFTER_A_HEAD}".split()),
    list_ends=frozenset(
        "pero salvo excepto aunque sino aparte sí refiere presenta tiene está es".split()
    ),
    own_subject=re.compile(
        r"\b(?:(?:ella|[ée]l|yo) mism[oa]|propi[oa] paciente|(?<![\w,] )(?:el|la) paciente"
        r" (?:no |nunca )?(?:tiene|tuvo|presenta|padece|sufre|toma|fuma|es|fue|est[áa]|acude))\b",
        re.I,
    ),
)
