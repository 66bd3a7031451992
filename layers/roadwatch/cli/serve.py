"""`roadwatch serve`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from roadwatch.cli.common import say
from roadwatch.errors import BadInput

if TYPE_CHECKING:
    from roadwatch.local.certificates import LocalCertificate

commands = typer.Typer()

Port = Annotated[int, typer.Option(min=0, max=65535, help="0 takes any free port.")]
Host = Annotated[str, typer.Option(help="0.0.0.0 lets other machines in.")]
Pem = Annotated[
    Path | None, typer.Option(exists=True, dir_okay=False, help="A PEM file, to serve HTTPS.")
]
Https = Annotated[
    bool, typer.Option("--https", help="Serve HTTPS on a private network, as phones need.")
]


@commands.command()
def serve(
    port: Port = 8000,
    host: Host = "127.0.0.1",
    https: Https = False,
    certificate: Pem = None,
    private_key: Pem = None,
) -> None:
    """Run the API, the map, the driver's app and the background work."""
    from roadwatch.local import open_town
    from roadwatch.local.server import Server
    from roadwatch.service.access import list_keys

    if private_key and not certificate:
        raise BadInput("--private-key needs --certificate")
    town = open_town()
    own = _own_certificate(town.settings.data, host) if https and not certificate else None
    if own:
        server = Server(town, host, port, own.server, authority=own.authority)
    else:
        server = Server(town, host, port, certificate, private_key)
    say(f"Serving {town.settings.data} at {server.url}")
    if own:
        _tell_of_phones(own, server.url.rpartition(":")[2])
    if all(key.revoked for key in list_keys(town)):
        say("The map will ask for a key. Make one with: roadwatch key add NAME")
    server.run()


def _own_certificate(data: Path, host: str) -> LocalCertificate:
    from roadwatch.local.certificates import local_certificate

    return local_certificate(data.expanduser() / "https", host)


def _tell_of_phones(own: LocalCertificate, port: str) -> None:
    for address in own.addresses:
        url = f"https://[{address}]:{port}" if address.version == 6 else f"https://{address}:{port}"
        say(f"Invite phones from {url}, once each has installed {url}/authority.crt")
    if not own.addresses:
        say("No phone can reach this server: it needs a private network, and --host 0.0.0.0")
    say(f"The authority's SHA-256 fingerprint is {own.fingerprint}")
