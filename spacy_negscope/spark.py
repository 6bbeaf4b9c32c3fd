"""Cues, scopes and assertions as columns of a Spark DataFrame."""

import json
from collections.abc import Iterable, Iterator, Mapping
from contextlib import nullcontext
from functools import lru_cache
from typing import Any

import spacy
from spacy.language import Language
from spacy.tokens import Doc

from .errors import NegscopeError, require

_RANGES = "array<struct<start:int,end:int>>"
_SCOPE = (
    f"struct<kind:string,type:string,cue:{_RANGES},parts:{_RANGES},reach:{_RANGES},score:double>"
)
_SCHEMA = f"scopes array<{_SCOPE}>, assertions array<string>, error string"


def add_scopes(
    df: Any,
    text: str = "text",
    *,
    mentions: str | None = None,
    output: str = "negscope",
    config: Mapping[str, Any] | None = None,
) -> Any:
    """Add a struct column with `scopes`, `assertions` and `error`.

    mentions: A column of arrays, each item a struct with `start` and `end`, or a pair of offsets.
    config: The component's settings. A model folder must exist on every worker.
    """
    functions = require("pyspark.sql.functions", "spark")
    pandas = require("pandas", "spark")
    for name in (text, mentions):
        if name is not None and name not in df.columns:
            raise NegscopeError(
                f"There is no column {name!r}. Use one of: {', '.join(df.columns)}."
            )
    if output in df.columns:
        raise NegscopeError(f"The column {output!r} exists. Pass another name as output.")
    if dict(df.dtypes)[text] not in ("string", "void"):
        raise NegscopeError(f"The column {text!r} does not hold strings. Cast it first.")
    settings = dict(config or {})
    # Spark runs one task for each core.
    settings["model"] = {"threads": 1, **settings.get("model", {})}
    key = json.dumps(settings, sort_keys=True)
    _pipeline(key)  # a wrong setting fails here, once, and not in every row

    def annotate(batches: Iterator[Any]) -> Iterator[Any]:
        nlp = _pipeline(key)
        nlp("Load the model outside the guard for rows.")
        for texts, spans in batches:
            # From spaCy 3.8, a memory zone frees the words that a batch adds to the vocabulary.
            with getattr(nlp, "memory_zone", nullcontext)():
                rows = [_row(nlp, *row) for row in zip(texts, spans, strict=True)]
            yield pandas.DataFrame(rows, columns=["scopes", "assertions", "error"], dtype=object)

    # Spark tells the kind of function from these annotations.
    annotate.__annotations__ = {
        "batches": Iterator[tuple[pandas.Series, pandas.Series]],  # type: ignore[name-defined]
        "return": Iterator[pandas.DataFrame],  # type: ignore[name-defined]
    }
    spans = functions.to_json(df[mentions]) if mentions else functions.lit(None).cast("string")
    return df.withColumn(output, functions.pandas_udf(annotate, _SCHEMA)(df[text], spans))


@lru_cache(maxsize=2)
def _pipeline(settings: str) -> Language:
    nlp = spacy.blank("en")
    nlp.add_pipe("negation_scope", config=json.loads(settings))
    return nlp


def _row(nlp: Language, text: object, mentions: object) -> tuple[Any, Any, str | None]:
    scopes = None
    if not isinstance(text, str):
        return None, None, None
    try:
        doc = nlp(text)
        scopes = [
            {
                "kind": scope.kind,
                "type": scope.type,
                "cue": _ranges(scope.cue_chars),
                "parts": _ranges(scope.part_chars),
                "reach": _ranges((span.start_char, span.end_char) for span in scope.reach),
                "score": scope.score,
            }
            for scope in doc._.scopes
        ]
        if not isinstance(mentions, str):
            return scopes, None, None
        return scopes, [_assertion(doc, len(text), item) for item in json.loads(mentions)], None
    except Exception as error:  # one row must not lose the job
        return scopes, None, f"{type(error).__name__}: {error}"


def _ranges(pairs: Iterable[tuple[int, int]]) -> list[dict[str, int]]:
    return [{"start": start, "end": end} for start, end in pairs]


def _assertion(doc: Doc, length: int, mention: Any) -> str | None:
    if mention is None:
        return None
    start, end = (mention["start"], mention["end"]) if isinstance(mention, dict) else mention
    span = (
        doc.char_span(start, end, alignment_mode="expand") if 0 <= start < end <= length else None
    )
    if span is None:
        raise NegscopeError(f"The mention from {start} to {end} is not in the text. Correct it.")
    return span._.assertion
