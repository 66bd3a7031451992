"""A pinhole camera. Its axes are x to the right, y down and z ahead."""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from roadwatch.errors import BadInput
from roadwatch.shots import focal_px

Floats = NDArray[np.floating]
USUAL_FOV_DEG = 67.0  # along the long side of a phone's main camera, and of a RealSense D435


@dataclass(frozen=True)
class Camera:
    """Intrinsics in the pixels of an upright, undistorted picture of `size` (width, height).

    They serve for the same view at any other resolution. The height above the ground and the
    pitch (down from level) are needed only where there is no depth image.
    """

    size: tuple[int, int]
    fx: float
    fy: float
    cx: float
    cy: float
    height_m: float | None = None
    pitch_deg: float | None = None

    def __post_init__(self) -> None:
        width, height = self.size
        if not all(0.05 <= focal / max(self.size) <= 100 for focal in (self.fx, self.fy)):
            raise BadInput(f"fx and fy must be focal lengths in pixels, for a width of {width}")
        if not (0 < self.cx < width and 0 < self.cy < height):
            raise BadInput(f"cx and cy must lie inside the picture, which is {width} x {height}")
        if (self.height_m is None) != (self.pitch_deg is None):
            raise BadInput("give the camera's height and its pitch together")
        if self.height_m is not None and not 0.02 <= self.height_m <= 50:
            raise BadInput("the camera's height must be from 0.02 to 50 metres")
        if self.pitch_deg is not None and not -45 <= self.pitch_deg <= 90:
            raise BadInput("the camera's pitch must be from -45 to 90 degrees, down from level")

    @classmethod
    def from_fov(
        cls,
        size: tuple[int, int],
        fov_deg: float,
        height_m: float | None = None,
        pitch_deg: float | None = None,
    ) -> Self:
        """From the field of view along the picture's longer side."""
        if not 5 <= fov_deg <= 160:
            raise BadInput("the field of view must be from 5 to 160 degrees")
        focal = max(size) / 2 / math.tan(math.radians(fov_deg) / 2)
        return cls(size, focal, focal, size[0] / 2, size[1] / 2, height_m, pitch_deg)

    @classmethod
    def from_focal_35mm(
        cls,
        size: tuple[int, int],
        focal_mm: float,
        height_m: float | None = None,
        pitch_deg: float | None = None,
    ) -> Self:
        """From the equivalent focal length that EXIF gives."""
        focal = focal_px(focal_mm, size)
        return cls(size, focal, focal, size[0] / 2, size[1] / 2, height_m, pitch_deg)

    def rays(self, rows: ArrayLike, columns: ArrayLike, shape: tuple[int, ...]) -> Floats:
        """(N, 3) directions with z = 1, through pixels of a grid of `shape` that spans the view."""
        across = (np.asarray(columns) + 0.5) * self.size[0] / shape[1] - 0.5
        down = (np.asarray(rows) + 0.5) * self.size[1] / shape[0] - 0.5
        x, y = np.broadcast_arrays((across - self.cx) / self.fx, (down - self.cy) / self.fy)
        return np.stack([x, y, np.ones_like(x)], -1)


def require_same_view(picture: tuple[int, int], other: tuple[int, int], what: str) -> None:
    if not math.isclose(picture[0] * other[1], picture[1] * other[0], rel_tol=0.02):
        raise BadInput(
            f"{what} is {other[0]} x {other[1]}, not in the proportions of the picture "
            f"({picture[0]} x {picture[1]}): they must show the same view"
        )
