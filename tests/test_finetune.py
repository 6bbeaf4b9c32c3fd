import csv
import json

import pytest
from helpers import mention, pipeline, record, saved, table

MODES = ("full", "balanced", "fast")


def test_a_new_cue_and_type_are_learned_and_negation_is_kept(negscope, tmp_path):
    things = ["paint the shed", "fix the gate", "buy a ladder", "oil the chain", "clear the drain"]
    hedges = frozenset(["hedge_cue", "hedge_scope"])
    data = [
        record(f"{who} long to {thing}.", ("wish", "long", f"to {thing}"), layers=hedges)
        for who in ("We", "They", "The boys")
        for thing in things
    ]
    path = saved(tmp_path / "own.jsonl", *data * 3)
    options = ["-o", tmp_path / "model", "--epochs", 6, "--learn-rate", 1e-4]
    rows = [line.split() for line in negscope("finetune", path, *options).out.splitlines()]
    assert ["hedge_type", "0.0", "100.0", "9"] in rows
    for mode in MODES:
        nlp = pipeline(model={"path": str(tmp_path / "model"), "mode": mode})
        doc = nlp("We long to mow the lawn. There is no fuel.")
        assert [scope.type for scope in doc._.scopes] == ["wish", "negation"]


def test_corrections_in_the_table_hold_in_every_mode(negscope, tmp_path):
    findings = "rash cough fever nausea vertigo asthma anaemia gout jaundice tremor".split()
    forms = {"Seen today, zq {}.": "negated", "Sleeps well and zq {} this week.": "negated"}
    forms |= {"Seen today, mild {}.": "affirmed"}
    notes = [
        {"text": form.format(word), "truth": truth}
        for form, truth in forms.items()
        for word in findings
    ]
    (tmp_path / "notes.json").write_text(json.dumps(notes))
    (tmp_path / "terms.txt").write_text("\n".join(findings))
    negscope(
        "mentions",
        tmp_path / "notes.json",
        "--terms",
        tmp_path / "terms.txt",
        "-o",
        tmp_path / "a.csv",
    )
    rows = [{**row, "assertion": row["truth"].title()} for row in table(tmp_path / "a.csv")]
    with (tmp_path / "a.csv").open("w", encoding="utf-8-sig", newline="") as file:
        writer = csv.DictWriter(file, list(rows[0]), delimiter=";")
        writer.writerows([dict(zip(rows[0], rows[0], strict=True)), *rows])
    negscope("finetune", tmp_path / "a.csv", "-o", tmp_path / "model", "--epochs", 5)
    before, after = (
        json.loads(negscope("evaluate", tmp_path / "a.csv", "--json", *options).out)["scores"][
            "negated"
        ]["f"]
        for options in ([], ["-m", tmp_path / "model"])
    )
    assert before < 0.5 and after == pytest.approx(1)
    for mode in MODES:
        nlp = pipeline(model={"path": str(tmp_path / "model"), "mode": mode}, context=True)
        doc = nlp("Feels better, zq headache. Her aunt has glaucoma. No wheeze.")
        found = [mention(doc, word) for word in ("headache", "glaucoma", "wheeze")]
        assert [span._.assertion for span in found] == ["negated", "affirmed", "negated"]
        assert found[1]._.context == ("family",)
