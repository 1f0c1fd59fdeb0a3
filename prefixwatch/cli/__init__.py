"""The command line."""

import atexit
import gc
import os
import sys
from importlib import import_module
from typing import TYPE_CHECKING

from prefixwatch.cli.plain import COMMANDS
from prefixwatch.cli.terminal import fail
from prefixwatch.core.discovery import modules_of
from prefixwatch.core.process import collect_garbage_rarely, do_without_pandas

if TYPE_CHECKING:
    import typer

_DRAWING = frozenset({"serve", "demo"})
"""The commands that run the dashboard."""


def create_cli() -> "typer.Typer":
    import typer

    cli = typer.Typer(
        help="Find out which prompt template misses the cache, what that costs, and fix it.",
        no_args_is_help=True,
        add_completion=False,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
    )
    for module in modules_of("prefixwatch.cli.commands"):
        name = module.__name__.rpartition(".")[2].rstrip("_")
        if isinstance(module.command, typer.Typer):
            cli.add_typer(module.command, name=name)
        else:
            cli.command(name, **getattr(module, "OPTIONS", {}))(module.command)
    for name, summary in COMMANDS.items():
        cli.command(name, help=summary)(_run_plain)
    return cli


def _run_plain() -> None:
    from argparse import ArgumentParser

    name, *arguments = sys.argv[1:]
    parser = ArgumentParser(f"prefixwatch {name}", description=COMMANDS[name])
    import_module(f"prefixwatch.cli.plain.{name}").main(parser, arguments)


def main() -> None:
    collect_garbage_rarely()
    atexit.register(gc.freeze)
    sys.stdout.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    try:
        if sys.argv[1:] and sys.argv[1] in COMMANDS:
            _run_plain()
        else:
            if _DRAWING.isdisjoint(sys.argv[1:2]):
                do_without_pandas()
            create_cli()(prog_name="prefixwatch")
    except ModuleNotFoundError as error:
        if (error.name or "prefixwatch").startswith("prefixwatch"):
            raise
        fail(
            f"only `run` and `doctor` work without the server extra ({error.name} is missing). "
            'In your clone of Prefixwatch, run: pip install ".[server]"'
        )
    except BrokenPipeError:
        # The reader, such as `head`, has had enough. Python would complain again at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
