"""Users' files: none is destroyed, and none is misread in silence."""

import gzip
import io
import json
import os
import sys
from dataclasses import replace

import pytest
from helpers import TRAINING, record, saved

from spacy_negscope import formats
from spacy_negscope.core import files


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def annotate(negscope, tmp_path):
    def run(name, content, *options):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return list(
            map(json.loads, negscope("annotate", name, "-o", "-", *options).out.splitlines())
        )

    return run


@pytest.mark.parametrize(
    "command",
    [
        "evaluate d/gold.jsonl -o d/gold.jsonl",
        "convert d/a.csv d/a.csv",
        "convert d d/gold.jsonl",
        "annotate d -o d/a.csv",
        "annotate d -o d/gold.jsonl",
        "annotate d/a.csv -o link.csv",
        "mentions d/gold.jsonl --terms d/a.csv -o d/a.csv",
        "merge d/gold.jsonl d/gold.jsonl -o d/../d/gold.jsonl",
        "stats d/gold.jsonl -o d/gold.jsonl",
        "finetune d/gold.jsonl -o d",
    ],
)
def test_no_command_replaces_its_input(negscope, tmp_path, command):
    gold = saved(tmp_path / "d" / "gold.jsonl", *TRAINING).read_bytes()
    (tmp_path / "d" / "a.csv").write_text("text\nNo rash.\n")
    (tmp_path / "link.csv").symlink_to(tmp_path / "d" / "a.csv")
    assert "Name another output" in negscope(*command.split(), fails=True).err
    assert (tmp_path / "d" / "gold.jsonl").read_bytes() == gold
    assert (tmp_path / "d" / "a.csv").read_text() == "text\nNo rash.\n"


def test_a_cell_that_reads_text_is_no_header(negscope, tmp_path):
    (tmp_path / "a.csv").write_text("note_id,channel,note_text\n1,text,No rash.\n2,phone,Cough.\n")
    assert "['note_id', 'channel', 'note_text']" in negscope("annotate", "a.csv", fails=True).err


def test_unpaired_quotes_in_a_tsv_are_text(annotate):
    texts = ['"No rash', 'A 2" cut', 'She said "no', 'Fine"']
    content = "id\ttext\n" + "".join(f"{n}\t{text}\n" for n, text in enumerate(texts))
    assert [line["text"] for line in annotate("a.tsv", content)] == texts


@pytest.mark.parametrize("name", ["a.spacy", "a.jsonl", "a.xml", "brat", "prodigy"])
def test_a_convention_is_kept(tmp_path, name):
    gold = replace(TRAINING[0], conventions={"negation": "sherlock"})
    format = "prodigy" if name == "prodigy" else None
    formats.write([gold], tmp_path / name, format)
    assert next(formats.read(tmp_path / name, format)).conventions["negation"] == "sherlock"


def test_sem_columns_say_that_they_change_the_convention(negscope, tmp_path):
    source = saved(tmp_path / "a.jsonl", replace(TRAINING[0], conventions={"negation": "bioscope"}))
    assert "read as Sherlock's" in negscope("convert", source, "a.sem").err


def test_a_folder_with_a_table_and_unknown_brat_entities(negscope, tmp_path):
    (tmp_path / "d" / "sub").mkdir(parents=True)
    (tmp_path / "d" / "notes.csv").write_text("text\nNo rash.\n")
    (tmp_path / "d" / "sub" / "a.txt").write_text("Sin tos")
    (tmp_path / "d" / "sub" / "a.ann").write_text("T1\tMarca 0 3\tSin\n")
    assert "1 BRAT entities named Marca" in negscope("convert", "d", "a.jsonl").err
    assert sorted(item.text for item in formats.read(tmp_path / "a.jsonl")) == [
        "No rash.",
        "Sin tos",
    ]


def test_entities_become_mentions_with_our_answers_and_keys_are_kept(annotate):
    lines = [
        {"text": "No fever", "spans": [{"start": 3, "end": 8, "label": "SYMPTOM"}], "mrn": "77"},
        {"text": "No fever", "mentions": [[3, 8]]},
        {"text": "No fever", "mentions": [[3, 8, "affirmed"]]},
    ]
    found = [annotate("a.jsonl", json.dumps(line))[0] for line in lines]
    assert [line["mentions"] for line in found] == [[[3, 8, "negated"]]] * 3
    assert found[0]["meta"]["mrn"] == "77" and len(found[0]["scopes"]) == 1
    own = {"mentions": ["bob"], "sentences": 2, "partial": True, "score": "N/A"}
    assert annotate("a.jsonl", json.dumps({"text": "Hi", **own}))[0]["meta"] == own


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ('{"text": "ok", "by": "\\ud800"}', "surrogate"),
        (
            '{"text": "no", "scopes": [{"type": "negation", "cue": [[0, 2]], "score": "N/A"}]}',
            "number",
        ),
        (
            '{"text": "no", "scopes": [{"kind": "hedge", "type": "negation", "cue": [[0, 2]]}]}',
            "cannot have",
        ),
    ],
)
def test_a_bad_value_is_named_with_its_line(negscope, tmp_path, line, message):
    (tmp_path / "a.jsonl").write_text(f'{{"text": "ok"}}\n{line}\n')
    error = negscope("convert", "a.jsonl", "b.jsonl", fails=True).err
    assert "a.jsonl, line 2" in error and message in error


def test_a_scopes_kind_is_honoured(tmp_path):
    scopes = [
        {"kind": "negation", "type": "negated", "cue": [[0, 2]]},
        {"type": "family", "cue": [[3, 7]]},
    ]
    (tmp_path / "a.jsonl").write_text(json.dumps({"text": "no aunt", "scopes": scopes}))
    assert [mark.kind for mark in next(formats.read(tmp_path / "a.jsonl")).marks] == [
        "negation",
        "family",
    ]


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
def test_other_encodings(annotate, negscope, encoding):
    content = "text\nNo café\n".encode(encoding)
    assert annotate("a.csv", content, "--encoding", encoding)[0]["text"] == "No café"
    assert "--encoding" in negscope("annotate", "a.csv", fails=True).err


def test_a_gzip_that_grows_too_much_is_refused(negscope, tmp_path, monkeypatch):
    monkeypatch.setattr(files, "_MOST_UNPACKED", 2**20)
    (tmp_path / "a.txt.gz").write_bytes(gzip.compress(b"a" * 2**22))
    assert "limit" in negscope("annotate", "a.txt.gz", fails=True).err


def test_a_missing_extra_names_itself(negscope, monkeypatch):
    monkeypatch.setitem(sys.modules, "xlsxwriter", None)
    assert "'excel' extra" in negscope("annotate", "No rash.", "-o", "a.xlsx", fails=True).err


def test_a_missing_folder_is_not_read_as_a_text_in_silence(negscope):
    assert "no file has that name" in negscope("annotate", "clinic notes", "-o", "a.jsonl").err


@pytest.mark.skipif(os.name != "posix", reason="it checks modes")
def test_an_outputs_mode_and_link_are_kept(negscope, tmp_path):
    (tmp_path / "real.jsonl").touch(0o600)
    (tmp_path / "link.jsonl").symlink_to("real.jsonl")
    negscope("annotate", "No rash.", "-o", "link.jsonl")
    assert (tmp_path / "link.jsonl").is_symlink() and "rash" in (
        tmp_path / "real.jsonl"
    ).read_text()
    assert (tmp_path / "real.jsonl").stat().st_mode & 0o777 == 0o600


def test_brat_files_are_as_brat_has_them(tmp_path):
    gold = record("\ufeffno a\fb\x85c\u2028d", ("negation", "no", "a\fb\x85c\u2028d"))
    folder = saved(tmp_path / "brat", gold)
    lines = next(folder.glob("*.ann")).read_text("utf-8").splitlines()
    assert lines[:2] == ["T1\tCue_negation 1 3\tno", "T2\tScope 4 5;6 7;8 9;10 11\ta b c d"]
    (copy,) = formats.read(folder)
    assert (copy.text, copy.marks[0].scope) == (gold.text, gold.marks[0].scope)


def test_a_console_that_lacks_a_character(negscope, monkeypatch):
    console = io.TextIOWrapper(io.BytesIO(), "cp1252", write_through=True)
    monkeypatch.setattr(sys, "stdout", console)
    negscope("annotate", "No fever ≥ 38.")
    assert b"No fever \\u2265 38." in console.buffer.getvalue()
