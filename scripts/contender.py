"""One system's answers and timings, in a process of its own. It needs only spaCy and that system.

Usage: python contender.py SYSTEM SETTINGS LANG < texts and mentions > answers, both as JSON
"""

import json
import statistics
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import spacy
from spacy.tokens import Doc, Span
from spacy.util import filter_spans

# An assertion, the contexts, and the confidence.
Answer = tuple[str, Any, float | None]
_CONTEXTS = {"family": "is_family", "historical": "is_historical", "conditional": "is_hypothetical"}


def peak_megabytes() -> float | None:
    """That of this process, where the system tells it."""
    if sys.platform == "linux":  # there, getrusage starts from the parent's peak
        return int(Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0]) / 2**10
    if sys.platform == "darwin":
        import resource

        return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20
    return None


def load(nlp: Any, system: str, settings: dict[str, Any]) -> tuple[Any, Callable[[Span], Answer]]:
    """The system's component, and how to read its answer."""
    contexts, scores = settings.get("context"), settings.pop("scores", False)
    if system == "negspacy":
        import negspacy.negation  # noqa: F401
        from negspacy.termsets import termset

        terms = {"neg_termset": termset(f"{nlp.lang}_clinical").get_patterns()}
        return nlp.create_pipe("negex", config=terms), lambda s: (
            "negated" if s._.negex else "affirmed",
            None,
            None,
        )
    if system == "medspacy":
        import medspacy  # noqa: F401

        return nlp.create_pipe("medspacy_context"), lambda s: (
            "negated" if s._.is_negated else "hedged" if s._.is_uncertain else "affirmed",
            [kind for kind, name in _CONTEXTS.items() if s._.get(name)] if contexts else None,
            None,
        )
    return nlp.create_pipe("negation_scope", config=settings), lambda s: (
        s._.assertion,
        s._.context if contexts else None,
        s._.assertion_score if scores else None,
    )


def with_mentions(doc: Doc, mentions: list[list[int]]) -> tuple[Doc, list[Any]]:
    spans: Any = [doc.char_span(a, b, "MENTION", alignment_mode="expand") for a, b in mentions]
    doc.set_ents(filter_spans(spans))
    return doc, spans


def main() -> None:
    system, settings = sys.argv[1], json.loads(sys.argv[2])
    sets = json.load(sys.stdin)
    nlp = spacy.blank(sys.argv[3])
    nlp.add_pipe("sentencizer")
    start = time.perf_counter()
    component, answer = load(nlp, system, settings)
    component(nlp("No fever."))
    result: dict[str, Any] = {"load": time.perf_counter() - start}

    def read(items: list[Any]) -> list[Answer]:
        pairs = [with_mentions(nlp(text), mentions) for text, mentions in items]
        docs = [doc for doc, _ in pairs]
        list(
            component.pipe(docs)
            if len(docs) > 1 and hasattr(component, "pipe")
            else map(component, docs)
        )
        return [answer(span) for _, spans in pairs for span in spans]

    for name, items in sets.items():
        size, times, answers = 1 if name == "latency" else 256, [], []
        processor = time.process_time()
        for first in range(0, len(items), size):
            start = time.perf_counter()
            answers += read(items[first : first + size])
            times.append(time.perf_counter() - start)
        result[name] = {
            "wall": statistics.median(times) if name == "latency" else sum(times),
            "processor": time.process_time() - processor,
            "answers": answers,
        }
    result["megabytes"] = peak_megabytes()
    print("\n" + json.dumps(result))


if __name__ == "__main__":
    main()
