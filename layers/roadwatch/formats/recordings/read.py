"""Any supported file as one `Recording` or `Track`. The content tells the format, not the name."""

import gzip
import zipfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path, PurePath
from typing import IO, cast

from roadwatch.errors import BadInput, TooLarge
from roadwatch.formats.recordings.clocks import to_unix
from roadwatch.formats.recordings.gpx import read_gpx
from roadwatch.formats.recordings.gravity import with_gravity
from roadwatch.formats.recordings.kinds import (
    BROKEN_ARCHIVE,
    PACKED_TRACK,
    as_text,
    kind_of,
    open_log,
    tables_in,
)
from roadwatch.formats.recordings.log import Log
from roadwatch.formats.recordings.numbers import MAX_CHARS
from roadwatch.formats.recordings.options import ReadOptions
from roadwatch.formats.recordings.sensor_logger import read_json
from roadwatch.formats.recordings.tables import read_stopwatch, read_table
from roadwatch.motion.recording import Recording
from roadwatch.motion.track import NO_TRACK, Track
from roadwatch.reports import EARLIEST

MAX_NESTING = 2  # an app's zip or a gzip, packed with a track
LAST_YEAR_S = 4_102_444_800
_MEMBER_SUFFIXES = {".csv", ".tsv", ".txt", ".json", ".gpx", ".gz", ".zip"}
_DEFAULTS = ReadOptions()


def read_recording(
    path: Path, options: ReadOptions = _DEFAULTS, gpx: Path | None = None, name: str | None = None
) -> Recording:
    """`path` is a file, or the folder of an unzipped export. `name` stands in for its name."""
    log = _read_path(path, name or path.name, options)
    if gpx is not None:
        log.gpx = read_track(gpx, options)
    accel, gyro, track = with_gravity(log), log.sensors.get("gyro"), log.track or NO_TRACK
    convert = to_unix(log, (accel.time_s[0], accel.time_s[-1]), options)
    if isinstance(convert, str):
        if log.gpx is not None:
            raise BadInput(f"the log cannot be matched to the GPX track: {convert}")
        return Recording(accel, gyro, track, undated=convert, notes=tuple(log.notes))
    accel = replace(accel, time_s=convert(accel.time_s))
    gyro = gyro and replace(gyro, time_s=convert(gyro.time_s))
    if accel.time_s[0] < EARLIEST.timestamp() or accel.time_s[-1] > LAST_YEAR_S:
        raise BadInput("some of its times are before 1990 or after 2100")
    if log.gpx and (log.gpx.time_s[0] > accel.time_s[-1] or log.gpx.time_s[-1] < accel.time_s[0]):
        raise BadInput("the GPX track is not of the same time as the log")
    track = log.gpx or replace(track, time_s=convert(track.time_s))
    return Recording(accel, gyro, track, undated=None, notes=tuple(log.notes))


def read_track(path: Path, options: ReadOptions = _DEFAULTS) -> Track:
    """The positions, in Unix time, of a GPX file or of any log."""
    with _naming(path.name):
        return _track_of(_read_path(path, path.name, options), options)


def _track_of(log: Log, options: ReadOptions) -> Track:
    if log.gpx is not None:
        return log.gpx
    if log.track is None or not log.track.has_positions:
        raise BadInput("it has no positions")
    # The start that is given is that of what the track places. A dated track keeps its own clock.
    span_s = (log.track.time_s[0], log.track.time_s[-1])
    convert = to_unix(log, span_s, options.model_copy(update={"start": None}))
    convert = to_unix(log, span_s, options) if isinstance(convert, str) else convert
    if isinstance(convert, str):
        raise BadInput(convert)
    return replace(log.track, time_s=convert(log.track.time_s))


def _read_path(path: Path, name: str, options: ReadOptions) -> Log:
    try:
        if path.is_dir():
            sizes = {member: file.stat().st_size for member, file in tables_in(path).items()}
            return _read_export(name, sizes, lambda member: (path / member).open("rb"), options, 1)
        with path.open("rb") as stream:
            return _read(stream, name, options, depth=0)
    except BROKEN_ARCHIVE as error:
        raise BadInput(f"the archive is damaged or cut short: {error}") from None


def _read(stream: IO[bytes], name: str, options: ReadOptions, depth: int) -> Log:
    kind = kind_of(stream)
    if kind in ("zip", "gzip") and depth >= MAX_NESTING:
        raise TooLarge(f"archives are nested more than {MAX_NESTING} deep")
    if kind == "zip":
        return _read_zip(stream, name, options, depth + 1)
    if kind == "gzip":
        return _read(cast(IO[bytes], gzip.GzipFile(fileobj=stream)), name, options, depth + 1)
    if kind == "gpx":
        return Log(name, gpx=read_gpx(stream))
    with as_text(stream) as text:
        if kind == "json":
            return read_json(text, name)
        return read_table(*open_log(text, name), name, options)


def _read_zip(stream: IO[bytes], name: str, options: ReadOptions, depth: int) -> Log:
    with zipfile.ZipFile(stream) as archive:
        members = {
            member.filename: member.file_size
            for member in archive.infolist()
            if PurePath(member.filename).suffix.lower() in _MEMBER_SUFFIXES
        }
        return _read_export(name, members, archive.open, options, depth)


def _read_export(
    name: str,
    sizes: dict[str, int],
    open_member: Callable[[str], IO[bytes]],
    options: ReadOptions,
    depth: int,
) -> Log:
    """The files of a zip or a folder, as one log."""
    members = [each for each in sizes if PurePath(each).name[0] != "."]  # not macOS's shadows
    if not members:
        raise BadInput("it holds no table: export the recording as CSV")
    if len(members) > 200 or sum(sizes.values()) > 4 * MAX_CHARS:
        raise TooLarge("over the limit of 200 tables or 8 GB in one recording")
    log, alone = Log(name), sum(not each.lower().endswith(".gpx") for each in members) == 1
    for member in members:
        with open_member(member) as stream, _naming(member):
            log.add(_read_member(stream, member, options, depth, alone))
    return log


def _read_member(
    stream: IO[bytes], name: str, options: ReadOptions, depth: int, alone: bool
) -> Log:
    """One file of an export. That of a sensor with no bearing on the road gives an empty log."""
    if name.startswith(PACKED_TRACK):
        return Log(name, gpx=_track_of(_read(stream, name, options, depth), options))
    if alone or kind_of(stream) != "table":
        return _read(stream, name, options, depth)
    with as_text(stream) as text:
        if name.lower().endswith("meta/time.csv"):
            return Log(name, stopwatch=read_stopwatch(text))
        try:
            table, layout = open_log(text, name, alone=False)
        except BadInput as error:
            return Log(name, unread=f"{name[:100]}: {error}")
        return read_table(table, layout, name, options)


@contextmanager
def _naming(file_name: str) -> Iterator[None]:
    try:
        yield
    except BadInput as error:
        raise type(error)(f"{file_name[:100]}: {error}") from None
