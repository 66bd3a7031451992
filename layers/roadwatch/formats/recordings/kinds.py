"""Tells what a file is from its first bytes, and packs a log with its track for an upload."""

import gzip
import io
import re
import shutil
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import IO, Literal

from roadwatch.errors import BadInput
from roadwatch.formats.delimited import Table, open_table
from roadwatch.formats.recordings.columns import Layout, layout_of

HEAD_BYTES = 65_536
PACKED_TRACK = "track/track"  # in a zip: only its positions are read, whatever else it holds
# What the standard library raises for an archive that is cut short, damaged or encrypted.
BROKEN_ARCHIVE = (zipfile.BadZipFile, gzip.BadGzipFile, zlib.error, EOFError, RuntimeError)

Kind = Literal["zip", "gzip", "json", "gpx", "table"]

_SENSOR_LOGGER_JSON = re.compile(rb'"(seconds_elapsed|sessionId|messageId)"\s*:')


def kind_of(stream: IO[bytes]) -> Kind:
    head = stream.read(256).removeprefix(b"\xef\xbb\xbf").lstrip()
    stream.seek(0)
    openings: dict[bytes, Kind] = {
        b"PK\x03\x04": "zip",
        b"\x1f\x8b": "gzip",
        b"[": "json",
        b"{": "json",
        b"<": "gpx",
    }
    return next((kind for start, kind in openings.items() if head.startswith(start)), "table")


def as_text(stream: IO[bytes]) -> io.TextIOWrapper:
    """Only digits and the letters of headers matter, so no other byte is a fault."""
    return io.TextIOWrapper(stream, "utf-8-sig", "replace", newline="")


def open_log(text: io.TextIOWrapper, name: str, alone: bool = True) -> tuple[Table, Layout]:
    wanted = "time and acceleration, as time,ax,ay,az"
    table = open_table(text, lambda keys: layout_of(keys, name, alone) is not None, wanted)
    layout = layout_of(table.keys, name, alone)
    assert layout is not None
    return table, layout


def is_recording(path: Path) -> bool:
    """Whether the file is a sensor log, and not a list of reports. It reads only the start."""
    with path.open("rb") as stream, suppress(*BROKEN_ARCHIVE):
        if kind_of(stream) != "zip":
            return _starts_as_log(stream, path.name)
        with zipfile.ZipFile(stream) as archive:
            members = archive.namelist()[:200]
            return any(_starts_as_log(archive.open(name), name) for name in members)
    return False


def _starts_as_log(stream: IO[bytes], name: str) -> bool:
    head = (gzip.GzipFile(fileobj=stream) if kind_of(stream) == "gzip" else stream).read(HEAD_BYTES)
    start = io.BytesIO(head)
    if (kind := kind_of(start)) != "table":
        return b"<gpx" in head if kind == "gpx" else bool(_SENSOR_LOGGER_JSON.search(head))
    with suppress(BadInput):
        table, layout = open_log(as_text(start), name)
        # phyphox's own location export is a log too, to be refused as one.
        return bool(layout.sensors) or "time_s" in table.keys
    return False


def tables_in(folder: Path) -> dict[str, Path]:
    """The files of an unzipped export, by the names that they have in its zip."""
    return {path.relative_to(folder).as_posix(): path for path in sorted(folder.rglob("*.csv"))}


@contextmanager
def with_track(log: Path, gpx: Path | None) -> Iterator[Path]:
    """One file to upload: the log itself, or a zip of it (or its folder) and its track."""
    if gpx is None and not log.is_dir():
        yield log
        return
    members = tables_in(log) if log.is_dir() else {log.name: log}
    with TemporaryDirectory() as folder, ExitStack() as held:
        if gpx is not None:
            members[f"{PACKED_TRACK}.gpx"] = held.enter_context(with_track(gpx, None))
        packed = Path(folder, f"{log.name}.zip")
        with zipfile.ZipFile(packed, "w") as archive:
            for name, path in members.items():
                member = zipfile.ZipInfo(name)  # undated, so that the same files give the same zip
                with path.open("rb") as source, archive.open(member, "w", force_zip64=True) as copy:
                    shutil.copyfileobj(source, copy)
        yield packed
