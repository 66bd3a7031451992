"""Where, when and how a picture was taken. Light enough for the API, which never opens one."""

import math
import re
from pathlib import PurePath
from typing import Annotated, Self

from pydantic import BaseModel, Field, model_validator

from roadwatch.reports import NO_FIX, Accuracy, Heading, Latitude, Longitude, Speed, Time, number

MAX_PICTURE_BYTES = 100_000_000
FRAME_SPACING_M = 5.0  # damage is clear from about 3 to 13 m ahead, so each is seen twice
PICTURE_SUFFIXES = {
    ".jpg", ".jpeg", ".jfif", ".heic", ".heif", ".hif", ".png", ".webp", ".tif", ".tiff", ".bmp",
}  # fmt: skip
VIDEO_SUFFIXES = {".mp4", ".mov", ".m4v", ".mkv", ".webm", ".avi", ".ts", ".mts", ".3gp"}
# How the driver's app names its videos, since a browser writes no time into them.
NAME_STAMP = re.compile(r"_?(\d{8}T\d{6}(?:\.\d+)?Z)")


def is_picture(path: PurePath) -> bool:
    return path.suffix.lower() in PICTURE_SUFFIXES


def is_video(path: PurePath) -> bool:
    return path.suffix.lower() in VIDEO_SUFFIXES


def focal_px(focal_35mm: float, size: tuple[int, int]) -> float:
    """A 35 mm equivalent focal length, which is defined by the diagonal, in a picture's pixels."""
    return focal_35mm / math.hypot(36, 24) * math.hypot(*size)


class Shot(BaseModel, frozen=True, extra="forbid"):
    """From a picture's EXIF, or from the request that uploads it. Anything may be unknown."""

    time: Time | None = None
    lat: Latitude | None = None
    lon: Longitude | None = None
    accuracy_m: Accuracy | None = None
    heading_deg: Heading | None = Field(None, description="Where the camera points")
    speed_mps: Speed | None = None
    focal_35mm: Annotated[float, number(5, 2000)] | None = Field(
        None, description="The lens's 35 mm equivalent focal length"
    )
    camera_height_m: Annotated[float, number(0.02, 50)] | None = Field(
        None, description="Scales distances. With the pitch and the lens, gives a width"
    )
    camera_pitch_deg: Annotated[float, number(-45, 90)] | None = Field(
        None, description="Down from level"
    )
    elapsed_s: Annotated[float, number(0, 1e6)] | None = Field(
        None, description="A frame's time in its video, so that another frame is another upload"
    )

    @model_validator(mode="after")
    def _has_a_whole_position_or_none(self) -> Self:
        if (self.lat is None) != (self.lon is None):
            raise ValueError("position: give both lat and lon, or neither")
        if self.lat == 0 and self.lon == 0:
            raise ValueError(NO_FIX)
        return self

    def over(self, other: Shot) -> Shot:
        """What this one knows, and the rest from `other`."""
        known = {
            name: value for name in Shot.model_fields if (value := getattr(self, name)) is not None
        }
        if self.lat is not None:  # an accuracy belongs to its own fix
            known["accuracy_m"] = self.accuracy_m
        return other.model_copy(update=known)
