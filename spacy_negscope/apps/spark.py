"""Cues, scopes and assertions as columns of a Spark DataFrame."""

import json
from collections.abc import Iterable, Iterator, Mapping
from functools import lru_cache
from typing import Any

import spacy
from spacy.language import Language
from spacy.tokens import Doc, Span
from spacy.util import minibatch

from ..core.errors import NegscopeError, require
from ..core.kinds import CONTEXT
from ..pipeline import extensions
from ..pipeline.storage import read_marks
from .prediction import bounded_vocabulary

_RANGES = "array<struct<start:int,end:int>>"
_SCOPE = (
    f"struct<kind:string,type:string,cue:{_RANGES},parts:{_RANGES},reach:{_RANGES},score:double>"
)
_CONTEXT = f"struct<kind:string,cue:{_RANGES},reach:{_RANGES},score:double>"
_FIELDS = {"scopes": f"array<{_SCOPE}>", "assertions": "array<string>", "error": "string"}
_CONTEXT_FIELDS = {"contexts": f"array<{_CONTEXT}>", "mention_contexts": "array<array<string>>"}
_SCORE_FIELDS = {"assertion_scores": "array<double>"}
_GETTERS = {
    "assertions": extensions.assertion,
    "mention_contexts": lambda span: list(extensions.context(span)),
    "assertion_scores": extensions.assertion_score,
}
_BATCH = 64


def add_scopes(
    df: Any,
    text: str = "text",
    *,
    mentions: str | None = None,
    output: str = "negscope",
    config: Mapping[str, Any] | None = None,
    lang: str = "en",
    scores: bool = False,
) -> Any:
    """Add a struct column with `scopes`, `assertions` and `error`.

    mentions: A column of arrays, each item a struct with `start` and `end`, or a pair of offsets.
    config: The component's settings. A model folder must exist on every worker.
    scores: Whether to add the confidence of each mention's assertion.
    """
    functions = require("pyspark.sql.functions", "spark")
    pandas = require("pandas", "spark")
    texts = _column(df, text)
    spans = (
        functions.to_json(_column(df, mentions)) if mentions else functions.lit(None).cast("string")
    )
    if _named(df, output):
        raise NegscopeError(f"The column {output!r} exists. Pass another name as output.")
    if df.select(texts).dtypes[0][1] not in ("string", "void"):
        raise NegscopeError(f"The column {text!r} does not hold strings. Cast it first.")
    settings = dict(config or {})
    # Spark runs one task for each core.
    settings["model"] = {"threads": 1, **settings.get("model", {})}
    key = json.dumps(settings, sort_keys=True)
    fields = (
        _FIELDS
        | (_CONTEXT_FIELDS if settings.get("context") else {})
        | (_SCORE_FIELDS if scores else {})
    )
    _pipeline(lang, key)  # a wrong setting fails here, once, and not in every row

    def annotate(batches: Iterator[Any]) -> Iterator[Any]:
        nlp = _pipeline(lang, key)
        nlp("Load the model outside the guard for rows.")
        for batch in batches:
            rows = []
            for some in minibatch(zip(*batch, strict=True), _BATCH):
                with bounded_vocabulary(nlp):
                    rows += _rows(nlp, some, list(fields))
            yield pandas.DataFrame(rows, columns=list(fields), dtype=object)

    # Spark tells the kind of function from these annotations.
    annotate.__annotations__ = {
        "batches": Iterator[tuple[pandas.Series, pandas.Series]],  # type: ignore[name-defined]
        "return": Iterator[pandas.DataFrame],  # type: ignore[name-defined]
    }
    schema = ", ".join(map(" ".join, fields.items()))
    return df.withColumn(output, functions.pandas_udf(annotate, schema)(texts, spans))


def _named(df: Any, name: str) -> list[str]:
    exact = df.sparkSession.conf.get("spark.sql.caseSensitive").lower() == "true"
    return [own for own in df.columns if own == name or (not exact and own.lower() == name.lower())]


def _column(df: Any, name: str) -> Any:
    """The column of that name, dots and all, or else what Spark makes of it: a struct's field."""
    try:
        column = df[f"`{name.replace('`', '``')}`" if _named(df, name) else name]
        _ = df.select(column).schema
    except require("pyspark.errors", "spark").AnalysisException:
        raise NegscopeError(
            f"There is no single column {name!r}. Use one of: {', '.join(df.columns)}."
        ) from None
    return column


@lru_cache(maxsize=2)
def _pipeline(lang: str, settings: str) -> Language:
    nlp = spacy.blank(lang)
    nlp.add_pipe("negation_scope", config=json.loads(settings))
    return nlp


def _rows(nlp: Language, inputs: list[tuple[Any, Any]], fields: list[str]) -> list[list[Any]]:
    """One row must not lose the job, so a batch that fails is read again row by row."""
    rows: list[dict[str, Any]] = [{} for _ in inputs]
    try:
        present = [
            (row, *pair) for row, pair in zip(rows, inputs, strict=True) if isinstance(pair[0], str)
        ]
        docs = nlp.pipe(text for _, text, _ in present)
        for (row, text, mentions), doc in zip(present, docs, strict=True):
            _fill(row, doc, len(text), mentions, fields)
    except Exception as error:
        if len(inputs) > 1:
            return [row for pair in inputs for row in _rows(nlp, [pair], fields)]
        rows[0]["error"] = f"{type(error).__name__}: {error}"
    return [[row.get(name) for name in fields] for row in rows]


def _fill(row: dict[str, Any], doc: Doc, length: int, mentions: Any, fields: list[str]) -> None:
    row["scopes"] = [
        {
            "kind": scope.kind,
            "type": scope.type,
            "cue": _ranges(scope.cue_chars),
            "parts": _ranges(scope.part_chars),
            "reach": _ranges((span.start_char, span.end_char) for span in scope.reach),
            "score": scope.score,
        }
        for scope in extensions.scopes(doc)
    ]
    row["contexts"] = [
        {
            "kind": mark.kind,
            "cue": _ranges(mark.cue),
            "reach": _ranges(mark.reach),
            "score": mark.score,
        }
        for mark in read_marks(doc, [CONTEXT])
    ]
    if isinstance(mentions, str):
        spans = [
            None if item is None else _span(doc, length, item) for item in json.loads(mentions)
        ]
        for name in _GETTERS.keys() & fields:
            row[name] = [None if span is None else _GETTERS[name](span) for span in spans]


def _ranges(pairs: Iterable[tuple[int, int]]) -> list[dict[str, int]]:
    return [{"start": start, "end": end} for start, end in pairs]


def _span(doc: Doc, length: int, mention: Any) -> Span:
    start, end = (mention["start"], mention["end"]) if isinstance(mention, dict) else mention
    span = (
        doc.char_span(start, end, alignment_mode="expand") if 0 <= start < end <= length else None
    )
    if span is None:
        raise NegscopeError(f"The mention from {start} to {end} is not in the text. Correct it.")
    return span
