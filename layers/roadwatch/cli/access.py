"""`roadwatch invite`, `key` and `device`."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Annotated, Any
from urllib.parse import quote

import typer

from roadwatch.cli.common import Json, Key, Url, connect, print_json, print_table, say

commands = typer.Typer()
invites, keys, devices = typer.Typer(), typer.Typer(), typer.Typer()
commands.add_typer(invites, name="invite")
commands.add_typer(keys, name="key", help="Make, list and revoke operator keys.")
commands.add_typer(devices, name="device", help="List, revoke, distrust and forget devices.")

Undo = Annotated[bool, typer.Option("--undo", help="Take it back.")]


@invites.callback(invoke_without_command=True)
def invite(
    context: typer.Context,
    label: Annotated[str | None, typer.Option(help="Given to the phones that join.")] = None,
    days: Annotated[float, typer.Option(help="How long it lasts.")] = 7,
    url: Url = None,
    key: Key = None,
) -> None:
    """Print a new invite code, good for any number of phones."""
    if context.invoked_subcommand is None:
        made = connect(url, key).call("POST", "/v1/invites", {"label": label, "days": days})
        say(f"Invite {made['id']} is good until {made['expires']}.")
        print(made["code"])
    else:  # so that these two may also stand before the subcommand
        context.default_map = {context.invoked_subcommand: {"url": url, "key": key}}


@invites.command("list")
def list_invites(as_json: Json = False, url: Url = None, key: Key = None) -> None:
    """List the invites."""
    found = connect(url, key).items("/v1/invites", "invites")
    _print(found, as_json, ["id", "label", "created", "expires", "revoked"])


@invites.command("revoke")
def revoke_invite(invite_id: int, url: Url = None, key: Key = None) -> None:
    """Stop an invite. Phones that have joined stay."""
    connect(url, key).call("DELETE", f"/v1/invites/{invite_id}")


@keys.command("add")
def add_key(
    name: str,
    stack: Annotated[
        str | None, typer.Option(help="Ask this AWS stack, with your AWS credentials and no key.")
    ] = None,
    url: Url = None,
    key: Key = None,
) -> None:
    """Print a new operator key."""
    if stack:
        from roadwatch.aws.stack import Stack

        made = {"key": Stack(stack).add_key(name)}
    else:
        made = connect(url, key).call("POST", "/v1/keys", {"name": name})
    say("Keep this key: only its hash is stored.")
    print(made["key"])


@keys.command("list")
def list_keys(as_json: Json = False, url: Url = None, key: Key = None) -> None:
    """List the operator keys."""
    _print(connect(url, key).items("/v1/keys", "keys"), as_json, ["name", "created", "revoked"])


@keys.command("revoke")
def revoke_key(name: str, url: Url = None, key: Key = None) -> None:
    """Stop an operator key."""
    connect(url, key).call("DELETE", f"/v1/keys/{quote(name, safe='')}")


@devices.command("list")
def list_devices(as_json: Json = False, url: Url = None, key: Key = None) -> None:
    """List the devices."""
    found = connect(url, key).items("/v1/devices", "devices")
    _print(found, as_json, ["name", "label", "last_seen", "reliability", "revoked", "distrusted"])


@devices.command()
def label(name: str, text: str, url: Url = None, key: Key = None) -> None:
    """Give a device a label, as "Bus 12"."""
    connect(url, key).call("PATCH", _device(name), {"label": text})


@devices.command()
def revoke(name: str, undo: Undo = False, url: Url = None, key: Key = None) -> None:
    """Stop a device's uploads. Its evidence stays."""
    _stop(url, key, name, "revoked", undo)


@devices.command()
def distrust(name: str, undo: Undo = False, url: Url = None, key: Key = None) -> None:
    """Stop a device's uploads, and take its evidence out of the map."""
    _stop(url, key, name, "distrusted", undo)


@devices.command()
def forget(name: str, url: Url = None, key: Key = None) -> None:
    """Delete all that a device has sent, for good."""
    connect(url, key).call("DELETE", f"{_device(name)}/data")


def _stop(url: str | None, key: str | None, name: str, how: str, undo: bool) -> None:
    client = connect(url, key)
    joined_by = client.call("PATCH", _device(name), {how: not undo})["invite_id"]
    for each in () if undo else client.items("/v1/invites", "invites"):
        if each["id"] == joined_by and each["open"]:
            say(f"Its invite is still open: `roadwatch invite revoke {joined_by}` ends that.")


def _device(name: str) -> str:
    return f"/v1/devices/{quote(name, safe='')}"


def _print(rows: Iterable[Mapping[str, Any]], as_json: bool, columns: Sequence[str]) -> None:
    if as_json:
        print_json(list(rows))
    else:
        print_table(rows, columns)
