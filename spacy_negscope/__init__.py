"""Negation and hedge cues, their scopes, and the assertion of any span, for spaCy."""

from . import registry  # noqa: F401  (registers the component)
from .annotation import Scope, set_scopes
from .errors import NegscopeError
from .pipeline import extensions as _extensions

__all__ = ["NegscopeError", "Scope", "set_scopes"]

_extensions.register()
