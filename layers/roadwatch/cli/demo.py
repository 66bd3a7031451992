"""`roadwatch demo`."""

import signal
import sys
import tempfile
import threading
import webbrowser
from pathlib import Path
from typing import Annotated

import typer

from roadwatch.cli.common import say
from roadwatch.cli.serve import Port

commands = typer.Typer()


@commands.command()
def demo(
    port: Port = 8000,
    trips: Annotated[int, typer.Option(min=1, max=100_000, help="How many to simulate.")] = 400,
    browser: Annotated[bool, typer.Option(help="Open the map.")] = True,
) -> None:
    """Show the map of a simulated town, from a scratch store."""
    from roadwatch.demo.fill import fill
    from roadwatch.local import open_town
    from roadwatch.local.server import Server
    from roadwatch.service.access import add_key
    from roadwatch.service.status import read_status
    from roadwatch.settings import Settings

    signal.signal(signal.SIGTERM, lambda *_: sys.exit())  # so that the scratch store is removed
    with tempfile.TemporaryDirectory(prefix="roadwatch-demo-") as scratch:
        # No other setting is taken: made-up potholes must not reach a real database or 311 system.
        town = open_town(Settings(data=Path(scratch), basemap=Settings.from_environment().basemap))
        server = Server(town, port=port)
        say(f"Simulating {trips} trips...")
        fill(town, trips)
        counts = read_status(town)
        confirmed = counts.sites_by_status["confirmed"]
        say(f"{counts.reports} simulated reports gave {confirmed} confirmed sites.")
        say("Ctrl-C ends the demo and deletes its data. The map is at:")
        print(link := f"{server.url}/#key={add_key(town, 'demo').key}", flush=True)
        if browser:
            threading.Thread(target=webbrowser.open, args=[link], daemon=True).start()
        server.run()
