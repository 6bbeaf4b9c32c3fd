"""The public home of the Spark function."""

from .apps.spark import add_scopes

__all__ = ["add_scopes"]
