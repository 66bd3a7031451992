"""Cheap changes of light and focus, for augmentation. Pictures are (H, W, 3) RGB bytes."""

from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

Pixels = NDArray[Any]
_LEVELS = np.linspace(0, 1, 256)[:, None]
_GREY = np.tile([0.299, 0.587, 0.114], (3, 1))


def vary_lighting(pixels: Pixels, random: np.random.Generator) -> Pixels:
    """Another exposure, contrast, tint and saturation; now and then blur or sharpening."""
    gamma, gain, contrast = np.exp(random.uniform(-1, 1, 3) * [0.3, 0.3, 0.25])
    if random.random() < 0.05:  # dusk
        gain *= random.uniform(0.3, 0.7)
    levels = ((_LEVELS**gamma - 0.45) * contrast + 0.45) * gain * random.uniform(0.94, 1.06, 3)
    pixels = cv2.LUT(pixels, (255 * levels).clip(0, 255).astype(np.uint8)[:, None])
    saturation = random.uniform(0.4, 1.5) if random.random() < 0.95 else 0
    pixels = cv2.transform(pixels, saturation * np.eye(3) + (1 - saturation) * _GREY)
    focus = random.random()
    if focus < 0.06:
        return motion_blur(pixels, int(random.choice([3, 5])))
    if focus < 0.2:
        amount = random.uniform(-0.7, 1.2)
        return cv2.addWeighted(pixels, 1 + amount, cv2.GaussianBlur(pixels, (3, 3), 0), -amount, 0)
    return pixels


def motion_blur(pixels: Pixels, length_px: int) -> Pixels:
    """The road ahead streams down the picture, so a long exposure smears it vertically."""
    return cv2.blur(pixels, (1, length_px))


def with_grain(pixels: Pixels, levels: float, random: np.random.Generator) -> Pixels:
    """A sensor's noise with a deviation of `levels`, in every colour alike or in each its own."""
    shape = (*pixels.shape[:2], int(random.choice((1, 3))))
    noisy: Pixels = pixels + np.float32(levels) * random.standard_normal(shape, np.float32)
    return noisy.round().clip(0, 255).astype(np.uint8)
