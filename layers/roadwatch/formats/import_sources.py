"""What each file or folder of an import is, and which of them belong together."""

import glob
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Literal, NamedTuple

from roadwatch.errors import BadInput
from roadwatch.formats.pipes import on_disk
from roadwatch.formats.recordings.kinds import is_recording
from roadwatch.shots import NAME_STAMP, is_picture, is_video

Kind = Literal["reports", "recording", "photo", "video"]

# What is taken from a folder, beside pictures and videos.
_SUFFIXES = {".csv", ".tsv", ".json", ".jsonl", ".ndjson", ".geojson", ".gz", ".zip", ".gpx"}
# One of these makes a folder an unzipped export of Sensor Logger or phyphox: a single recording.
_APP_FILES = (
    "Accelerometer.csv",
    "TotalAcceleration.csv",
    "Linear Acceleration.csv",
    "Raw Data.csv",
)
_TRACK_SUFFIXES = (".gpx", ".csv", ".csv.gz", ".zip", ".json")  # the first that exists is taken
_JPEG_START = b"\xff\xd8\xff"  # for one that is piped in, or has lost its suffix


class Source(NamedTuple):
    path: Path
    kind: Kind
    track: Path | None = None
    pipe: Path | None = None  # of which `path` is a copy

    @property
    def shown(self) -> Path:
        return self.pipe or self.path


@contextmanager
def opened_sources(paths: Sequence[Path], gpx: Path | None = None) -> Iterator[list[Source]]:
    """As `find_sources`, with each pipe copied to disk."""
    with ExitStack() as copies:
        files = {copies.enter_context(on_disk(path)): path for path in paths}
        pipes = {copy: given for copy, given in files.items() if copy != given}
        yield [one._replace(pipe=pipes.get(one.path)) for one in find_sources(list(files), gpx)]


def find_sources(paths: Sequence[Path], gpx: Path | None = None) -> list[Source]:
    """A GPX file is the track of the drive that has its name or, failing that, of all."""
    files = list(dict.fromkeys(file for path in paths for file in _files(path, given=True)))
    if not files:
        raise BadInput(f"{paths[0]}: the folder holds nothing that can be imported")
    tracks = [file for file in files if file.suffix.lower() == ".gpx"]
    named = {track.with_suffix(""): track for track in tracks}
    own = {
        file: named.get(file.with_name(file.name.removesuffix(".gz") or "-").with_suffix(""))
        for file in files
        if file.suffix.lower() != ".gpx"
    }
    if gpx is None and len(tracks) == 1 and tracks[0] in paths and not any(own.values()):
        gpx = tracks[0]
    sources = [Source(file, _kind(file), track or gpx) for file, track in own.items()]
    # Positions that place a drive are no list of reports.
    placing = {
        gpx,
        *(one.track or track_beside(one.path) for one in sources if one.kind == "video"),
    }
    sources = [one for one in sources if one.kind != "reports" or one.path not in placing]
    if any(source.kind in ("video", "recording") for source in sources):
        return sources
    # A track that serves nothing is read by itself, to be refused with the reason.
    return sources + [
        Source(track, "recording") for track in tracks if track in paths or not sources
    ]


def track_beside(video: Path) -> Path | None:
    """A GPX file or recording with the video's name, leaving aside a time stamp in that."""
    for stem in (video.stem, NAME_STAMP.sub("", video.stem)):
        beside = {
            p.name[len(stem) :].lower(): p for p in video.parent.glob(glob.escape(stem) + ".*")
        }
        for suffix in _TRACK_SUFFIXES:
            if suffix in beside:
                return beside[suffix]
    return None


def _files(path: Path, given: bool) -> Iterator[Path]:
    if not path.is_dir():
        if given or path.suffix.lower() in _SUFFIXES or is_picture(path) or is_video(path):
            yield path
        return
    # Among hidden files are the ._NAME.jpg that macOS leaves on memory cards.
    entries = [entry for entry in sorted(path.iterdir()) if not entry.name.startswith(".")]
    if any((path / name).is_file() for name in _APP_FILES):
        yield path
        entries = [entry for entry in entries if is_picture(entry) or is_video(entry)]
    photos = {entry.stem for entry in entries if is_picture(entry)}
    for entry in entries:
        # An iPhone's Live Photo is a picture and a short clip of the same name.
        live = entry.suffix.lower() == ".mov" and entry.stem in photos and not track_beside(entry)
        if not live and not (entry.is_symlink() and entry.is_dir()):
            yield from _files(entry, given=False)


def _kind(path: Path) -> Kind:
    if path.is_dir():
        return "recording"
    if is_picture(path) or is_video(path):
        return "photo" if is_picture(path) else "video"
    with suppress(OSError):  # it is met again, and told, when the file's turn comes
        with path.open("rb") as file:
            if file.read(len(_JPEG_START)) == _JPEG_START:
                return "photo"
        if is_recording(path):
            return "recording"
    return "reports"
