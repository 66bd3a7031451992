"""One frame in; surface, condition, width, steering, potholes and a safe speed out."""

from contextlib import suppress
from dataclasses import asdict, dataclass, field
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from roadwatch.errors import BadInput
from roadwatch.models import model_path
from roadwatch.pavement.camera import USUAL_FOV_DEG, Camera, Floats, require_same_view
from roadwatch.pavement.classes import POTHOLE, Surface
from roadwatch.pavement.condition import (
    CLASSIFIER,
    Condition,
    ConditionClassifier,
    damage_shares,
    grade_by_damage,
)
from roadwatch.pavement.ground import Ground, NotMeasurable, ground_from_depth
from roadwatch.pavement.potholes import Pothole, measure_potholes
from roadwatch.pavement.regions import Mask
from roadwatch.pavement.segmentation import Segmentation, Segmenter, input_size
from roadwatch.pavement.speed import SpeedController, SpeedRules
from roadwatch.pavement.steering import Steering, SteeringFilter, steering_for
from roadwatch.pavement.width import Span, measure_span

NO_SCALE = "neither a depth image nor the camera's lens, height and pitch was given"
MOST_HEIGHT_RATIO = 2  # between the stated height and the depth's; units differ by 4 or more
_controller_for = cache(SpeedController)


@dataclass(frozen=True)
class Assessment:
    """Without pavement in view everything is None, and the speed factor is the least."""

    segmentation: Segmentation = field(repr=False)
    speed_factor: float
    surface: Surface | None = None
    surface_confidence: float | None = None
    condition: Condition | None = None
    width_m: float | None = None
    width_reason: str | None = None  # why `width_m` is None
    steering: Steering | None = None
    potholes: list[Pothole] | None = None  # None where there was no depth to measure them in

    def as_json(self) -> dict[str, Any]:
        condition, steering = self.condition, self.steering
        potholes = [asdict(p) | {"severity": p.severity} for p in self.potholes or ()]
        values = {
            "surface": self.surface,
            "condition": condition and condition.grade,
            "width_m": self.width_m,
            "speed_factor": self.speed_factor,
            "surface_confidence": self.surface_confidence,
            "condition_score": condition and condition.score,
            "condition_confidence": condition and condition.confidence,
            "damage": damage_shares(self.segmentation) if self.surface else None,
            "width_reason": self.width_reason,
            "steering_left_deg": steering and steering.left_deg,
            "steering_right_deg": steering and steering.right_deg,
            "potholes": None if self.potholes is None else potholes,
        }
        return {name: _rounded(value) for name, value in values.items()}


class Pipeline:
    """Make one for each camera. The only thing that it remembers is the recent steering.

    A classifier named `condition.onnx` in $ROADWATCH_MODELS takes the place of the damage rule.
    """

    def __init__(
        self,
        *,
        rules: SpeedRules | None = None,
        model: Path | None = None,
        condition_model: Path | None = None,
        threads: int = 0,
    ) -> None:
        self._segment = Segmenter(model, threads)
        self._speed = _controller_for(rules)
        self._smooth = SteeringFilter()
        with suppress(BadInput):  # none is shipped
            condition_model = condition_model or model_path(CLASSIFIER)
        self._classify = ConditionClassifier(condition_model, threads) if condition_model else None

    def assess(
        self,
        frame: Image.Image | NDArray[np.uint8],
        depth_m: Floats | None = None,
        camera: Camera | None = None,
        time_s: float | None = None,
    ) -> Assessment:
        """`frame` is RGB. `depth_m` is the same view, along the optical axis, 0 or NaN if unknown.

        Frames that give `time_s`, on any clock, have their steering smoothed.
        """
        image = _as_image(frame)
        if camera:
            require_same_view(image.size, camera.size, "the camera's picture")
        if depth_m is not None:
            depth_m = _checked_depth(depth_m, image, camera)
        segmentation = self._segment(image)
        way = segmentation.way_mask(input_size(image.size))
        if not (surface := segmentation.main_surface()):
            return Assessment(segmentation, self._speed.least, width_reason="no pavement in view")

        condition = (
            self._classify(image, segmentation) if self._classify else grade_by_damage(segmentation)
        )
        camera = camera or Camera.from_fov(image.size, USUAL_FOV_DEG)  # for the steering alone
        span, potholes = measure(way, camera, depth_m, segmentation.damage[POTHOLE] > 0.5)
        steering = steering_for(way, camera, span)
        if time_s is not None:
            steering = self._smooth(steering, time_s)
        # The mask misses many a hole that the depth shows. Severity 3 is moderate, and 5 bad.
        severity = max((hole.severity for hole in potholes or ()), default=1)
        speed_factor = self._speed(min(condition.score, (5 - severity) / 4), steering.demand_deg)
        return Assessment(
            segmentation,
            self._speed.least if segmentation.featureless else speed_factor,
            *surface,
            condition=condition,
            width_m=span.width_m,
            width_reason=span.reason,
            steering=steering,
            potholes=potholes,
        )


def measure(
    way: Mask, camera: Camera, depth_m: Floats | None = None, suspected: Mask | None = None
) -> tuple[Span, list[Pothole] | None]:
    """Everything in metres, from a mask of the way. Unknown depth is NaN."""
    reason = NO_SCALE
    if depth_m is not None:
        try:
            ground = ground_from_depth(depth_m, camera, way)
        except NotMeasurable as error:
            reason = str(error)
        else:
            ratio = ground.height_m / (camera.height_m or ground.height_m)
            if max(ratio, 1 / ratio) > MOST_HEIGHT_RATIO:  # either may be the wrong one
                found = f"the depth image puts the camera {ground.height_m:.3g} m up"
                return Span(None, f"{found}, not {camera.height_m:g} m: check its units"), None
            potholes = measure_potholes(depth_m, camera, ground, way, suspected)
            return measure_span(way, camera, ground, depth_m), potholes
    if camera.height_m is None or camera.pitch_deg is None:
        return Span(None, reason), None
    return measure_span(way, camera, Ground.under(camera.height_m, camera.pitch_deg)), None


def _as_image(frame: Image.Image | NDArray[np.uint8]) -> Image.Image:
    if not isinstance(frame, Image.Image):
        if not isinstance(frame, np.ndarray) or frame.dtype != np.uint8 or frame.shape[2:] != (3,):
            raise BadInput("frame: give a PIL image, or uint8 RGB of shape (height, width, 3)")
        frame = Image.fromarray(frame)
    if 0 in frame.size:
        raise BadInput("frame: it has no pixels")
    return frame if frame.mode == "RGB" else frame.convert("RGB")


def _checked_depth(depth_m: Floats, image: Image.Image, camera: Camera | None) -> Floats:
    if camera is None:
        raise BadInput("a depth image needs the camera's intrinsics")
    if depth_m.ndim != 2 or depth_m.dtype.kind != "f" or not depth_m.size:
        raise BadInput("depth_m: give floats in metres, of shape (height, width), not raw counts")
    require_same_view(image.size, (depth_m.shape[1], depth_m.shape[0]), "the depth image")
    # Depth in a wrong unit is kept, so that the ground's fit can name that as the cause.
    known = (depth_m > np.float32(1e-6)) & (depth_m < np.float32(1e6))
    return np.where(known, depth_m, np.float32("nan"))


def _rounded(value: Any) -> Any:
    if isinstance(value, dict):
        return {name: _rounded(part) for name, part in value.items()}
    if isinstance(value, list):
        return [_rounded(part) for part in value]
    return round(value, 4) if isinstance(value, float) else value
