"""Surface, condition, width, pothole sizes and a safe speed, from one frame at a time."""

from roadwatch.pavement.camera import Camera
from roadwatch.pavement.pipeline import Assessment, Pipeline
from roadwatch.pavement.speed import SpeedController, SpeedRules

__all__ = ["Assessment", "Camera", "Pipeline", "SpeedController", "SpeedRules"]
