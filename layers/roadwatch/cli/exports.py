"""`roadwatch export`."""

import sys
from pathlib import Path
from typing import Annotated, Literal

import typer
from pydantic import ValidationError

from roadwatch.cli.common import Key, Url, connect
from roadwatch.cli.output import output_to
from roadwatch.errors import BadInput, invalid

commands = typer.Typer()

_BY_SUFFIX = {".csv": "csv", ".gpkg": "gpkg", ".html": "work-order"}
_GEOJSON_SUFFIXES = ("", ".geojson", ".json")

Many = Annotated[list[str] | None, typer.Option(help="Repeat it, or part values with commas.")]


@commands.command()
def export(
    format: Annotated[
        Literal["geojson", "csv", "gpkg", "work-order"] | None,
        typer.Option(case_sensitive=False, help="Default: from --output's suffix, or geojson."),
    ] = None,
    layer: Literal["sites", "roughness", "pavement", "reports", "repairs"] = "sites",
    output: Annotated[
        Path | None, typer.Option("--output", "-o", help="Default: standard output.")
    ] = None,
    bbox: Annotated[str | None, typer.Option(metavar="W,S,E,N")] = None,
    status: Many = None,
    type: Many = None,
    work: Many = None,
    site: Many = None,
    min_severity: int | None = None,
    since: Annotated[str | None, typer.Option(help="Last seen from then on.")] = None,
    until: Annotated[str | None, typer.Option(help="First seen by then.")] = None,
    days: Annotated[int | None, typer.Option(help="Repairs made in the last so many days.")] = None,
    url: Url = None,
    key: Key = None,
) -> None:
    """Write sites, repairs, road segments or raw reports as a file, or a work order.

    A work order is a page to print: confirmed sites other than bumps, unless you choose others.
    """
    from roadwatch.service import exports

    lists = {"status": status, "type": type, "work": work, "ids": site}
    given = {
        "format": format or _format_of(output),
        "layer": layer,
        "bbox": bbox,
        "min_severity": min_severity,
        "since": _moment(since, "00:00:00"),
        "until": _moment(until, "23:59:59.999"),
        "map_url": url,
        **({} if days is None else {"days": days}),  # an older server refuses the name
        **{name: ",".join(values) for name, values in lists.items() if values},
    }
    try:
        options = exports.ExportOptions.model_validate(given)
    except ValidationError as error:
        raise invalid(error) from None
    if options.format == "gpkg" and output is None and sys.stdout.isatty():
        raise BadInput("a GeoPackage is not text: give --output FILE.gpkg")
    with output_to(output) as target:
        if url is None:
            from roadwatch.local import open_town

            exports.export(open_town(), options, target)
        else:
            client = connect(url, key)
            client.download(client.wait(client.start_job("export", options=given)), target)


def _format_of(output: Path | None) -> str:
    suffix = output.suffix.lower() if output else ""
    if suffix not in (*_BY_SUFFIX, *_GEOJSON_SUFFIXES):
        raise BadInput(f"no format goes with {suffix}: give --format geojson, csv or gpkg")
    return _BY_SUFFIX.get(suffix, "geojson")


def _moment(text: str | None, clock: str) -> str | None:
    """A bare date stands for that whole day, in UTC."""
    return f"{text}T{clock}Z" if text and len(text) == len("2026-09-01") else text
