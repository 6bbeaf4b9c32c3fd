"""Accuracy on mentions beside negspacy and medspaCy's ConText, in one run."""

from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from spacy_negscope.cli import run
from spacy_negscope.core.assertion import AFFIRMED, NEGATED
from spacy_negscope.core.records import Mention, Record
from spacy_negscope.evaluation.measures import Tally, count_mention
from spacy_negscope.evaluation.scorer import summarize

from . import behaviour, mention_sets, peers

Row = tuple[str, Any]
_CASES = ("assertions", "faults", "contexts")


def judged(
    records: Sequence[Record], answers: Sequence[Any]
) -> list[list[tuple[Mention, Mention]]]:
    """For each record, its mentions beside the answers."""
    given = (Mention(0, 0, assertion, c if c is None else tuple(c)) for assertion, c, _ in answers)
    return [[(mention, next(given)) for mention in record.mentions] for record in records]


def passes(truth: Mention, answer: Mention) -> bool:
    allowed = [truth.assertion] if truth.assertion else truth.label.split()
    return answer.assertion in allowed and truth.context in (None, answer.context)


def _scores(name: str, records: Sequence[Record], answers: Sequence[Any]) -> Iterator[Row]:
    tally: Tally = Counter()
    pairs = [pair for own in judged(records, answers) for pair in own]
    for pair in pairs:
        count_mention(tally, *pair)
    scores = {label: score for label, score in summarize(tally).items() if score["gold"]}
    for label, score in scores.items() if not name.startswith(" ") else ():
        yield f"{name}, {label} ({score['gold']}), F1", f"{100 * score['f']:.1f}"
        yield f"{name}, {label}, errors", tally[label, "fp"] + tally[label, "fn"]
    if pairs[0][0].assertion:
        yield (
            f"{name}, wrong assertions of {len(pairs)}",
            sum(a.assertion != b.assertion for a, b in pairs),
        )
        yield f"{name}, wrong as to negation", tally[NEGATED, "fp"] + tally[NEGATED, "fn"]


def _open_i(records: Sequence[Record], answers: Sequence[Any]) -> Row:
    """A report has a finding when some mention of it is not negated."""
    found = [
        any(answer.assertion != NEGATED for _, answer in own) for own in judged(records, answers)
    ]
    listed = [record.meta["listed"] for record in records]
    both = sum(a and b for a, b in zip(found, listed, strict=True))
    return "Open-i, F1 over findings", f"{200 * both / (sum(found) + sum(listed)):.1f}"


def _cohort(records: Sequence[Record], answers: Sequence[Any]) -> Row:
    """A cohort keeps the mentions that are affirmed and have no context."""
    pairs = [pair for own in judged(records, answers) for pair in own]
    kept = [truth for truth, answer in pairs if answer.assertion == AFFIRMED and not answer.context]
    wrong = sum(truth.assertion != AFFIRMED or bool(truth.context) for truth in kept)
    return "cohort trial, wrong of those kept", f"{wrong}/{len(kept)}"


def _column(
    system: peers.System, sets: dict[str, Any], checks: dict[str, Any], reports: list[Record]
) -> Iterator[Row]:
    result = system.ask({**sets, **checks, "Open-i": reports})
    if "cohort trial" in sets:
        yield _cohort(sets["cohort trial"], result["cohort trial"]["answers"])
    for name, records in sets.items():
        yield from _scores(name, records, result[name]["answers"])
    if reports:
        yield _open_i(reports, result["Open-i"]["answers"])
    for name, records in checks.items():
        right = sum(
            all(passes(*pair) for pair in own) for own in judged(records, result[name]["answers"])
        )
        share = f"{100 * right / len(records):.1f}%"
        yield f"{name}, right of {len(records)}", right if name.startswith("cases") else share


def main(
    medspacy_python: str = peers.MEDSPACY_PYTHON,
    model: Path | None = None,
    split: str = "test",
    modes: str = "balanced,full,fast",
    lang: str = "en",
) -> None:
    systems = {
        mode: peers.ours(model, context=True, mode=mode, lang=lang) for mode in modes.split(",")
    }
    systems |= peers.rules(medspacy_python, context=True, lang=lang)
    names, reports = (_CASES, mention_sets.open_i()) if lang == "en" else ((), [])
    checks = {f"cases/{name}": mention_sets.cases(name) for name in names}
    data = mention_sets.labelled(split, lang), checks | behaviour.suite(lang=lang), reports
    columns = [dict(_column(system, *data)) for system in systems.values()]
    print(f"{'':<48}" + "".join(f"{name:>10}" for name in systems))
    for row in columns[0]:
        print(f"{row:<48}" + "".join(f"{column.get(row, ''):>10}" for column in columns))


if __name__ == "__main__":
    run(main)
