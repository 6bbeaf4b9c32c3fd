import os
import shutil
import sys

import pytest

from spacy_negscope import NegscopeError
from spacy_negscope.spark import add_scopes


@pytest.fixture(scope="module")
def spark():
    if not shutil.which("java"):
        pytest.skip("Spark needs Java")
    from pyspark.sql import SparkSession

    os.environ.update(PYSPARK_PYTHON=sys.executable, SPARK_LOCAL_IP="127.0.0.1")
    session = (
        SparkSession.builder.master("local[2]").config("spark.ui.enabled", False).getOrCreate()
    )
    yield session
    session.stop()


def test_matches_nlp_pipe_and_keeps_every_row(spark, nlp):
    texts = ["🙂 No fever, but it may be flu.", "All is well.", ""]
    rows = [(0, texts[0], [(5, 10), (26, 29)]), (1, texts[1], []), (2, "", None), (3, None, None)]
    rows += [(4, "No rash.", [(3, 99)]), (5, "x" * 1_000_001, None)]
    df = spark.createDataFrame(rows, "id int, note string, found array<struct<start:int,end:int>>")
    results = [row.negscope for row in sorted(add_scopes(df, "note", mentions="found").collect())]
    for result, doc in zip(results, nlp.pipe(texts), strict=False):
        assert [
            (s.type, tuple(map(tuple, s.cue)), tuple(map(tuple, s.parts)), s.score)
            for s in result.scopes
        ] == [(s.type, s.cue_chars, s.part_chars, s.score) for s in doc._.scopes]
    assert [result.assertions for result in results[:3]] == [["negated", "hedged"], [], None]
    assert results[3].scopes is None
    assert [bool(result.error) for result in results] == [False] * 4 + [True] * 2
    assert add_scopes(df.limit(1), "note").first().negscope.assertions is None
    with pytest.raises(NegscopeError, match="id, note, found"):
        add_scopes(df)


def test_the_language_chooses_the_model(spark):
    df = spark.createDataFrame(
        [("Niega disnea.", [[6, 12]])], "text string, found array<array<int>>"
    )
    assert add_scopes(df, mentions="found", lang="es").first().negscope.assertions == ["negated"]


def test_contexts_scores_and_names_as_spark_resolves_them(spark, with_contexts):
    text = "Her aunt has gout."
    df = spark.createDataFrame([(text, [[13, 17]])], "`note.text` string, found array<array<int>>")
    plain = add_scopes(df, "NOTE.TEXT", mentions="Found")
    assert plain.schema["negscope"].dataType.names == ["scopes", "assertions", "error"]
    result = (
        add_scopes(df, "note.text", mentions="found", config={"context": True}, scores=True)
        .first()
        .negscope
    )
    assert (result.mention_contexts, result.contexts[0].kind) == ([["family"]], "family")
    doc = with_contexts(text)
    assert result.assertion_scores == [doc[3:4]._.assertion_score]
    with pytest.raises(NegscopeError, match="exists"):
        add_scopes(df, "note.text", output="FOUND")
