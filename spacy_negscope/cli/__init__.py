"""The `negscope` command: one thin module for each subcommand."""

import sys
from collections.abc import Callable
from typing import Any

import typer


def _execute(app: typer.Typer) -> None:
    try:
        app()
    except BrokenPipeError:
        sys.exit(1)
    except (ValueError, ImportError, OSError) as error:
        print(f"Error: {str(error).strip()}", file=sys.stderr)
        sys.exit(1)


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
    from . import agree, annotate, convert, evaluate, export, finetune, merge, stats, train

    app = _app(
        help="Find negations and hedges, and build corpora and models.", no_args_is_help=True
    )
    for module in (annotate, convert, evaluate, agree, merge, stats, finetune, export):
        name = module.__name__.rpartition(".")[2]
        app.command(name)(getattr(module, name))
    app.command(context_settings={"allow_extra_args": True, "ignore_unknown_options": True})(
        train.train
    )
    _execute(app)
