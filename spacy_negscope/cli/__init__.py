"""The `negscope` command: one thin module for each subcommand."""

import io
import signal
import sys
import warnings
from collections.abc import Callable
from typing import Any

import typer


def _execute(app: typer.Typer) -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):  # a console may lack a character
        sys.stdout.reconfigure(errors="backslashreplace")
    # Ending by an exception keeps finished work, and leaves no process or scratch file.
    previous = signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    try:
        with warnings.catch_warnings():
            warnings.showwarning = lambda message, *_, **__: print(
                f"Warning: {message}", file=sys.stderr
            )
            app()
    except BrokenPipeError:
        sys.exit(1)
    except (ValueError, ImportError, OSError) as error:
        print(f"Error: {str(error).strip()}", file=sys.stderr)
        sys.exit(1)
    finally:
        signal.signal(signal.SIGTERM, previous)


def _app(**settings: Any) -> typer.Typer:
    return typer.Typer(
        add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None, **settings
    )


def run(function: Callable[..., None]) -> None:
    """Run one function as a command, with errors as messages."""
    app = _app()
    app.command()(function)
    _execute(app)


def main() -> None:
    from . import (
        agree,
        annotate,
        convert,
        evaluate,
        export,
        finetune,
        init,
        mentions,
        merge,
        stats,
        train,
    )

    app = _app(
        help="Find what texts deny or only suspect, and build corpora and models.",
        no_args_is_help=True,
    )
    for module in (
        mentions,
        annotate,
        convert,
        evaluate,
        agree,
        merge,
        stats,
        finetune,
        export,
        init,
    ):
        name = module.__name__.rpartition(".")[2]
        app.command(name)(getattr(module, name))
    app.command(context_settings={"allow_extra_args": True, "ignore_unknown_options": True})(
        train.train
    )
    _execute(app)
