"""`roadwatch analyze`."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from roadwatch.cli.common import Json, print_json, print_table, say
from roadwatch.errors import BadInput

if TYPE_CHECKING:
    from roadwatch.motion.analysis import Analysis

commands = typer.Typer()

Gpx = Annotated[Path | None, typer.Option(help="A track, for a log that has no positions.")]
Timezone = Annotated[
    str | None, typer.Option(help="For times with none, as America/Chicago or +01:00.")
]
Start = Annotated[str | None, typer.Option(help="The first sample's time, for a log with no date.")]
DateOrder = Annotated[
    Literal["dmy", "mdy"] | None, typer.Option(help="For dates such as 01/02/2026.")
]


@commands.command()
def analyze(
    recording: Annotated[Path, typer.Argument(help="A file, or an unzipped export's folder.")],
    as_json: Json = False,
    plot: Annotated[
        Path | None, typer.Option(metavar="FILE.png", help="Draw signal, events and roughness.")
    ] = None,
    gpx: Gpx = None,
    timezone: Timezone = None,
    start: Start = None,
    date_order: DateOrder = None,
    iri_scale: Annotated[float, typer.Option(help="From `roadwatch calibrate vehicle`.")] = 1.0,
    model: Annotated[Path | None, typer.Option(help="A motion.onnx of your own.")] = None,
) -> None:
    """Find potholes, bumps and roughness in a phone's recording. Nothing is stored.

    It reads plain CSV, Sensor Logger, phyphox, SensorLog, AndroSensor and Physics Toolbox.
    """
    from roadwatch.formats.pipes import on_disk
    from roadwatch.service.analyze import analyze

    if plot and plot.suffix.lower() not in (".png", ".pdf"):
        raise BadInput("--plot: name a .png or .pdf file")
    with on_disk(recording) as path:
        found = analyze(
            path,
            gpx=gpx,
            timezone=timezone,
            start=start,
            date_order=date_order,
            iri_scale=iri_scale,
            model=model,
        )
    for note in found.notes:
        say(f"note: {note}")
    if plot:
        from roadwatch.motion.plot import draw

        draw(found, f"{recording.name}: {_summary(found)}").save(plot)
    if as_json:
        return print_json(found.as_json())
    print(_summary(found))
    tables: dict[str, Sequence[object]] = {
        "elapsed_s type confidence peak_accel_mps2 speed_mps lat lon time": found.events,
        "elapsed_s length_m iri_m_per_km grade speed_mps lat lon": found.roughness,
    }
    for columns, rows in tables.items():
        if rows:
            print()
            print_table(map(vars, rows), columns.split())


def _summary(found: Analysis) -> str:
    from roadwatch.motion.roughness import mean_iri

    types = [event.type for event in found.events]
    words = f"potholes {types.count('pothole')}, bumps {types.count('bump')}"
    words += f" in {found.duration_s:.0f} s"
    if found.distance_m:
        words += f" and {found.distance_m / 1000:.2f} km"
    if found.roughness:
        words += f"; estimated IRI {mean_iri(found.roughness):.1f} m/km"
    return words
