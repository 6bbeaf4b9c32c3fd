"""Behavioural tests: templates crossed with findings, by capability. None is trained on."""

import random
import re
from collections.abc import Iterator

from spacy_negscope.core.files import read_text
from spacy_negscope.core.records import Record

from . import markup
from .sources import ROOT

FOLDER = ROOT / "assets" / "behaviour"
CONTEXT_GROUPS = ("family", "historical", "conditional", "planned", "sections", "no context")
_SLOT = re.compile(r"\{(=[a-z]*) (LIST|BARE|BULLETS)\}")
_LAST_GAPS = {"en": [" or ", ", or "], "es": [" ni ", ", ni "]}
_LENGTHS = (2, 2, 3, 3, 3, 4, 4, 5, 6, 8, 12, 20, 30)


def _fill(template: str, findings: list[str], rng: random.Random, lang: str) -> str:
    pool = rng.sample(findings, len(findings))

    def listed(slot: re.Match[str]) -> str:
        items = [f"{{{slot[1]} {pool.pop()}}}" for _ in range(rng.choice(_LENGTHS))]
        if slot[2] == "BULLETS":
            bullet = rng.choice(["- ", "• ", "* ", "{}. "])
            return "\n".join(bullet.format(n) + item for n, item in enumerate(items, 1))
        last = ", " if slot[2] == "BARE" else rng.choice(_LAST_GAPS[lang])
        return ", ".join(items[:-1]) + last + items[-1]

    source = re.sub(r"(?<= )X(?=[ }])", lambda _: pool.pop(), _SLOT.sub(listed, template))
    source = source.replace("\\n", "\n")
    return re.sub(r"^(\{=\w* )(\w)", lambda start: start[1] + start[2].upper(), source)


def _recased(records: list[Record]) -> Iterator[Record]:
    for number, record in enumerate(records):
        text = (str.upper, str.lower, str.title)[number % 3](record.text)
        yield Record(text, layers=record.layers, mentions=record.mentions)


def suite(fillings: int = 10, seed: int = 0, lang: str = "en") -> dict[str, list[Record]]:
    """Each template so many times. Outside CONTEXT_GROUPS, only the assertions are known."""
    folder = FOLDER if lang == "en" else FOLDER / lang
    rng, findings = random.Random(seed), read_text(folder / "findings.txt").splitlines()
    groups = {
        name: [
            _fill(line, findings, rng, lang) for line in body.splitlines() for _ in range(fillings)
        ]
        for name, body in markup.documents(read_text(folder / "templates.txt"))
    }
    if lang == "en":
        ((_, triggers),) = markup.documents(read_text(FOLDER / "triggers.txt"))
        groups["the peers' triggers"] = [
            line.partition(" | ")[2].replace("\\n", "\n") for line in triggers.splitlines()
        ]
    records = {name: list(map(markup.to_mention_record, own)) for name, own in groups.items()}
    plain = [record for name, own in records.items() if name.startswith("plain") for record in own]
    records["letter case"] = list(_recased(plain))
    for record in (r for name, own in records.items() if name not in CONTEXT_GROUPS for r in own):
        record.mentions = [mention._replace(context=None) for mention in record.mentions]
    return records
