"""Random views of a sample: other framing, other light, and another surface laid over the way."""

import cv2
import numpy as np
from numpy.random import Generator

from roadwatch.pavement.classes import SOUND
from training.pavement.network import STRIDE
from training.pavement.sets import (
    DAMAGE,
    OFF,
    SURFACE,
    UNLABELLED,
    WAY,
    Pixels,
    Sample,
)
from training.pictures.lighting import vary_lighting, with_grain

USUAL_PIXELS = 352 * 288  # the area to which a picture is scaled when the model runs


def framed(sample: Sample, size: tuple[int, int], random: Generator) -> tuple[Pixels, Pixels]:
    """A crop of `size` (width, height), scaled, tilted and mirrored, and its label at STRIDE."""
    extent, crop = np.array(sample.picture.shape[1::-1]), np.array(size)
    scale = (USUAL_PIXELS / extent.prod()) ** 0.5 * np.exp(random.uniform(-0.3, 0.35))
    scales = np.maximum(scale * np.exp(random.uniform(-0.12, 0.12, 2)), 0.95 * crop / extent)
    slack = np.maximum(extent - crop / scales, 0)
    # Low in the picture more often than high: the sky teaches little.
    centre = extent / 2 + slack * (np.array([random.random(), random.random() ** 0.5]) - 0.5)
    tilt = np.radians(random.normal(0, 4))
    turn = np.array([[np.cos(tilt), -np.sin(tilt)], [np.sin(tilt), np.cos(tilt)]])
    linear = turn * scales * (random.choice((-1, 1)), 1)
    to_crop = np.column_stack([linear, (crop - 1) / 2 - linear @ centre])
    to_label = to_crop / STRIDE
    to_label[:, 2] += (1 / STRIDE - 1) / 2  # pixel centres, not corners, line up
    picture = cv2.warpAffine(sample.picture, to_crop, size, borderMode=cv2.BORDER_REFLECT)
    label = cv2.warpAffine(
        sample.label,
        to_label,
        (size[0] // STRIDE, size[1] // STRIDE),
        flags=cv2.INTER_NEAREST,
        borderValue=UNLABELLED,
    )
    return np.asarray(picture, np.uint8), np.asarray(label, np.uint8)


def relit(picture: Pixels, random: Generator) -> Pixels:
    """The usual changes of light, and those that hide a surface: dappled shade, haze and grain."""
    seen = vary_lighting(picture, random)
    if random.random() < 0.2:
        coarse = random.random(tuple(random.integers(3, 12, 2)), np.float32)
        blotches = cv2.resize(coarse, seen.shape[1::-1], interpolation=cv2.INTER_CUBIC)
        light = 1 + random.uniform(-0.6, 0.4) * np.clip((blotches - 0.5) * 12, 0, 1)
        seen = cv2.convertScaleAbs(seen * light[..., None])
    if random.random() < 0.15:
        seen = cv2.GaussianBlur(seen, (0, 0), random.uniform(0.5, 1.3))
    if random.random() < 0.12:
        haze = random.uniform(0.1, 0.4)
        seen = cv2.convertScaleAbs(seen, alpha=1 - haze / 2, beta=255 * haze)
    if random.random() < 0.2:
        seen = with_grain(seen, random.uniform(1, 7), random)
    return np.asarray(seen, np.uint8)


def resurfaced(scene: Sample, material: Sample, random: Generator) -> Sample:
    """The scene with its way laid in `material`, in perspective and under the scene's own shade.

    No set has a concrete road or a paved footway seen ahead, only close patches of them.
    """
    way = scene.label[..., WAY] == 1
    if not way.any():
        return scene
    height, width = way.shape
    horizon = way.any(1).argmax() - 0.06 * height
    nearness = np.maximum((np.arange(height)[:, None] - horizon) / (height - horizon), 0.02)
    texel = len(material.picture) / width * random.uniform(2, 7)  # to a pixel of the bottom row
    across = (np.arange(width) - width * random.uniform(0.3, 0.7)) / nearness * texel
    along = np.broadcast_to(0.8 * (height - horizon) / nearness * texel, across.shape)
    places = np.dstack([across, along]).astype(np.float32)
    sharp, soft = (
        cv2.remap(tile, places, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REFLECT)
        for tile in (material.picture, cv2.GaussianBlur(material.picture, (0, 0), 3))
    )
    # Far away, many texels fall in one pixel, and a lens would average them.
    detail = np.clip(2.5 * nearness**2 / texel, 0, 1)[..., None].astype(np.float32)
    shade = cv2.blur(cv2.cvtColor(scene.picture, cv2.COLOR_RGB2GRAY), (15, 9)).astype(np.float32)
    shade = np.clip(shade / (shade[way].mean() + 1), 0.3, 1.3)[..., None]
    laid = cv2.convertScaleAbs((sharp * detail + soft * (1 - detail)) * shade)
    cover = cv2.blur(way.astype(np.float32), (3, 3))
    label = scene.label.copy()
    label[way, SURFACE], label[way, DAMAGE] = material.label[0, 0, SURFACE], SOUND
    picture = cv2.blendLinear(laid, scene.picture, cover, 1 - cover)
    return Sample(np.asarray(picture, np.uint8), label, scene.run)


def without_pavement(scene: Sample, random: Generator) -> Sample:
    """What lies above the way, filling the frame, or else a blank such as a covered lens gives."""
    above = int((scene.label[..., WAY] == 1).any(1).argmax())
    if above >= 64 and random.random() < 0.7:
        left = random.integers(max(1, scene.picture.shape[1] - above * 4 // 3))
        part = scene.picture[:above, left : left + above * 4 // 3]
        picture = np.rot90(part, int(random.integers(4)))
    else:
        colour = random.uniform(0, 255) + random.normal(0, random.choice((0, 60)), 3)
        grain = random.normal(0, random.choice((0, 0, 60)), (288, 352, 3))
        picture = np.clip(colour + grain, 0, 255).astype(np.uint8)
    return Sample(np.ascontiguousarray(picture), np.full(picture.shape, OFF, np.uint8), scene.run)
