"""`roadwatch serve`."""

from pathlib import Path
from typing import Annotated

import typer

from roadwatch.cli.common import say
from roadwatch.errors import BadInput

commands = typer.Typer()

Port = Annotated[int, typer.Option(min=0, max=65535, help="0 takes any free port.")]
Host = Annotated[str, typer.Option(help="0.0.0.0 lets other machines in.")]
Pem = Annotated[
    Path | None, typer.Option(exists=True, dir_okay=False, help="A PEM file, to serve HTTPS.")
]


@commands.command()
def serve(
    port: Port = 8000, host: Host = "127.0.0.1", certificate: Pem = None, private_key: Pem = None
) -> None:
    """Run the API, the map, the driver's app and the background work."""
    from roadwatch.local import open_town
    from roadwatch.local.server import Server
    from roadwatch.service.access import list_keys

    if private_key and not certificate:
        raise BadInput("--private-key needs --certificate")
    town = open_town()
    server = Server(town, host, port, certificate, private_key)
    say(f"Serving {town.settings.data} at {server.url}")
    if all(key.revoked for key in list_keys(town)):
        say("The map will ask for a key. Make one with: roadwatch key add NAME")
    server.run()
