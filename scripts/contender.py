"""One system's answers and timings for benchmark.py. It needs only spaCy and that system.

Usage: python contender.py SYSTEM MODEL < texts and mentions as JSON > answers as JSON
"""

import json
import resource
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import spacy
from spacy.tokens import Doc, Span
from spacy.util import filter_spans


def load(nlp: Any, system: str, model: str) -> tuple[Any, Callable[[Span], str]]:
    """The system's component, and how to read its answer."""
    if system == "negspacy":
        import negspacy.negation  # noqa: F401

        return nlp.create_pipe("negex"), lambda span: "negated" if span._.negex else "affirmed"
    if system == "medspacy":
        import medspacy  # noqa: F401

        def answer(span: Span) -> str:
            return (
                "negated" if span._.is_negated else "hedged" if span._.is_uncertain else "affirmed"
            )

        return nlp.create_pipe("medspacy_context"), answer
    settings = {"path": model, "gate": system != "ours, no gate"}
    component = nlp.create_pipe("negation_scope", config={"model": settings})
    return component, lambda span: span._.assertion


def with_mentions(doc: Doc, mentions: list[list[int]]) -> tuple[Doc, list[Span]]:
    spans = [doc.char_span(a, b, "MENTION", alignment_mode="expand") for a, b in mentions]
    found = [span for span in spans if span is not None]
    doc.set_ents(filter_spans(found))
    return doc, found


def main() -> None:
    system, model = sys.argv[1:]
    sets = json.load(sys.stdin)
    nlp = spacy.blank("en")
    nlp.add_pipe("sentencizer")
    start = time.perf_counter()
    component, answer = load(nlp, system, model)
    component(nlp("No fever."))
    result: dict[str, Any] = {"load": time.perf_counter() - start}
    for name, items in sets.items():
        start = time.perf_counter()
        pairs = [with_mentions(nlp(text), mentions) for text, mentions in items]
        docs = (doc for doc, _ in pairs)
        list(component.pipe(docs) if hasattr(component, "pipe") else map(component, docs))
        answers = [answer(span) for _, spans in pairs for span in spans]
        result[name] = {"seconds": time.perf_counter() - start, "answers": answers}
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss  # in bytes on macOS
    if sys.platform == "linux":  # there, that figure starts from the parent's
        peak = int(Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0]) * 2**10
    result["megabytes"] = peak / 2**20
    print("\n" + json.dumps(result))


if __name__ == "__main__":
    main()
