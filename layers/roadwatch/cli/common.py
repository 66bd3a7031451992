"""Options and output that the commands share."""

import sys
from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Annotated, Any

import typer
from pydantic_core import to_json

from roadwatch.errors import BadInput

if TYPE_CHECKING:
    from rich.progress import Progress

    from roadwatch.client import Client

Url = Annotated[
    str | None,
    typer.Option("--url", envvar="ROADWATCH_URL", help="Work on this server, not the local store."),
]
Key = Annotated[
    str | None, typer.Option("--key", envvar="ROADWATCH_KEY", help="An operator key for --url.")
]
Json = Annotated[bool, typer.Option("--json", help="Print JSON.")]


def connect(url: str | None, key: str | None) -> Client:
    """The server at `url`, or else the local store behind the same interface."""
    if url is None:
        from roadwatch.local import open_town
        from roadwatch.local.direct import DirectClient

        return DirectClient(open_town())
    from roadwatch.client import Client

    if not key:
        raise BadInput("--url needs an operator key: give --key, or set ROADWATCH_KEY")
    return Client(url, key)


def say(message: str) -> None:
    """Progress or a warning, on standard error."""
    print(printable(message), file=sys.stderr, flush=True)


def print_json(value: object) -> None:
    print(to_json(value, inf_nan_mode="null").decode(), flush=True)


def print_table(rows: Iterable[Mapping[str, Any]], columns: Sequence[str]) -> None:
    cells = [list(columns)]
    cells += [
        ["-" if row[name] is None else printable(row[name]) for name in columns] for row in rows
    ]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    for line in cells:
        print("  ".join(map(str.ljust, line, widths, strict=True)).rstrip())


def printable(value: object) -> str:
    """One line with no control characters, since a phone's label could steer a terminal."""
    return "".join(char if char.isprintable() else " " for char in str(value))


def progress() -> Progress:
    """Progress bars on standard error, shown only on a terminal."""
    from rich.console import Console
    from rich.progress import Progress

    console = Console(stderr=True, markup=False)
    return Progress(
        console=console, transient=True, redirect_stdout=False, disable=not console.is_terminal
    )
