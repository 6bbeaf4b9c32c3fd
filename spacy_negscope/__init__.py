"""Negation and hedge cues, their scopes, and the assertion of any span, for spaCy."""

from typing import TYPE_CHECKING, Any

from spacy.tokens import Doc

from . import registry  # noqa: F401  (registers the component)
from .core.errors import NegscopeError
from .pipeline import extensions as _extensions
from .pipeline.scope import Scope, set_scopes

if TYPE_CHECKING:
    from .apps.mentions import find_mentions

__all__ = ["NegscopeError", "Scope", "find_mentions", "render", "set_scopes"]

_extensions.register()


def render(doc: Doc) -> str:
    """Self-contained HTML that shows which cue owns which scope. A notebook displays it."""
    from .apps.display import draw  # spaCy imports this package with every Language

    return draw(doc)


def __getattr__(name: str) -> Any:
    if name != "find_mentions":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from .apps.mentions import find_mentions

    return find_mentions
