"""`roadwatch fuse`."""

import os
from enum import StrEnum
from typing import Annotated

import typer

from roadwatch.cli.common import print_json, progress, say

commands = typer.Typer()


class Method(StrEnum):
    EVIDENCE = "evidence"
    KMEANS = "kmeans"


@commands.command()
def fuse(
    method: Annotated[
        Method,
        typer.Option(help="kmeans prints the first paper's clustering and changes nothing."),
    ] = Method.EVIDENCE,
) -> None:
    """Bring the sites up to date with the stored reports and tracks."""
    from roadwatch.local import open_town
    from roadwatch.local.cores import drafting_on_all_cores
    from roadwatch.service.fuse import kmeans_clusters, refresh_all
    from roadwatch.service.jobs import expire_jobs
    from roadwatch.store.sites import count_by_status

    if "ROADWATCH_URL" in os.environ:
        say("This fuses the local store. The server at ROADWATCH_URL fuses by itself.")
    town = open_town()
    if method is Method.KMEANS:
        features = [
            {
                "type": "Feature",
                "id": number,
                "geometry": {"type": "Point", "coordinates": [row.pop("lon"), row.pop("lat")]},
                "properties": {"id": number, "status": "confirmed", **row},
            }
            for number, row in enumerate(kmeans_clusters(town), 1)
        ]
        print_json({"type": "FeatureCollection", "features": features})
        return
    expire_jobs(town)  # for a town that never runs a server
    with drafting_on_all_cores(town) as drafting, progress() as bars:
        bar = bars.add_task("Fusing", total=None)
        done = refresh_all(town, lambda n, of: bars.update(bar, completed=n, total=of), drafting)
    with town.database.reading() as db:
        sites = ", ".join(
            f"{count} {status}" for status, count in sorted(count_by_status(db).items())
        )
    if done.expired_reports:
        say(f"Reports deleted, since their area has evidence a year newer: {done.expired_reports}.")
    say(f"Cells refreshed: {done.cells}. Sites: {sites or 'none'}.")
