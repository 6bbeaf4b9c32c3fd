import csv
import json
import random

import pytest
from helpers import TRAINING, essence, record, saved

from spacy_negscope import formats, render
from spacy_negscope.core.kinds import kind_and_type
from spacy_negscope.core.records import Mark, Record

SEM = """\
tale 0 0 `` x x * _ _ _
tale 0 1 It x x * _ It _
tale 0 2 was x x * _ was _
tale 0 3 unfun x x * un fun _
tale 0 4 . x x * _ _ _
tale 0 5 '' x x * _ _ _

tale 1 0 I x x * _ I _
tale 1 1 do x x * _ do _
tale 1 2 n't x x * n't _ _
tale 1 3 mind x x * _ mind mind""".replace(" ", "\t")
BIOSCOPE = """<Annotation><Document><DocID> 7 </DocID><sentence id="S1">It is <xcope id="a"><cue
type="speculation" ref="a">either</cue> <xcope id="b"><cue type="negation" ref="b">not</cue>
wet</xcope> <cue type="speculation" ref="a">or</cue> dry</xcope>.</sentence>
</Document></Annotation>"""
SZEGED = """<Annotation><Document><DocID>8</DocID><Sentence>Some <ccue
type="speculation_hypo_doxastic _">believe</ccue> so.</Sentence></Document></Annotation>"""
SFU = """<DOCUMENT><SENTENCE><W>It</W><cue ID="1" type="negation"><W>isn\x92t</W></cue>
<xcope><ref SRC="1"/><W>loud</W></xcope>
<xcope><ref SRC="9"/><W>!</W></xcope></SENTENCE></DOCUMENT>"""


def quoted(path):
    return [
        (item.text, [(m.type, item.words(m.cue), item.words(m.scope)) for m in item.marks])
        for item in formats.read(path)
    ]


@pytest.mark.parametrize(
    ("name", "content", "text", "marks"),
    [
        (
            "a.txt",
            SEM,
            '"It was unfun." I don\'t mind',
            [("negation", "un", "It was … fun"), ("negation", "n't", "I do … mind")],
        ),
        (
            "a.xml",
            BIOSCOPE,
            "It is either not\nwet or dry.",
            [("hedge", "either … or", "either not\nwet or dry"), ("negation", "not", "not\nwet")],
        ),
        ("a.xml", SZEGED, "Some believe so.", [("doxastic", "believe", "")]),
        ("a.xml", SFU, "It isn’t loud!", [("negation", "isn’t", "loud")]),
    ],
    ids=["sem", "bioscope", "szeged", "sfu"],
)
@pytest.mark.parametrize("windows", [False, True])
def test_corpus_readers(tmp_path, name, content, text, marks, windows):
    (tmp_path / name).write_text(
        content, "utf-8-sig" if windows else "utf-8", newline="\r\n" if windows else "\n"
    )
    assert quoted(tmp_path / name) == [(text, marks)]


@pytest.mark.parametrize("name", ["a.ann", "a.ANN"])
def test_brat_corpora(tmp_path, name):
    (tmp_path / "a.txt").write_text("No gout or rash\nCough")
    entities = "T1\tNegation 0 2\tNo\nT2\tSign_symptom 3 7\tgout\n"
    entities += "T3\tSign_symptom 11 15\trash\nT4\tSign_symptom 16 21\tCough\n"
    events = "E1\tNegation:T1 Negates:E2\nE2\tSign_symptom:T2\n"
    events += "E3\tSign_symptom:T3\nE4\tSign_symptom:T4\n"
    (tmp_path / name).write_text(
        entities + events + "R1\tOr Arg1:E3 Arg2:E2\nA1\tPOLARITY E2 NEG\n"
    )
    (item,) = formats.read(tmp_path)
    assert item.words(item.marks[0].reach) == "gout … rash"
    assert [m[:3] for m in item.mentions] == [(3, 7, "negated"), (11, 15, "affirmed")]


def random_record(seed):
    rng = random.Random(seed)
    words = [rng.choice(["a&b", "<i>", "né", "🙂x", '"q"', "word"]) for _ in range(12)]
    text, tokens = "", []
    for word in words:
        tokens.append((len(text), len(text) + len(word)))
        text += word + rng.choice([" ", " ", "\n", "\r\n", "  "])
    marks = []
    for first, last in ((0, 11), (3, 8), (5, 6))[: rng.randint(0, 3)]:
        start = rng.choice([first, first + 1])
        scope = rng.choice([(), ((tokens[start][0], tokens[last][1]),)])
        label = rng.choice(["negation", "hedge", "Odd_type"])
        marks.append(Mark(*kind_and_type(label), (tokens[first],), scope))
    return Record(text, marks, id=f"text {seed}")


@pytest.mark.parametrize("format", ["docbin", "jsonl", "bioscope", "brat", "prodigy"])
def test_round_trips(negscope, tmp_path, format):
    records = [*map(random_record, range(25)), *TRAINING[:5], *TRAINING[6:], Record("")]
    middle = tmp_path / {"docbin": "m.spacy", "bioscope": "m.xml", "brat": "m"}.get(
        format, "m.jsonl"
    )
    assert (
        "cannot hold"
        not in negscope(
            "convert", saved(tmp_path / "a.jsonl", *records), middle, "--to", format
        ).err
    )
    negscope("convert", middle, tmp_path / "b.jsonl")
    copies = list(formats.read(tmp_path / "b.jsonl"))
    assert [(r.id, essence(r)) for r in copies] == [(r.id, essence(r)) for r in records]


def test_sem_round_trip_and_losses(negscope, tmp_path):
    source = saved(tmp_path / "a.jsonl", *TRAINING)
    assert "2 hedges" in negscope("convert", source, tmp_path / "a.sem").err
    expected = [(text, [m for m in marks if m[0] == "negation"]) for text, marks in quoted(source)]
    assert quoted(tmp_path / "a.sem") == expected


def test_xml_says_what_it_cannot_hold(negscope, tmp_path):
    crossing = record("a no b may c d", ("negation", "no", "b may c"), ("hedge", "may", "c d"))
    source = saved(tmp_path / "a.jsonl", TRAINING[5], crossing)
    message = negscope("convert", source, tmp_path / "a.xml").err
    assert "1 gaps in scopes" in message and "1 crossing scopes" in message
    assert len(quoted(tmp_path / "a.xml")) == 2


@pytest.mark.parametrize(
    "content",
    [
        'id,text\n1,"No rash, no itch"\n',
        '\ufeffID;Text\r\n\r\n1;"No rash, no itch"\r\n;\r\n',
        "Ward 4 export\n\nid\tTEXT \n1\tNo rash, no itch\n",
        "sep=;\nid;text;\n1;No rash, no itch;\n",
    ],
)
def test_csv_as_people_save_it(negscope, tmp_path, content):
    (tmp_path / "a.csv").write_text(content, "utf-8", newline="")
    negscope("annotate", tmp_path / "a.csv", "-o", tmp_path / "out.jsonl")
    (item,) = formats.read(tmp_path / "out.jsonl")
    assert (item.id, item.text, len(item.marks)) == ("1", "No rash, no itch", 2)


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.jsonl", b'{"text": "ok"}\n\n{"text": \n', "line 3: broken JSON"),
        ("a.jsonl", b'{"body": "ok"}\n', "line 1: found no key 'text'"),
        (
            "a.jsonl",
            b'{"text": "ok", "scopes": [{"type": "negation", "cue": [[0, 9]]}]}',
            "line 1: [0, 9]",
        ),
        ("a.jsonl", b'{"text": "ok", "scopes": [{"scope": []}]}', "cannot be 'scope'"),
        ("a.jsonl", b'{"negscope": 3, "text": "ok"}', "Upgrade"),
        ("a.csv", b"id,text\n1,ok\n2,a,b\n", "line 3: found 3 cells"),
        ("a.csv", b'id,text\n1,"open\n2,b\n', "line 2: unexpected end"),
        ("a.csv", b"id,note\n1,ok\n", "--column"),
        ("a.txt", b"fine\ncaf\xe9", "line 2: this is not UTF-8"),
        ("a.sem", b"t\t0\t0\ta\tx\tx\tx\t***\nt\t0\t1\tb\n", "line 2: found 4 columns"),
        ("a.xml", b"<Annotation>\n<a></Annotation>", "line 2"),
        ("a.xml", b'<!DOCTYPE a [<!ENTITY e "x">]><Annotation>&e;</Annotation>', "entities"),
        ("a.spacy", b"junk", "no DocBin"),
    ],
)
def test_bad_input_is_named_and_spares_the_output(negscope, tmp_path, name, content, message):
    (tmp_path / name).write_bytes(content)
    (tmp_path / "out.jsonl").write_text("old")
    error = negscope("annotate", tmp_path / name, "-o", tmp_path / "out.jsonl", fails=True).err
    assert name in error and message in error
    assert (tmp_path / "out.jsonl").read_text() == "old" and len(list(tmp_path.iterdir())) == 2


def test_text_stays_text(negscope, tmp_path, nlp):
    text = "=1+1 is not <script>alert(1)</script>"
    negscope("annotate", text, "-o", tmp_path / "a.csv")
    with (tmp_path / "a.csv").open(encoding="utf-8-sig") as file:
        assert next(csv.DictReader(file))["text"] == "'" + text
    negscope("annotate", text, "-o", tmp_path / "a.html")
    for page in ((tmp_path / "a.html").read_text("utf-8"), render(nlp(text))._repr_html_()):
        assert "<script" not in page and "&lt;script" in page and "1 negation" in page


def test_annotate_a_folder_in_two_processes(negscope, tmp_path):
    (tmp_path / "in").mkdir()
    for number in range(3):
        (tmp_path / "in" / f"{number}.txt").write_text("No rash. " * number)
    (tmp_path / "in" / "scan.png").write_bytes(b"\x89")
    assert (
        "1 files of other formats"
        in negscope("annotate", tmp_path / "in", "-o", tmp_path / "a.spacy", "-n", 2).err
    )
    assert [len(item.marks) for item in formats.read(tmp_path / "a.spacy")] == [0, 1, 2]
    assert "does not exist" in negscope("annotate", "missing.txt", fails=True).err


def test_a_folder_is_read_without_its_output_and_hidden_files(negscope, tmp_path):
    (tmp_path / ".cache").mkdir()
    for name in ("a.txt", ".cache/a.txt"):
        (tmp_path / name).write_text("No rash.")
    for _ in range(2):
        negscope("annotate", tmp_path, "-o", tmp_path / "out.jsonl")
    assert len(list(formats.read(tmp_path / "out.jsonl"))) == 1
    negscope("annotate", tmp_path, "-o", tmp_path / "a.txt", fails=True)
    assert (tmp_path / "a.txt").read_text() == "No rash."


@pytest.mark.parametrize("name", ["a.xml", "brat"])
def test_what_is_not_annotated_stays_unknown(tmp_path, name):
    records = [
        TRAINING[0],
        record("Maybe.", ("hedge", "Maybe", ""), layers=frozenset(["hedge_cue"])),
    ]
    assert [r.layers for r in formats.read(saved(tmp_path / name, *records))] == [
        r.layers for r in records
    ]


def test_prodigy_spans_as_people_label_them(tmp_path):
    spans = [{"start": 0, "end": 2, "label": "NEG"}, {"start": 3, "end": 7, "label": "NEG_SCOPE"}]
    (tmp_path / "a.jsonl").write_text(json.dumps({"text": "No rash", "spans": spans}))
    assert quoted(tmp_path / "a.jsonl") == [("No rash", [("negation", "No", "rash")])]


def test_least_certain_sentences_come_first(negscope, tmp_path):
    text = "All is well. No rash. It could be seen, or possibly felt, without much help."
    negscope("annotate", text, "--least-certain", "-o", tmp_path / "a.jsonl", "--to", "prodigy")
    tasks = [json.loads(line) for line in (tmp_path / "a.jsonl").read_text().splitlines()]
    assert tasks[0]["meta"]["score"] < tasks[1]["meta"]["score"]
    assert tasks[2]["text"] == "All is well."
