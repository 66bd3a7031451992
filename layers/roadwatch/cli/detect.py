"""`roadwatch detect`."""

from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from roadwatch.cli.common import Json, print_json, printable
from roadwatch.cli.pictures import Every, Pictures, each_picture, unique_stem

if TYPE_CHECKING:
    from roadwatch.service.detect import Findings

commands = typer.Typer()


@commands.command()
def detect(
    paths: Pictures,
    as_json: Json = False,
    draw: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="Write each picture here with its boxes drawn on."),
    ] = None,
    every_s: Every = 1.0,
    model: Annotated[Path | None, typer.Option(help="A detector of your own, in ONNX.")] = None,
) -> None:
    """Find potholes and cracks in pictures and videos. Nothing is stored."""
    from roadwatch.formats.pictures import as_jpeg
    from roadwatch.service.detect import look_at
    from roadwatch.vision.detector import Detector

    detector = Detector(model)
    stems: Counter[str] = Counter()
    if draw:
        draw.mkdir(parents=True, exist_ok=True)
    for picture in each_picture(paths, every_s):
        findings = look_at(picture, detector)
        if as_json:
            print_json(findings.as_json())
        else:
            print(printable(_line(findings)), flush=True)
        if draw:
            drawing = draw / f"{unique_stem(picture, stems)}.boxes.jpg"
            drawing.write_bytes(as_jpeg(findings.drawn()))


def _line(findings: Findings) -> str:
    picture = findings.picture
    at = "" if picture.elapsed_s is None else f" at {picture.elapsed_s:.1f} s"
    boxes = ", ".join(f"{box.type} {box.confidence:.2f}" for box in findings.boxes)
    return f"{picture.name}{at}: {boxes or 'no damage'}"
