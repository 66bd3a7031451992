"""`roadwatch ticket`."""

from typing import Annotated

import typer

from roadwatch.cli.common import Json, Key, Url, connect, print_json, print_table

commands, tickets = typer.Typer(), typer.Typer()
commands.add_typer(tickets, name="ticket", help="See and settle tickets in the town's 311 system.")

Ids = Annotated[list[int], typer.Argument(metavar="TICKET...")]
COLUMNS = ["id", "site", "state", "request_id", "note"]


@tickets.command("list")
def list_tickets(
    state: Annotated[str | None, typer.Option(help="As open, or needs_operator.")] = None,
    site: int | None = None,
    as_json: Json = False,
    url: Url = None,
    key: Key = None,
) -> None:
    """List what has been filed, or waits to be."""
    found = list(connect(url, key).items("/v1/tickets", "tickets", state=state, site=site))
    if as_json:
        return print_json(found)
    print_table(found, COLUMNS)


@tickets.command()
def file(ids: Ids, url: Url = None, key: Key = None) -> None:
    """File it again. Look first that the 311 system does not have it."""
    _decide(url, key, ids, action="file")


@tickets.command()
def link(ticket: int, request_id: str, url: Url = None, key: Key = None) -> None:
    """Follow a request that the 311 system has already."""
    _decide(url, key, [ticket], action="link", request_id=request_id)


@tickets.command()
def drop(ids: Ids, url: Url = None, key: Key = None) -> None:
    """Leave the site out of the 311 system."""
    _decide(url, key, ids, action="drop")


def _decide(url: str | None, key: str | None, ids: list[int], **decision: str) -> None:
    client = connect(url, key)
    print_table([client.call("POST", f"/v1/tickets/{n}/decision", decision) for n in ids], COLUMNS)
