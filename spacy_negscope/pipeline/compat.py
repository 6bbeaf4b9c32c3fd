"""Answers under the attribute names of negspacy and medspaCy."""

from collections.abc import Sequence

from spacy.tokens import Doc, Span

from ..assertion import HEDGED, NEGATED
from ..errors import check_choice
from ..records import LAYERS
from .extensions import assertion


def is_negated(span: Span) -> bool:
    return assertion(span) == NEGATED


def is_uncertain(span: Span) -> bool:
    return assertion(span) == HEDGED


_GETTERS = {
    "negspacy": {"negex": is_negated},
    "medspacy": {"is_negated": is_negated, "is_uncertain": is_uncertain},
}


class Compat:
    def __init__(self, peers: Sequence[str]):
        for peer in peers:
            check_choice("An item of compat", peer, tuple(_GETTERS))
        self.getters = {name: getter for peer in peers for name, getter in _GETTERS[peer].items()}
        self._register()

    def _register(self) -> None:
        for name, getter in self.getters.items():
            if not Span.has_extension(name):
                Span.set_extension(name, getter=getter)

    def write(self, doc: Doc) -> None:
        """Where a peer has registered a plain value, set it on entities and grouped spans."""
        self._register()
        for name, getter in self.getters.items():
            _, _, registered_getter, setter = Span.get_extension(name)
            if registered_getter is None or setter is not None:
                groups = (group for key, group in doc.spans.items() if key not in LAYERS)
                for spans in (doc.ents, *groups):
                    for span in spans:
                        span._.set(name, getter(span))
