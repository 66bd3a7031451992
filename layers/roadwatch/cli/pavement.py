"""`roadwatch pavement`."""

from pathlib import Path
from typing import Annotated

import typer

from roadwatch.cli.common import Json
from roadwatch.cli.pictures import Every, Pictures, Pitch

commands = typer.Typer()


@commands.command()
def pavement(
    paths: Pictures,
    as_json: Json = False,
    masks: Annotated[
        Path | None,
        typer.Option(
            metavar="DIR",
            help="Write DIR/STEM.png: 0 no pavement, 1 asphalt, 2 paver, 3 concrete, 4 unpaved, "
            "5 crack, 6 patch, 7 pothole.",
        ),
    ] = None,
    overlays: Annotated[
        Path | None,
        typer.Option("--overlays", "--draw", metavar="DIR", help="Write tinted pictures here."),
    ] = None,
    every_s: Every = 1.0,
    depth: Annotated[
        Path | None,
        typer.Option(
            exists=True,
            help="The picture's depth image, or a folder with STEM_depth.png (or .tif, .npy).",
        ),
    ] = None,
    depth_units: Annotated[
        float | None,
        typer.Option(help="Counts per metre. [default: 1000, or 1 for floats]"),
    ] = None,
    intrinsics: Annotated[
        str | None, typer.Option(metavar="FX,FY,CX,CY", help="In the upright picture's pixels.")
    ] = None,
    fov: Annotated[
        float | None,
        typer.Option(help="Or degrees of view along the longer side. [default: from EXIF]"),
    ] = None,
    height: Annotated[
        float | None, typer.Option(help="The camera's, in metres: a width without depth.")
    ] = None,
    pitch: Pitch = None,
    reports: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Write measured potholes here, for `roadwatch import`."),
    ] = None,
    at: Annotated[
        str | None,
        typer.Option(metavar="LAT,LON[,HEADING]", help="For --reports. [default: from EXIF]"),
    ] = None,
    speed_rules: Annotated[
        Path | None, typer.Option(metavar="FILE", help="The controller's sets and rules, in JSON.")
    ] = None,
    model: Annotated[Path | None, typer.Option(help="A segmentation model of your own.")] = None,
    condition_model: Annotated[
        Path | None, typer.Option(help="A classifier trained on your own grades.")
    ] = None,
) -> None:
    """Give a pavement's surface, condition, width and safe speed. Nothing is stored."""
    from roadwatch.cli.pavement_inputs import Rig, read_place, read_rules
    from roadwatch.cli.pavement_run import Outputs, assess_all
    from roadwatch.pavement import Pipeline

    rig = Rig(depth, depth_units, intrinsics, fov, height, pitch)
    outputs = Outputs(as_json, masks, overlays, reports, read_place(at))
    pipeline = Pipeline(rules=read_rules(speed_rules), model=model, condition_model=condition_model)
    assess_all(paths, every_s, pipeline, rig, outputs)
