"""`roadwatch import`."""

from pathlib import Path
from typing import Annotated, Literal

import typer
from pydantic import ValidationError

from roadwatch.cli.common import Json, Key, Url, connect
from roadwatch.cli.pictures import Pitch
from roadwatch.errors import BadInput, describe

commands = typer.Typer()

_OPTION_OF = {
    "columns": "column",
    "camera_height_m": "height",
    "camera_pitch_deg": "pitch",
    "focal_35mm": "lens",
}


@commands.command("import")
def import_files(
    paths: Annotated[
        list[Path],
        typer.Argument(metavar="FILE...", help="Files or folders; - reads standard input."),
    ],
    type: Annotated[str | None, typer.Option(help="For rows with none, as pothole.")] = None,
    confidence: Annotated[float | None, typer.Option(help="For rows with none: 0 to 1.")] = None,
    timezone: Annotated[
        str | None, typer.Option(help="For times with none, as America/Chicago or +01:00.")
    ] = None,
    date_order: Annotated[
        Literal["dmy", "mdy"] | None, typer.Option(help="Where no date in the file shows it.")
    ] = None,
    time: Annotated[
        str | None,
        typer.Option("--time", "--start", help="Of rows or photos with none, or a drive's start."),
    ] = None,
    source: Literal["motion", "vision", "person"] | None = None,
    accuracy_m: Annotated[float | None, typer.Option(help="For rows with none.")] = None,
    device: Annotated[
        str | None, typer.Option(help="The phone or vehicle that recorded these files.")
    ] = None,
    column: Annotated[
        list[str] | None,
        typer.Option(
            metavar="FIELD=HEADER", help="Read a field from this column; FIELD= skips it."
        ),
    ] = None,
    gpx: Annotated[Path | None, typer.Option(help="The track of a recording or video.")] = None,
    clock_offset: Annotated[
        float, typer.Option(help="Seconds to add to the clock of a video or photo.")
    ] = 0,
    spacing: Annotated[
        float | None, typer.Option(help="Metres between the frames taken from a video.")
    ] = None,
    height: Annotated[float | None, typer.Option(help="The camera's, in metres.")] = None,
    pitch: Pitch = None,
    lens: Annotated[
        float | None, typer.Option(help="Its 35 mm equivalent focal length. [default: from EXIF]")
    ] = None,
    undo: Annotated[
        bool, typer.Option("--undo", help="Take back an import of these files with these options.")
    ] = False,
    as_json: Json = False,
    url: Url = None,
    key: Key = None,
) -> None:
    """Store reports (JSON Lines, CSV or GeoJSON, plain or gzipped), recordings, photos or videos.

    Importing a file again adds nothing. A file that cannot be read fails alone.
    """
    from roadwatch.cli.importer import Importer
    from roadwatch.formats.import_sources import opened_sources
    from roadwatch.formats.reports.options import ImportOptions
    from roadwatch.shots import FRAME_SPACING_M, Shot

    given = {
        "type": type,
        "confidence": confidence,
        "timezone": timezone,
        "date_order": date_order,
        "time": time,
        "source": source,
        "accuracy_m": accuracy_m,
        "device": device,
        "columns": dict(map(_field_and_header, column or [])),
        "undo": undo,
    }
    try:
        options = ImportOptions.model_validate(given)
        camera = Shot(camera_height_m=height, camera_pitch_deg=pitch, focal_35mm=lens)
    except ValidationError as error:
        name, _, cause = describe(error.errors()[0]).partition(":")
        raise BadInput(f"--{_OPTION_OF.get(name, name.replace('_', '-'))}:{cause}") from None
    spacing_m = FRAME_SPACING_M if spacing is None else spacing
    with opened_sources(paths, gpx) as sources:
        importer = Importer(connect(url, key), options, camera, clock_offset, spacing_m, as_json)
        if not importer.run(sources):
            raise typer.Exit(1)


def _field_and_header(text: str) -> tuple[str, str]:
    field, equals, header = text.partition("=")
    if not equals:
        raise BadInput("--column: write it as FIELD=HEADER, as lat=Northing")
    return field.strip().lower(), header.strip()
