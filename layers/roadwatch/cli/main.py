"""Assembles the commands, and turns a user's fault into one line."""

import gc
import os
import sys
from importlib import import_module
from typing import Annotated

import typer

from roadwatch import __version__
from roadwatch.cli.common import say
from roadwatch.errors import RoadwatchError

# Each module has a `commands = typer.Typer()`. This is their order in --help.
MODULES = [
    "demo",
    "serve",
    "access",
    "imports",
    "analyze",
    "fuse",
    "exports",
    "sites",
    "calibrate",
    "tickets",
    "backups",
    "detect",
    "pavement",
    "status",
    "doctor",
]

app = typer.Typer(rich_markup_mode=None, pretty_exceptions_enable=False, add_completion=False)
for module in MODULES:
    app.add_typer(import_module(f"roadwatch.cli.{module}").commands)


@app.callback(invoke_without_command=True)
def roadwatch(
    context: typer.Context,
    version: Annotated[bool, typer.Option("--version", help="Print the version.")] = False,
) -> None:
    """Find road damage with the phones in ordinary cars, and keep a true map of it.

    Data lives in $ROADWATCH_DATA (default ~/.local/share/roadwatch).
    """
    if version:
        print(f"roadwatch {__version__}")
        raise typer.Exit
    if context.invoked_subcommand is None:
        print(context.get_help())


def run(arguments: list[str]) -> int:
    """Run one command, and give its exit status."""
    try:
        status = app(arguments, prog_name="roadwatch", standalone_mode=False)
        sys.stdout.flush()
    except typer.TyperException as mistake:
        say(f"roadwatch: {' '.join(mistake.format_message().split())}")
        return 2
    except RoadwatchError as error:
        say(f"roadwatch: {error}")
        return 1
    except BrokenPipeError:
        # The reader has gone, as `head` does. Python would complain again as it exits.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except OSError as error:
        say(
            f"roadwatch: {f'{error.filename}: ' if error.filename else ''}{error.strerror or error}"
        )
        return 1
    except KeyboardInterrupt, typer.Abort:
        return 130
    return status if isinstance(status, int) else 0


def main() -> None:
    # At the default of 700 objects, the collector runs thousands of times in one import or fuse.
    gc.set_threshold(50_000)
    sys.exit(run(sys.argv[1:]))
