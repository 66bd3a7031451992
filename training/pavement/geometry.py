"""Scores widths and pothole sizes: on rendered scenes, KITTI's frames and the scanned casts."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from roadwatch.formats.depth import read_depth
from roadwatch.formats.pictures import read_picture
from roadwatch.pavement import Camera, Pipeline
from roadwatch.pavement.ground import sampled
from roadwatch.pavement.pipeline import measure
from training.pavement.scenes import painted, random_scene, render, sensed
from training.tables import index_rows, read_rows

Row = dict[str, Any]


def rendered_widths(pipeline: Pipeline, scenes: int = 100, seed: int = 1) -> Iterator[Row]:
    random = np.random.default_rng(seed)
    errors: dict[str, list[float]] = {}
    false_potholes = 0
    for _ in range(scenes):
        scene = random_scene(random)
        view = render(scene)
        depth_m, way = sensed(view.depth_m, random), sampled(view.way, (288, 352))
        span, potholes = measure(way, scene.camera(), depth_m)
        false_potholes += len(potholes or ())
        widths = {
            "true mask, depth": span.width_m,
            "true mask, height and pitch": measure(way, scene.camera(mounted=True))[0].width_m,
        }
        for grass, grain in (("smooth", 0.08), ("coarse", 0.25)):
            found = pipeline.assess(painted(view, random, grain), depth_m, scene.camera())
            widths[f"network's mask, depth, {grass} grass"] = found.width_m
        for given, width_m in widths.items():
            errors.setdefault(given, []).append(abs((width_m or np.nan) / scene.width_m - 1))
    for given, all_errors in errors.items():
        measured = np.array(all_errors)[~np.isnan(all_errors)]
        yield {
            "given": given,
            "measured": f"{len(measured)} of {scenes}",
            "within 5%": int((measured <= 0.05).sum()),
            "median error": f"{np.median(measured):.1%}",
            "worst": f"{measured.max():.1%}",
            "false potholes": false_potholes if given == "true mask, depth" else None,
        }


def kitti_widths(pipeline: Pipeline, data: Path) -> Iterator[Row]:
    folder = data / "pavement" / "kitti_depth"
    for row in index_rows(folder):
        picture = read_picture(folder / row["file"])
        fx, fy, cx, cy = (float(row[name]) for name in ("fx", "fy", "cx", "cy"))
        depth_m = read_depth(folder / row["depth"], float(row["depth_units_per_m"]))
        found = pipeline.assess(picture.image, depth_m, Camera(picture.size, fx, fy, cx, cy))
        yield {
            "frame": row["file"],
            "width_m": found.width_m and round(found.width_m, 2),
            "reason": found.width_reason,
            "potholes": len(found.potholes or ()),
        }


def cast_sizes(pipeline: Pipeline, data: Path) -> Iterator[Row]:
    """For each frame, the pothole of greatest volume beside the mean of its cast's scans, in mm."""
    folder = data / "pavement" / "stereo_potholes"
    lenses = json.loads((folder / "calibration.json").read_text())
    scans = read_rows(folder / "casts.csv", "pothole")
    for row in index_rows(folder):
        picture = read_picture(folder / row["file"])
        lens = lenses[row["label"]]
        camera = Camera(picture.size, lens["fx"], lens["fy"], lens["cx"], lens["cy"])
        depth_m = read_depth(folder / row["depth"], 10_000)
        found = pipeline.assess(picture.image, depth_m, camera).potholes or []
        own = [scan for scan in scans if scan["pothole"] == row["label"]]
        cast = [
            np.mean([float(s[f"{side}_mm"]) for s in own]) for side in ("length", "width", "height")
        ]
        hole = max(found, key=lambda hole: hole.volume_l, default=None)
        yield {
            "frame": row["file"],
            "found": len(found),
            "measured": hole
            and [round(1000 * m) for m in (hole.length_m, hole.width_m, hole.depth_m)],
            "cast": [round(mm) for mm in cast],
            "volume_l": hole and round(hole.volume_l, 3),
        }
