"""The error that users can fix, and the one for a missing extra."""

import importlib
from types import ModuleType


class NegscopeError(ValueError):
    """Bad input or a bad setting. The message names the cause and the remedy."""


class UnlearnedError(NegscopeError):
    """The model was not trained for these settings."""


def require(module: str, extra: str) -> ModuleType:
    """Import a module that only an optional extra installs."""
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise ImportError(
            f"This needs the '{extra}' extra ({error}). "
            f"In a clone of spacy-negscope, run: pip install '.[{extra}]'"
        ) from error


def check_choice(name: str, value: object, choices: tuple[str, ...]) -> None:
    if value not in choices:
        raise NegscopeError(f"{name} cannot be {value!r}. Use one of: {', '.join(choices)}.")
