import gzip
import json

import pytest
import spacy
from helpers import table
from spacy.tokens import DocBin

from spacy_negscope import NegscopeError, find_mentions

NOTES = """\
note_id,patient,score,text
001,0042,7,"No pneumonia.\r\nHas a Chest  Infection and gout."
002,0042,8,Her aunt had pneumonia.
003,0043,9,All is well.
004,0044,1,=Possible pneumonia <b>today</b>.
"""
TERMS = "label,term\nlung,pneumonia\nlung,chest infection\ngerm,infection\njoint,gout\n"
OURS = "id label term start end assertion context score cues sentence".split()


@pytest.fixture
def mentions(negscope, tmp_path):
    (tmp_path / "notes.csv").write_text(NOTES, newline="")
    (tmp_path / "terms.csv").write_text(TERMS)

    def run(output, *options, source="notes.csv", **settings):
        target = output if output == "-" else tmp_path / output
        return negscope(
            "mentions",
            tmp_path / source,
            "--terms",
            tmp_path / "terms.csv",
            "-o",
            target,
            *options,
            **settings,
        )

    return run


def test_a_row_for_each_mention(mentions, tmp_path):
    mentions("a.csv")
    rows = table(tmp_path / "a.csv")
    assert list(rows[0]) == ["note_id", "patient", "input_score", *OURS]
    assert [
        [row[name] for name in ("id", "label", "term", "assertion", "context", "cues")]
        for row in rows
    ] == [
        ["001", "lung", "pneumonia", "negated", "", "No"],
        ["001", "lung", "Chest  Infection", "affirmed", "", ""],
        ["001", "joint", "gout", "affirmed", "", ""],
        ["002", "lung", "pneumonia", "affirmed", "family", "aunt"],
        ["004", "lung", "pneumonia", "hedged", "", rows[4]["cues"]],
    ]
    assert (rows[1]["start"], rows[1]["sentence"]) == ("21", "Has a Chest  Infection and gout.")
    assert rows[4]["sentence"].startswith("'=") and 0.5 < float(rows[0]["score"]) < 1
    assert mentions("-").out.splitlines()[1].startswith("001,0042,7,001,lung")


def test_a_row_for_each_patient_and_label(mentions, tmp_path):
    mentions("a.csv", "--per", "Patient")
    rows = [row for row in table(tmp_path / "a.csv") if row["label"] == "lung"]
    assert [
        [row[name] for name in ("Patient", "verdict", "mentions", "negated", "family", "term")]
        for row in rows
    ] == [
        ["0042", "affirmed", "3", "1", "1", "Chest  Infection"],
        ["0043", "none", "0", "0", "0", ""],
        ["0044", "hedged", "1", "0", "0", "pneumonia"],
    ]
    assert "no column 'mrn'" in mentions("a.csv", "--per", "mrn", fails=True).err


@pytest.mark.parametrize("suffix", [".tsv", ".xlsx", ".parquet", ".json", ".jsonl", ".csv.gz"])
def test_each_table_is_written_and_read_back(mentions, negscope, tmp_path, suffix):
    mentions(f"a{suffix}")
    options = ["--column", "sentence", "--id-column", "patient"]
    mentions("b.json", *options, source=f"a{suffix}")
    rows = json.loads((tmp_path / "b.json").read_text())
    assert (rows[0]["id"], rows[0]["note_id"], rows[0]["input_assertion"]) == (
        "0042",
        "001",
        "negated",
    )
    scores = json.loads(negscope("evaluate", tmp_path / f"a{suffix}", "--json").out)["scores"]
    assert [scores[name]["f"] for name in ("negated", "family")] == [1, 1]


def test_text_stays_text_in_excel_and_on_the_page(mentions, tmp_path):
    import openpyxl

    mentions("a.xlsx")
    last = list(openpyxl.load_workbook(tmp_path / "a.xlsx").active.iter_rows())[-1]
    assert [(cell.value[:4], cell.data_type) for cell in (last[1], last[-1])] == [
        ("0044", "s"),
        ("=Pos", "s"),
    ]
    mentions("a.html")
    page = (tmp_path / "a.html").read_text("utf-8")
    items = json.loads(page.split('id="data">')[1].split("</script>")[0])
    assert "<b>" not in page and len(items) == 5
    assert [item["score"] for item in items] == sorted(item["score"] for item in items)
    assert any(["No", "cue"] in item["pieces"] for item in items)


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("t.txt", "\ufeffPNEUMONIA\r\n\r\n"),
        ("t.txt", "pneumonia\tpneumonia\n"),
        ("t.csv", "Our terms\n\nTerm;Label\npneumonia;pneumonia\n;\n"),
        ("t.jsonl", '{"label": "pneumonia", "pattern": [{"LOWER": "pneumonia"}]}'),
    ],
)
def test_terms_as_people_save_them(tmp_path, name, content):
    (tmp_path / name).write_text(content, "utf-8", newline="")
    (row,) = find_mentions(["No bronchopneumonia, no Pneumonia."], tmp_path / name)
    assert (row["label"].lower(), row["start"], row["assertion"]) == ("pneumonia", 24, "negated")


@pytest.mark.parametrize(
    "content",
    [
        "label,term,synonym 1,synonym 2\nlung,pneumonia,chest infection,\n",
        "Category,Synonyms\nlung,pneumonia; chest infection\n",
        'label, term\nlung, pneumonia\nlung, "chest infection"\n',
    ],
)
def test_synonyms_in_any_layout(tmp_path, content):
    (tmp_path / "t.csv").write_text(content)
    rows = find_mentions(["Pneumonia, or a chest infection."], tmp_path / "t.csv")
    assert [row["label"] for row in rows] == ["lung", "lung"]


def test_what_is_not_read_or_not_found_is_named(mentions, tmp_path):
    assert "Mentions found: 5.\nLabels never found: 'germ'\n" in mentions("a.csv").err
    (tmp_path / "t.csv").write_text("diagnosis,keyword\nlung,pneumonia\n")
    with pytest.warns(UserWarning, match="'diagnosis'.*'label'"):
        assert len(list(find_mentions(["A keyword, pneumonia."], tmp_path / "t.csv"))) == 1
    (tmp_path / "t.jsonl").write_text('{"label": "x", "pattern": [{"LEMMA": "stroke"}]}')
    with pytest.raises(NegscopeError, match="line 1: .*--pipeline"):
        list(find_mentions(["Strokes."], tmp_path / "t.jsonl"))


def test_the_encoding_is_that_of_the_notes_alone(mentions, tmp_path):
    (tmp_path / "n.csv").write_text("text\nNo café spots.\n", "cp1252")
    (tmp_path / "terms.csv").write_text("label,term\nskin,café spots\n", "utf-8-sig")
    assert ",skin,café spots," in mentions("-", "--encoding", "cp1252", source="n.csv").out
    (tmp_path / "terms.csv").write_text("label,term\nskin,café spots\n", "cp1252")
    assert "line 2: this is not UTF-8 text. Save" in mentions("-", fails=True).err


def test_a_space_after_each_comma(mentions, tmp_path):
    (tmp_path / "n.csv").write_text('mrn, ward, text\n1, 007, "No rash, no gout"\n')
    assert mentions("-", source="n.csv").out.splitlines()[1].startswith("1,007,n.csv:2,joint")
    (tmp_path / "n.csv").write_text("mrn, channel, note\n1, phone, Gout\n2, text, Gout\n")
    assert "has no column 'text'" in mentions("-", source="n.csv", fails=True).err


def test_only_the_columns_that_clash_are_renamed():
    (row,) = find_mentions([{"label": 1, "input_label": 2, "text": "Gout."}], ["gout"])
    assert (row["input_input_label"], row["input_label"], row["label"]) == (1, 2, "gout")


def test_offsets_and_entities_in_place_of_terms(negscope, tmp_path):
    ner = spacy.blank("en")
    ner.add_pipe("entity_ruler").add_patterns([{"label": "SIGN", "pattern": "rash"}])
    ner.to_disk(tmp_path / "ner")
    DocBin(docs=[ner("No rash.")]).to_disk(tmp_path / "a.spacy")
    (tmp_path / "a.txt").write_text("No rash.")
    (tmp_path / "a.csv").write_text("text,start,end,label\nNo rash.,3,7,SIGN\n")
    (tmp_path / "a.jsonl").write_text(
        '{"text": "No rash.", "spans": [{"start": 3, "end": 7, "label": "SIGN"}]}'
    )
    for name, *options in (
        ["a.spacy"],
        ["a.csv"],
        ["a.jsonl"],
        ["a.txt", "--pipeline", tmp_path / "ner"],
    ):
        row = json.loads(negscope("mentions", tmp_path / name, *options, "--to", "jsonl").out)
        assert (row["label"], row["term"], row["assertion"]) == ("SIGN", "rash", "negated")
    assert "--terms" in negscope("mentions", tmp_path / "a.txt", fails=True).err


def test_the_function_is_lazy_and_spares_the_model_texts_without_a_match(monkeypatch):
    from spacy_negscope.pipeline.component import NegationScope

    seen, predict = [], NegationScope.predict
    monkeypatch.setattr(
        NegationScope,
        "predict",
        lambda self, docs: seen.extend(d.text for d in docs) or predict(self, docs),
    )
    endless = (
        {"text": "No gout." if number % 2 else "No rash.", "n": number} for number in range(10**9)
    )
    assert next(find_mentions(endless, {"joint": ["gout"]}, mode="fast"))["n"] == 1
    assert set(seen) - {""} == {"No gout."}
    with pytest.raises(NegscopeError, match="Row 2.*'text'"):
        list(find_mentions(["Gout.", {"body": "Gout."}], ["gout"]))


def test_cues_from_files_and_a_compressed_input_in_another_encoding(mentions, tmp_path):
    (tmp_path / "n.csv.gz").write_bytes(
        gzip.compress("text\nCafé. Nsf gout. No show pneumonia.\n".encode("cp1252"))
    )
    (tmp_path / "extra.csv").write_text("negation,nsf\n")
    (tmp_path / "ignore.txt").write_text("no show\n")
    options = ["--extra-cues", tmp_path / "extra.csv", "--ignore-cues", tmp_path / "ignore.txt"]
    assert "--encoding" in mentions("a.csv", source="n.csv.gz", fails=True).err
    mentions("a.csv", *options, "--encoding", "cp1252", "--mode", "full", source="n.csv.gz")
    assert [row["assertion"] for row in table(tmp_path / "a.csv")] == ["negated", "affirmed"]
