"""Negation and hedge cues, their scopes, and the assertion of any span, for spaCy."""

from spacy.tokens import Doc

from . import registry  # noqa: F401  (registers the component)
from .annotation import Scope, set_scopes
from .errors import NegscopeError
from .pipeline import extensions as _extensions

__all__ = ["NegscopeError", "Scope", "render", "set_scopes"]

_extensions.register()


def render(doc: Doc) -> str:
    """Self-contained HTML that shows which cue owns which scope. A notebook displays it."""
    from .display import draw  # spaCy imports this package with every Language

    return draw(doc)
