"""The one call behind `roadwatch analyze`, also known as `roadwatch.analyze`."""

from datetime import datetime
from os import PathLike
from pathlib import Path
from typing import Literal
from zoneinfo import ZoneInfo

from roadwatch.formats.recordings.options import ReadOptions
from roadwatch.formats.recordings.read import read_recording
from roadwatch.motion.analysis import Analysis, analyze_recording
from roadwatch.segments import check_iri_scale

File = str | PathLike[str]


def analyze(
    recording: File,
    *,
    gpx: File | None = None,
    timezone: str | ZoneInfo | None = None,
    start: str | datetime | None = None,
    date_order: Literal["dmy", "mdy"] | None = None,
    iri_scale: float = 1.0,
    model: File | None = None,
) -> Analysis:
    """The potholes, bumps and roughness in a recording from any supported app.

    What the file does not tell, such as positions or the date, is None in the result.
    Raises `roadwatch.errors.BadInput`, naming the cause, for content that cannot be used, and
    `OSError` for a file that cannot be opened.
    """
    scale = check_iri_scale(iri_scale)
    zone_name, start_text = (str(each) if each else None for each in (timezone, start))
    options = ReadOptions(timezone=zone_name, start=start_text, date_order=date_order)
    read = read_recording(Path(recording), options, Path(gpx) if gpx else None)
    return analyze_recording(read, Path(model) if model else None, scale)
