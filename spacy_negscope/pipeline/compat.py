"""Answers under the attribute names of negspacy and medspaCy."""

from collections.abc import Callable, Sequence

from spacy.tokens import Doc, Span

from ..core.assertion import HEDGED, NEGATED
from ..core.errors import check_choice
from .extensions import assertion, context
from .storage import own_layers


def is_negated(span: Span) -> bool:
    return assertion(span) == NEGATED


def is_uncertain(span: Span) -> bool:
    return assertion(span) == HEDGED


def is_family(span: Span) -> bool:
    return "family" in context(span)


def is_historical(span: Span) -> bool:
    return "historical" in context(span)


def is_hypothetical(span: Span) -> bool:
    return "conditional" in context(span)


_GETTERS = {
    "negspacy": {"negex": is_negated},
    "medspacy": {"is_negated": is_negated, "is_uncertain": is_uncertain},
}
_CONTEXT_GETTERS = {
    "medspacy": {g.__name__: g for g in (is_family, is_historical, is_hypothetical)}
}


class Compat:
    def __init__(self, peers: Sequence[str], contexts: bool):
        self.getters: dict[str, Callable[[Span], bool]] = {}
        for peer in peers:
            check_choice("An item of compat", peer, tuple(_GETTERS))
            self.getters |= _GETTERS[peer]
            if contexts:
                self.getters |= _CONTEXT_GETTERS.get(peer, {})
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
                ours = own_layers(doc)
                groups = (group for key, group in doc.spans.items() if key not in ours)
                for spans in (doc.ents, *groups):
                    for span in spans:
                        span._.set(name, getter(span) or _set_by_rule(span, name))


def _set_by_rule(span: Span, name: str) -> bool:
    """Whether the medspaCy rule that found the span sets the attribute, as for "afebrile"."""
    rule = span._.target_rule if Span.has_extension("target_rule") else None
    return bool((getattr(rule, "attributes", None) or {}).get(name))
