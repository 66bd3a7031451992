"""Scores the exported model, as it ships, on runs that training never saw."""

from collections import Counter
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from roadwatch.pavement import Pipeline
from roadwatch.pavement.classes import CONCRETE, DAMAGES, GRADES, SURFACES
from training.pavement.geometry import Row
from training.pavement.sets import (
    DAMAGE,
    MATERIALS,
    SOUND_OR_PATCH,
    SURFACE,
    UNKNOWN,
    WAY,
    Pixels,
    Sample,
    masked_set,
    material_patches,
    pixels_of,
)
from training.tables import index_rows

CLASSES = ("off the way", *SURFACES, *DAMAGES[1:])  # as in a mask that roadwatch writes


def darkened(picture: Pixels) -> Pixels:
    """A quarter of the levels, with a sensor's grain."""
    grain = np.random.default_rng(0).normal(0, 3, picture.shape)
    return np.asarray(np.clip(picture / 4 + grain, 0, 255), np.uint8)


def glared(picture: Pixels) -> Pixels:
    """A low sun ahead, with a veil that spreads over the road."""
    height, width = picture.shape[:2]
    y, x = np.mgrid[:height, :width]
    veil = 0.15 + 0.85 * np.exp(-((x / width - 0.55) ** 2 + (y / height - 0.35) ** 2) / 0.12)
    return np.asarray(picture + (255 - picture) * veil[..., None], np.uint8)


def segmentation_scores(pipeline: Pipeline, data: Path) -> Iterator[Row]:
    rtk = masked_set(data, "rtk", "val")
    yield _score("RTK", pipeline, rtk)
    yield _score("RTK, dark (simulated)", pipeline, rtk, darkened)
    yield _score("RTK, glare (simulated)", pipeline, rtk, glared)
    yield _score("KTH footways", pipeline, masked_set(data, "kth_walkways", "val"))
    yield _score("DNIT lanes", pipeline, masked_set(data, "dnit_damage", "val"))
    yield _score("CamVid, all frames", pipeline, masked_set(data, "camvid", None))
    patches = material_patches(data, "val")
    yield _score("material patches", pipeline, patches)
    concrete = [patch for patch in patches if patch.label[0, 0, SURFACE] == CONCRETE]
    yield _score("concrete patches", pipeline, concrete)


def _score(
    name: str,
    pipeline: Pipeline,
    samples: list[Sample],
    light: Callable[[Pixels], Pixels] = lambda picture: picture,
) -> Row:
    ways, classes = np.zeros((2, 2)), np.zeros((len(CLASSES),) * 2)
    surfaces_right = []
    for sample in samples:
        found = pipeline.assess(light(sample.picture))
        mask = found.segmentation.class_mask((sample.picture.shape[1], sample.picture.shape[0]))
        ways += _confusion(sample.label[..., WAY], mask > 0, 2)
        classes += _confusion(_class_mask(sample.label), mask, len(CLASSES))
        areas = np.bincount(sample.label[..., SURFACE].ravel())[: len(SURFACES)]
        if areas.any():
            surfaces_right.append(found.surface == SURFACES[areas.argmax()])
    drawn = classes.sum(1) > 0
    by_class = dict(zip(np.array(CLASSES)[drawn], _ious(classes)[drawn], strict=True))
    several = len(by_class) > 1
    return {
        "set": name,
        "way IoU": f"{_ious(ways)[1]:.3f}",
        "main surface": f"{sum(surfaces_right)} of {len(surfaces_right)}"
        if surfaces_right
        else None,
        "pixel accuracy": f"{classes.trace() / classes.sum():.1%}" if several else None,
        "mIoU": f"{np.mean(list(by_class.values())):.3f}" if several else None,
        "by class": ", ".join(f"{kind} {iou:.2f}" for kind, iou in by_class.items()),
    }


def _class_mask(label: Pixels) -> Pixels:
    """Markings and the like have no surface, and so count only towards the way's IoU."""
    way, surface, damage = (label[..., channel] for channel in (WAY, SURFACE, DAMAGE))
    mask = np.where(surface == UNKNOWN, UNKNOWN, surface + 1)
    mask = np.where((damage > 0) & (damage < SOUND_OR_PATCH), len(SURFACES) + damage, mask)
    return np.where(way == 0, 0, mask).astype(np.uint8)


def _confusion(truth: Pixels, found: NDArray[Any], classes: int) -> NDArray[Any]:
    known = truth != UNKNOWN
    pairs = truth[known].astype(int) * classes + found[known]
    return np.bincount(pairs, minlength=classes**2).reshape(classes, classes)


def _ious(confusion: NDArray[Any]) -> NDArray[Any]:
    both = confusion.diagonal()
    return np.asarray(both / np.maximum(confusion.sum(0) + confusion.sum(1) - both, 1))


def graded_examples(pipeline: Pipeline, data: Path) -> Iterator[Row]:
    """For each grade that StreetSurfaceVis gives, the grades found."""
    folder = data / "pavement" / "graded_examples"
    rows = index_rows(folder)
    for grade in GRADES:
        own = [row for row in rows if row["label"] == grade]
        found = [pipeline.assess(pixels_of(folder / row["file"])) for row in own]
        conditions = [one.condition for one in found if one.condition]
        counts = Counter(condition.grade for condition in conditions)
        surfaces = [SURFACES[MATERIALS[row["surface"]]] for row in own]
        right = sum(one.surface == surface for one, surface in zip(found, surfaces, strict=True))
        yield {
            "graded": grade,
            **{f"found {name}": counts[name] for name in GRADES},
            "no pavement": len(found) - len(conditions),
            "mean score": f"{np.mean([condition.score for condition in conditions]):.2f}",
            "surface right": f"{right} of {len(own)}",
        }
