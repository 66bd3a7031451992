"""Finds road damage in pictures, folders and videos. Nothing is stored."""

import os
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from PIL import Image

from roadwatch.errors import BadInput
from roadwatch.formats.picture_sources import OnError, list_files, pictures_in, raise_error
from roadwatch.formats.pictures import Picture, read_picture, reduced
from roadwatch.vision.detector import Detection, Detector
from roadwatch.vision.drawing import with_boxes


@dataclass(frozen=True)
class Findings:
    picture: Picture
    boxes: list[Detection]

    def as_json(self) -> dict[str, Any]:
        return self.picture.as_json() | {"boxes": [vars(box) for box in self.boxes]}

    def drawn(self) -> Image.Image:
        return with_boxes(self.picture.image, self.picture.size, self.boxes)


def detect(
    *sources: str | os.PathLike[str] | bytes,
    every_s: float = 1.0,
    model: str | os.PathLike[str] | None = None,
    on_error: OnError = raise_error,
) -> Iterator[Findings]:
    """The findings in each picture, in each folder's pictures, and in a frame of each video every
    `every_s` seconds. Bytes are an encoded picture.

    A bad file raises BadInput. Give `on_error` to be told of it instead, and go on.
    """
    detector = Detector(Path(model) if model else None)
    for source in sources:
        if isinstance(source, bytes):
            try:
                yield look_at(read_picture(source), detector)
            except BadInput as error:
                on_error(error)
            continue
        for file in list_files([Path(source)], on_error):
            for picture in pictures_in(file, every_s, on_error):
                yield look_at(picture, detector)


def look_at(picture: Picture, detector: Detector) -> Findings:
    return Findings(picture, detector.detect(reduced(picture.image), picture.size))
