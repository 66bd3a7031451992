"""Draws what was found over the picture."""

import numpy as np
from PIL import Image, ImageDraw

from roadwatch.pavement.classes import DAMAGES, SURFACES
from roadwatch.pavement.pipeline import Assessment

# Okabe and Ito's colours, which the colour-blind can tell apart, in the order of a mask's values.
COLOURS = ("#0072b2", "#009e73", "#56b4e9", "#e69f00", "#f0e442", "#cc79a7", "#d55e00")
NAMES = (*SURFACES, *DAMAGES[1:])
OPACITY = np.array([0] + [80] * len(SURFACES) + [140] * len(DAMAGES[1:]), np.uint8)


def draw_overlay(image: Image.Image, found: Assessment) -> Image.Image:
    classes = found.segmentation.class_mask(image.size)
    tint = Image.fromarray(classes)
    tint.putpalette(bytes(3) + bytes.fromhex("".join(COLOURS).replace("#", "")))
    drawn = Image.composite(tint.convert("RGB"), image, Image.fromarray(OPACITY[classes]))
    lines = [(line, "white") for line in describe(found)]
    lines += [(NAMES[value - 1], COLOURS[value - 1]) for value in np.unique(classes) if value]
    pen, size = ImageDraw.Draw(drawn), max(11, min(image.height // 24, image.width // 40))
    for number, (line, colour) in enumerate(lines):
        place = (size // 2, size // 2 + number * 1.25 * size)
        pen.text(place, line, colour, font_size=size, stroke_width=2, stroke_fill="black")
    return drawn


def describe(found: Assessment) -> list[str]:
    """A line for the pavement, and one for each pothole that was measured."""
    if found.condition is None:
        return ["no pavement in view"]
    width = f", {found.width_m:.2f} m wide" if found.width_m else ""
    return [
        f"{found.surface}, {found.condition.grade}{width}, speed factor {found.speed_factor:.2f}",
        *(
            f"pothole {hole.ahead_m:.1f} m ahead: {100 * hole.length_m:.0f} x "
            f"{100 * hole.width_m:.0f} x {100 * hole.depth_m:.1f} cm, {hole.volume_l:.2f} l, "
            f"severity {hole.severity}"
            for hole in found.potholes or ()
        ),
    ]
