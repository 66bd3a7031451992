"""Renders pavements of known width, with potholes of known size, as a depth camera sees them."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray
from PIL import Image

from roadwatch.pavement.camera import Camera, Floats
from roadwatch.pavement.regions import Mask

# A stereo camera like the paper's RealSense D435: depth = FOCAL_BASELINE / disparity.
FOCAL_BASELINE_PX_M = 385 * 0.05
DISPARITY_NOISE_PX = 0.1
RANGE_M = 10.0


class Obstacle(NamedTuple):
    """An upright board: a person, a bin or a post. Places are from the point under the camera."""

    right_m: float
    ahead_m: float
    width_m: float = 0.5
    height_m: float = 1.7


class Hollow(NamedTuple):
    """An elliptical hole with upright walls and a flat floor."""

    right_m: float
    ahead_m: float
    width_m: float
    length_m: float
    depth_m: float


@dataclass(frozen=True)
class Scene:
    width_m: float = 2.0
    offset_m: float = 0.0  # of the way's middle, to the right
    yaw_deg: float = 0.0  # the way leads this far to the right
    bend_per_m: float = 0.0  # 1 / radius
    camber: float = 0.0  # fall from the middle to each side
    kerb_m: float = 0.0
    height_m: float = 0.95
    pitch_deg: float = 20.0
    roll_deg: float = 0.0
    fov_deg: float = 69.0
    size: tuple[int, int] = (640, 480)
    obstacles: tuple[Obstacle, ...] = ()
    hollows: tuple[Hollow, ...] = ()

    def camera(self, mounted: bool = False) -> Camera:
        mount = (self.height_m, self.pitch_deg) if mounted else (None, None)
        return Camera.from_fov(self.size, self.fov_deg, *mount)


class View(NamedTuple):
    way: Mask
    depth_m: Floats  # exact; NaN for the sky
    standing: Mask


def render(scene: Scene) -> View:
    width, height = scene.size
    camera = scene.camera()
    rays = np.meshgrid(
        (np.arange(width, dtype=np.float32) - camera.cx) / camera.fx,
        (np.arange(height, dtype=np.float32) - camera.cy) / camera.fy,
    )
    x, y = _turned(rays[0], rays[1], scene.roll_deg)
    ahead, down = _turned(np.ones_like(y), y, scene.pitch_deg)
    down = np.where(down > 0.005, down, np.nan)

    def off_middle_m(depth: Floats) -> Floats:
        across, along = _turned(depth * x, depth * ahead, scene.yaw_deg)
        across = across - scene.offset_m
        # Distance from a circle, written so that it holds as the radius grows without end.
        chord = across - scene.bend_per_m * (across**2 + along**2) / 2
        stretch = np.sqrt(np.maximum(1 - 2 * scene.bend_per_m * chord, 0))
        return np.asarray(np.abs(2 * chord / (1 + stretch)))

    half = scene.width_m / 2
    depth = scene.height_m / down
    for _ in range(3):
        depth = (scene.height_m + scene.camber * np.minimum(off_middle_m(depth), half)) / down
    way = off_middle_m(depth) < half
    verge = (scene.height_m + scene.camber * half - scene.kerb_m) / down
    depth = np.where(way, depth, verge)
    for hollow in scene.hollows:
        opening = depth.copy()
        inside = way.copy()
        for sunk_m in np.linspace(0, hollow.depth_m, 24):
            reach = opening + sunk_m / down
            across, along = reach * x - hollow.right_m, reach * ahead - hollow.ahead_m
            inside &= np.hypot(across / hollow.width_m, along / hollow.length_m) < 0.5
            depth = np.where(inside, reach, depth)
    standing = np.zeros_like(way)
    for thing in scene.obstacles:
        reach = thing.ahead_m / np.maximum(ahead, 1e-3)
        rise_m = scene.height_m - reach * _turned(np.ones_like(y), y, scene.pitch_deg)[1]
        hit = (np.abs(reach * x - thing.right_m) < thing.width_m / 2) & (rise_m < thing.height_m)
        hit &= ~(reach > depth)
        depth, standing = np.where(hit, reach, depth), standing | hit
    return View(way & ~standing, depth.astype(np.float32), standing)


def _turned(first: Floats, second: Floats, degrees: float) -> tuple[Floats, Floats]:
    cos, sin = float(np.cos(np.radians(degrees))), float(np.sin(np.radians(degrees)))
    return cos * first - sin * second, sin * first + cos * second


def _ripples(shape: tuple[int, ...], every_px: int, random: Generator) -> Floats:
    """Smooth noise with a standard deviation of 1."""
    coarse = random.standard_normal(
        (shape[0] // every_px + 2, shape[1] // every_px + 2), np.float32
    )
    smooth = np.asarray(Image.fromarray(coarse).resize((shape[1], shape[0])))
    return np.asarray(smooth / smooth.std())


def sensed(depth_m: Floats, random: Generator, holes: float = 0.15) -> Floats:
    """With noise that grows as the square of distance, in blotches; with holes and wild points."""
    error = 0.8 * _ripples(depth_m.shape, 8, random) + 0.6 * _ripples(depth_m.shape, 1, random)
    disparity = FOCAL_BASELINE_PX_M / depth_m + DISPARITY_NOISE_PX * error
    seen = np.round(FOCAL_BASELINE_PX_M / np.maximum(disparity, 0.1), 3)
    wild = random.random(seen.shape) < 0.005
    seen[wild] *= random.uniform(0.3, 2, wild.sum())
    blotches = _ripples(seen.shape, 24, random)
    seen[(blotches < np.quantile(blotches, holes)) | (seen > RANGE_M)] = np.nan
    return np.asarray(seen, np.float32)


def painted(view: View, random: Generator, grass_grain: float = 0.08) -> NDArray[np.uint8]:
    """A plain picture of the view: grainy asphalt between grass, under a clear sky."""
    shape = view.way.shape
    grain = (_ripples(shape, 2, random) + _ripples(shape, 6, random) / 2)[..., None]
    picture = np.array([70, 105, 45]) * (1 + grass_grain * grain)
    picture[np.isnan(view.depth_m)] = (165, 195, 235)
    picture[view.way] = (np.array([105, 105, 110]) * (1 + 0.04 * grain))[view.way]
    picture[view.standing] = (150, 30, 40)
    return np.asarray(picture.clip(0, 255), np.uint8)


def random_scene(random: Generator) -> Scene:
    """A footway or lane from a robot: off centre, askew, bending, with up to three things on it."""
    width_m = random.uniform(1.2, 5)
    obstacles = tuple(
        Obstacle(
            random.uniform(-0.55, 0.55) * width_m, random.uniform(2, 7), random.uniform(0.2, 0.6)
        )
        for _ in range(random.integers(4))
    )
    return Scene(
        width_m=width_m,
        offset_m=random.uniform(-0.2, 0.2) * width_m,
        yaw_deg=random.uniform(-10, 10),
        bend_per_m=random.uniform(-0.03, 0.03),
        camber=random.uniform(0, 0.025),
        kerb_m=random.choice([0, 0.1]),
        height_m=random.uniform(0.7, 1.4),
        pitch_deg=random.uniform(8, 25),
        roll_deg=random.uniform(-2, 2),
        obstacles=obstacles,
    )
