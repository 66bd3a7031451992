"""Runs the detector. Resizing, thresholds and overlap suppression are inside its ONNX graph."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from PIL import Image

from roadwatch.errors import BadInput
from roadwatch.models import model_path, model_version, open_model
from roadwatch.reports import DamageType

MODEL_FILE = "detector.onnx"
CLASSES: tuple[DamageType, ...] = (
    "longitudinal_crack",
    "transverse_crack",
    "alligator_crack",
    "pothole",
)


@dataclass(frozen=True)
class Detection:
    """A box in the pixels of the full, upright picture."""

    type: DamageType
    confidence: float
    xmin: float
    ymin: float
    xmax: float
    ymax: float

    def corners(self, x_scale: float = 1, y_scale: float = 1) -> tuple[float, float, float, float]:
        return self.xmin * x_scale, self.ymin * y_scale, self.xmax * x_scale, self.ymax * y_scale


class Detector:
    def __init__(self, model: Path | None = None, threads: int = 0) -> None:
        """With no `model`, the shipped one, or the one in $ROADWATCH_MODELS."""
        self.path = model or model_path(MODEL_FILE)
        self._session = open_model(self.path, threads)
        if self._session.get_modelmeta().custom_metadata_map.get("classes") != ",".join(CLASSES):
            raise BadInput(f"{self.path} is not a road-damage detector")

    @property
    def version(self) -> str:
        return model_version(self.path)

    def detect(self, image: Image.Image, size: tuple[int, int] | None = None) -> list[Detection]:
        """The damage in an RGB image, most confident first.

        If `image` is a reduced copy, `size` is the original's width and height.
        """
        (rows,) = self._session.run(None, {"image": np.asarray(image)})
        corners = rows[:, :4] * np.tile(np.divide(size or image.size, image.size), 2)
        return [
            Detection(CLASSES[int(kind)], round(confidence, 3), *box)
            for (confidence, kind), box in zip(
                rows[:, 4:].tolist(), corners.round(1).tolist(), strict=True
            )
        ]
