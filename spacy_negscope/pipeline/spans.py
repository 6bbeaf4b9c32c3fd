"""The span getter that makes spacy-transformers read text as an exported model will."""

from collections.abc import Iterable
from dataclasses import dataclass

from spacy.tokens import Doc, Span

from ..lang import profile_of
from ..runtime.pieces import LINE_MARK
from ..runtime.windows import make_windows, plain_breaks


class _LinedSpan(Span):
    """Shows the tokenizer its line breaks, which most would drop."""

    @property
    def text(self) -> str:
        return plain_breaks(super().text).replace("\n", LINE_MARK)


@dataclass(frozen=True)
class WindowSpans:
    edition: int
    line_marks: bool

    def __call__(self, docs: Iterable[Doc]) -> list[list[Span]]:
        batch = list(docs)
        windows = make_windows(batch, profile_of(batch[0].lang_ if batch else ""), self.edition)
        tokens, bounds = windows.rows.tokens, windows.bounds
        make = _LinedSpan if self.line_marks else Span
        spans: list[list[Span]] = [[] for _ in batch]
        for doc, first, last in zip(
            windows.docs, tokens[bounds[:-1]], tokens[bounds[1:] - 1], strict=True
        ):
            spans[doc].append(make(batch[doc], int(first), int(last) + 1))
        # The transformer component fails on a batch of blank Docs that has no span at all.
        return [own or [doc[:]] * bool(doc) for own, doc in zip(spans, batch, strict=True)]
