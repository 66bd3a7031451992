"""A sweeping robot's loop: a frame and its depth in, a width and a speed out.

    python examples/robot_loop.py FOLDER

FOLDER stands in for the camera. It holds frames, `0001.jpg`, each with its aligned depth in
millimetres, `0001_depth.png`. Replace `frames` with your camera's driver, and CAMERA with its own.
"""

import sys
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from roadwatch.formats.depth import read_depth
from roadwatch.pavement import Camera, Pipeline

CAMERA = Camera(size=(640, 480), fx=465.6, fy=465.6, cx=320, cy=240)
FRAMES_PER_S = 20
TOP_SPEED_MPS = 1.0
NARROWEST_M, WIDEST_M, CLEARANCE_M = 0.8, 1.7, 0.15  # of a robot that can change its width


def frames(folder: Path) -> Iterator[tuple[float, Image.Image, NDArray[np.float32]]]:
    for number, path in enumerate(sorted(folder.glob("*.jpg"))):
        depth_m = read_depth(path.with_name(f"{path.stem}_depth.png"))
        yield number / FRAMES_PER_S, Image.open(path), depth_m


def main(folder: Path) -> None:
    pipeline = Pipeline()
    for time_s, frame, depth_m in frames(folder):
        seen = pipeline.assess(frame, depth_m, CAMERA, time_s)
        room_m = seen.width_m - 2 * CLEARANCE_M if seen.width_m else NARROWEST_M
        body_m = min(max(room_m, NARROWEST_M), WIDEST_M)
        # The least speed factor is a crawl, not a stop. Stopping is the robot's own decision.
        can_go = seen.surface is not None and room_m >= NARROWEST_M
        speed_mps = TOP_SPEED_MPS * seen.speed_factor if can_go else 0.0
        print(f"{time_s:.2f} s: body {body_m:.2f} m, speed {speed_mps:.2f} m/s")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
