"""Draws boxes on a picture."""

from collections.abc import Sequence

from PIL import Image, ImageDraw, ImageFont

from roadwatch.vision.detector import Detection

COLOURS = {  # told apart with any kind of colour blindness
    "pothole": "#e69f00",
    "alligator_crack": "#cc79a7",
    "longitudinal_crack": "#56b4e9",
    "transverse_crack": "#f0e442",
}


def with_boxes(
    image: Image.Image, size: tuple[int, int], boxes: Sequence[Detection]
) -> Image.Image:
    """A copy of `image`, which shows a picture whose boxes are in the pixels of `size`."""
    drawn = image.copy()
    pen = ImageDraw.Draw(drawn)
    font_px = max(12, min(image.size) // 36)
    font = ImageFont.load_default(font_px)
    for box in reversed(boxes):  # the most confident ends on top
        left, top, right, bottom = box.corners(image.width / size[0], image.height / size[1])
        pen.rectangle((left, top, right, bottom), outline=COLOURS[box.type], width=2)
        label = f" {box.type.replace('_', ' ')} {box.confidence:.2f} "
        width = pen.textlength(label, font)
        x, y = max(0, min(left, image.width - width)), max(0, top - font_px - 3)
        pen.rectangle((x, y, x + width, y + font_px + 3), fill=COLOURS[box.type])
        pen.text((x, y), label, fill="black", font=font)
    return drawn
