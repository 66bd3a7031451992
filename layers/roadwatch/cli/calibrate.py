"""`roadwatch calibrate`."""

from pathlib import Path
from typing import Annotated

import typer

from roadwatch.cli.analyze import DateOrder, Gpx, Start, Timezone
from roadwatch.cli.common import Json, Key, Url, connect, print_json, print_table, say
from roadwatch.errors import BadInput

commands, calibrate = typer.Typer(), typer.Typer()
commands.add_typer(calibrate, name="calibrate", help="Tie depth and roughness to measurements.")


@calibrate.command()
def depth(
    measured: Annotated[
        list[str] | None,
        typer.Argument(metavar="[SITE=CM | FILE.csv]...", help="SITE= withdraws a measurement."),
    ] = None,
    as_json: Json = False,
    url: Url = None,
    key: Key = None,
) -> None:
    """Enter measured pothole depths. A file has the columns site and depth_cm.

    Other potholes get a depth only if their jolts prove to predict it.
    """
    from roadwatch.formats.delimited import parse_number
    from roadwatch.formats.measurements import read_depths

    depths_cm: dict[int, float | None] = {}
    for text in measured or []:
        site, equals, value = text.partition("=")
        is_pair = equals and site.isdecimal()
        depths_cm |= {int(site): parse_number(value)} if is_pair else read_depths(Path(text))
    body = {"depths": [{"site": site, "depth_cm": cm} for site, cm in depths_cm.items()]}
    fit = connect(url, key).call("POST", "/v1/calibration/depth", body, repeatable=True)
    if as_json:
        return print_json(fit)
    if fit["line_error_cm"] is not None:
        errors = "the line errs by {line_error_cm} cm, a constant by {constant_error_cm} cm"
        print(f"on {fit['sites']} measured sites, {errors.format_map(fit)}")
    print(fit["verdict"])


@calibrate.command()
def roughness(
    segment: Annotated[int, typer.Argument(help="Its id in the roughness layer.")],
    iri: Annotated[float | None, typer.Argument(help="In m/km. Leave out to withdraw it.")] = None,
    as_json: Json = False,
    url: Url = None,
    key: Key = None,
) -> None:
    """Enter a road segment's measured IRI. It calibrates every device that drives there."""
    body = {"segment": segment, "iri_m_per_km": iri}
    found = connect(url, key).call("POST", "/v1/calibration/roughness", body, repeatable=True)
    if as_json:
        return print_json(found)
    if iri and not found["scales"]:
        say("no device was calibrated: all read over five times more or less than that, in m/km")
    rows = ({"device": name, "scale": scale} for name, scale in found["scales"].items())
    print_table(rows, ["device", "scale"])


@calibrate.command()
def vehicle(
    recording: Path,
    iri: Annotated[float, typer.Option(help="The road's measured IRI, in m/km.")],
    from_s: Annotated[float, typer.Option(help="Where that road begins in the recording.")] = 0,
    to_s: float | None = None,
    gpx: Gpx = None,
    timezone: Timezone = None,
    start: Start = None,
    date_order: DateOrder = None,
) -> None:
    """Print a vehicle's --iri-scale for `analyze`, from a drive on a road of known IRI."""
    from roadwatch.motion.roughness import scale_for
    from roadwatch.service.analyze import analyze

    found = analyze(recording, gpx=gpx, timezone=timezone, start=start, date_order=date_order)
    to_s = found.duration_s if to_s is None else to_s
    inside = [at for at in found.roughness if from_s <= at.elapsed_s + at.duration_s / 2 <= to_s]
    print(scale_for(inside, iri))


@calibrate.command()
def profile(
    file: Annotated[Path, typer.Argument(help="Two columns: distance and height, in metres.")],
    segment_m: Annotated[float, typer.Option(min=1)] = 100,
    start_m: Annotated[float | None, typer.Option(help="Default: the first point.")] = None,
    as_json: Json = False,
) -> None:
    """Calculate the true IRI of a surveyed profile, to calibrate with."""
    import numpy as np

    from roadwatch.formats.measurements import read_profile
    from roadwatch.motion.profile import profile_iri

    distance_m, height_m = map(np.array, read_profile(file))
    start_m = distance_m[0] if start_m is None else start_m
    if not segment_m <= distance_m[-1] - start_m <= 1e6:
        raise BadInput(f"the profile must run for {segment_m:g} m to 1,000 km from {start_m:g} m")
    edges_m = np.arange(start_m, distance_m[-1] + 1e-9, segment_m).clip(max=distance_m[-1])
    table = np.column_stack([edges_m[:-1], edges_m[1:], profile_iri(distance_m, height_m, edges_m)])
    columns = ["start_m", "end_m", "iri_m_per_km"]
    rows = [dict(zip(columns, row, strict=True)) for row in table.round(4).tolist()]
    return print_json(rows) if as_json else print_table(rows, columns)
