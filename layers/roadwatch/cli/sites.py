"""`roadwatch site`."""

from typing import Annotated

import typer

from roadwatch.cli.common import Json, Key, Url, connect, print_json, print_table, printable
from roadwatch.sites import ActionName, DismissReason

commands, sites = typer.Typer(), typer.Typer()
commands.add_typer(sites, name="site", help="Show a site, or decide about it.")

Ids = Annotated[list[int], typer.Argument(metavar="SITE...")]
Note = Annotated[str | None, typer.Option(help="Kept in the site's history.")]


@sites.command()
def show(site: int, as_json: Json = False, url: Url = None, key: Key = None) -> None:
    """Show a site's evidence and history."""
    story = connect(url, key).call("GET", f"/v1/sites/{site}/story")
    if as_json:
        return print_json(story)
    facts, (lon, lat) = story["site"]["properties"], story["site"]["geometry"]["coordinates"]
    state = ", ".join(filter(None, [facts["status"], facts["work"]]))
    print(f"Site {facts['id']} ({state}) at {printable(facts['address'] or f'{lat}, {lon}')}")
    print(story["explanation"])
    print(f"probability {facts['probability']:.2f}, severity {facts['severity'] or 'unknown'}")
    for rank in (1, 2, 3):
        if kind := facts[f"type_{rank}"]:
            count, confidence = facts[f"count_{rank}"], facts[f"confidence_{rank}"]
            print(f"  {kind}: {count} at confidence {confidence:.2f}")
    print_table(story["history"], ["time", "event", "actor", "note"])


@sites.command()
def confirm(ids: Ids, note: Note = None, url: Url = None, key: Key = None) -> None:
    """Say that the damage is there."""
    _act(url, key, ids, "confirm", note=note)


@sites.command()
def dismiss(
    ids: Ids,
    reason: Annotated[DismissReason, typer.Option()],
    note: Note = None,
    url: Url = None,
    key: Key = None,
) -> None:
    """Take a site off the work list."""
    _act(url, key, ids, "dismiss", reason=reason, note=note)


@sites.command()
def schedule(
    ids: Ids,
    undo: Annotated[bool, typer.Option("--undo", help="Take it off the schedule.")] = False,
    note: Note = None,
    url: Url = None,
    key: Key = None,
) -> None:
    """Say that a repair is planned."""
    _act(url, key, ids, "unschedule" if undo else "schedule", note=note)


@sites.command()
def repair(
    ids: Ids,
    time: Annotated[str | None, typer.Option(help="When, in RFC 3339. Default: now.")] = None,
    note: Note = None,
    url: Url = None,
    key: Key = None,
) -> None:
    """Mark a site repaired. Traffic then verifies it, or reopens it."""
    _act(url, key, ids, "repair", time=time, note=note)


@sites.command()
def reopen(ids: Ids, note: Note = None, url: Url = None, key: Key = None) -> None:
    """Withdraw a decision, so that the evidence rules again."""
    _act(url, key, ids, "reopen", note=note)


@sites.command("note")
def add_note(site: int, text: str, url: Url = None, key: Key = None) -> None:
    """Add a note to a site's history."""
    _act(url, key, [site], "note", note=text)


def _act(
    url: str | None, key: str | None, ids: list[int], action: ActionName, **details: object
) -> None:
    body = {"sites": ids, "action": action, **details}
    changed = connect(url, key).call("POST", "/v1/site-actions", body)["sites"]
    print_table((site["properties"] for site in changed), ["id", "status", "work"])
