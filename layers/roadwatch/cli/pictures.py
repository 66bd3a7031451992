"""What the commands that look at pictures share."""

from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from roadwatch.cli.common import progress, say
from roadwatch.errors import BadInput

if TYPE_CHECKING:
    from roadwatch.formats.pictures import Picture

Pictures = Annotated[
    list[Path], typer.Argument(metavar="IMAGE...", help="Pictures, folders or videos.")
]
Every = Annotated[
    float, typer.Option("--every", min=0, help="Seconds between a video's frames; 0 takes all.")
]
Pitch = Annotated[float | None, typer.Option(help="The camera's, in degrees down from level.")]


def each_picture(
    paths: list[Path], every_s: float = 1.0, least_side: int | None = None
) -> Iterator[Picture]:
    """Shows progress. A bad file gets one line, the rest go on, and the exit status is 1."""
    from roadwatch.formats.picture_sources import list_files, pictures_in
    from roadwatch.formats.pictures import LEAST_SIDE_PX

    failed = False

    def fail(error: BadInput) -> None:
        nonlocal failed
        failed = True
        say(f"roadwatch: {error}")

    files = list_files(paths, fail)
    with progress() as bars:
        bar = bars.add_task("Looking", total=len(files))
        for file in files:
            for picture in pictures_in(file, every_s, fail, least_side or LEAST_SIDE_PX):
                yield picture
                at = "" if picture.elapsed_s is None else f", {picture.elapsed_s:.0f} s in"
                bars.update(bar, description=f"Looking{at}")
            bars.advance(bar)
    if failed:
        raise typer.Exit(1)


def unique_stem(picture: Picture, used: Counter[str]) -> str:
    """Names what is written for a picture. Two folders in one run may share a name."""
    stem = Path(picture.name).stem
    if picture.elapsed_s is not None:
        stem += f"_{picture.elapsed_s:09.3f}s"
    used[stem.lower()] += 1
    count = used[stem.lower()]
    return stem if count == 1 else f"{stem}.{count}"
