"""How far ahead a box lies, how wide it is and how bad: from a flat road and a guessed camera."""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from roadwatch.shots import Shot, focal_px
from roadwatch.vision.detector import Detection

CAMERA_HEIGHT_M = 1.3  # behind a car's windscreen, or in a hand
USUAL_FOCAL_35MM = 26.0  # a phone's main camera
FARTHEST_M = 30.0  # beyond this a pixel of error is metres, and no hole can be seen anyway
LOOKING_DOWN = math.radians(45)  # taken where the road fills the picture to its top

# A camera cannot see depth, so width stands in: the widths in metres at which severity steps up
# from its base. Only a jolt or a measured depth makes a 5.
_SEVERITY = {"pothole": (2, (0.4, 0.9)), "alligator_crack": (2, (2.5,))}
_SINGLE_CRACK = (1, (2.5,))


@dataclass(frozen=True)
class View:
    size: tuple[int, int]
    focal_px: float
    pitch: float  # radians down from level
    height_m: float = CAMERA_HEIGHT_M

    @classmethod
    def of(cls, size: tuple[int, int], shot: Shot, road: NDArray[np.bool_]) -> Self:
        """`road` is a mask of the pavement, at any scale. Where it ends, the horizon is near."""
        focal = focal_px(shot.focal_35mm or USUAL_FOCAL_35MM, size)
        height_m = shot.camera_height_m or CAMERA_HEIGHT_M
        rows = np.flatnonzero(road.any(1))
        if shot.camera_pitch_deg is not None or not len(rows):
            return cls(size, focal, math.radians(shot.camera_pitch_deg or 0), height_m)
        top = rows[0] / len(road)
        far_end = math.atan(height_m / (2 * FARTHEST_M))
        pitch = math.atan((0.5 - top) * size[1] / focal) + far_end
        return cls(size, focal, max(pitch, LOOKING_DOWN) if rows[0] == 0 else pitch, height_m)

    def ahead_m(self, box: Detection) -> float:
        return self._on_ground((box.ymin + box.ymax) / 2)[0]

    def severity(self, box: Detection) -> int:
        metres_per_px = self._on_ground((box.ymin + box.ymax) / 2)[1]
        extent_m = (box.xmax - box.xmin) * metres_per_px
        if box.type == "longitudinal_crack":
            extent_m = self._on_ground(box.ymin)[0] - self._on_ground(box.ymax)[0]
        base, steps_m = _SEVERITY.get(box.type, _SINGLE_CRACK)
        return base + sum(extent_m >= step_m for step_m in steps_m)

    def _on_ground(self, y: float) -> tuple[float, float]:
        """The distance ahead of a row of pixels, and the metres that one of them spans across."""
        off_axis = math.atan((y - self.size[1] / 2) / self.focal_px)
        down = min(max(self.pitch + off_axis, math.atan(self.height_m / FARTHEST_M)), math.pi / 2)
        depth_m = self.height_m / math.sin(down) * math.cos(off_axis)
        return self.height_m / math.tan(down), depth_m / self.focal_px
