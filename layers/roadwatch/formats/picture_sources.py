"""Pictures from any mix of files, folders and videos."""

from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

from roadwatch.errors import BadInput
from roadwatch.formats.pictures import LEAST_SIDE_PX, Picture, read_picture
from roadwatch.formats.video import every, read_frames
from roadwatch.shots import is_picture, is_video

OnError = Callable[[BadInput], None]


def raise_error(error: BadInput) -> None:
    raise error


def list_files(paths: Iterable[Path], on_error: OnError = raise_error) -> list[Path]:
    """Files as they are given. A folder stands for the pictures and videos in and under it."""
    files = []
    for path in paths:
        found = sorted(_under(path)) if path.is_dir() else [path]
        if not found:
            on_error(BadInput(f"{path}: the folder holds no picture or video"))
        files += found
    return files


def pictures_in(
    file: Path,
    every_s: float = 1.0,
    on_error: OnError = raise_error,
    least_side: int = LEAST_SIDE_PX,
) -> Iterator[Picture]:
    """The one picture, or a frame of the video every `every_s` seconds."""
    wanted = every(every_s)
    try:
        if is_video(file):
            yield from read_frames(file, wanted, least_side)
        else:
            yield read_picture(file, least_side=least_side)
    except BadInput as error:
        on_error(error)


def _under(folder: Path) -> Iterator[Path]:
    for path in folder.rglob("*"):
        # Among hidden files are the ._NAME.jpg that macOS leaves on memory cards.
        hidden = any(part.startswith(".") for part in path.relative_to(folder).parts)
        if (is_picture(path) or is_video(path)) and not hidden and path.is_file():
            yield path
