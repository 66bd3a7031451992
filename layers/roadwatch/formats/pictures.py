"""Decodes a picture once: upright, in RGB, and no larger than the models need."""

import io
import math
import os
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import datetime, tzinfo
from pathlib import Path
from typing import BinaryIO

import pi_heif
from PIL import ExifTags, Image, UnidentifiedImageError

from roadwatch.errors import BadInput, TooLarge
from roadwatch.formats.exif import read_shot
from roadwatch.shots import MAX_PICTURE_BYTES, Shot

LEAST_SIDE_PX = 416  # about what the detector learned from; 12 megapixels decode at an eighth
# A JPEG is decoded at an eighth of its size. Every other format is first decoded whole.
MAX_JPEG_PIXELS = 120_000_000
MAX_OTHER_PIXELS = 65_000_000

_FORMATS = ("JPEG", "PNG", "HEIF", "WEBP", "TIFF", "BMP")
_JPEG = ("JPEG", "MPO")
_TURNS = {  # by EXIF orientation; from 5 on, width and height change places
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}

pi_heif.register_heif_opener(depth_images=False, aux_images=False)
# The limits above stand in for Pillow's warning, and a damaged tag is simply a missing one.
warnings.filterwarnings("ignore", category=Image.DecompressionBombWarning)
warnings.filterwarnings("ignore", category=UserWarning, module=r"PIL\.")


@dataclass(frozen=True)
class Picture:
    name: str
    image: Image.Image  # upright RGB, perhaps smaller than `size`
    size: tuple[int, int]  # width and height of the full, upright picture
    shot: Shot = field(default_factory=Shot)
    elapsed_s: float | None = None  # for a frame: its time from the start of the video

    def as_json(self) -> dict[str, object]:
        # A file's name may hold bytes that are not UTF-8, and JSON cannot.
        line: dict[str, object] = {"image": os.fsencode(self.name).decode(errors="replace")}
        return line if self.elapsed_s is None else line | {"elapsed_s": self.elapsed_s}


def read_picture(
    source: Path | bytes, name: str | None = None, least_side: int = LEAST_SIDE_PX
) -> Picture:
    """The picture, shrunk by a whole factor that leaves it `least_side` squared pixels."""
    name = name or (str(source) if isinstance(source, Path) else "the picture")
    with _opened(source, name) as opened:
        width, height = opened.size
        if opened.format in _JPEG:
            share = least_side / math.sqrt(width * height)
            opened.draft("RGB", (math.ceil(width * share), math.ceil(height * share)))
        opened.load()

        image = reduced(_as_rgb(opened), least_side)
        exif = _exif_of(opened)
        orientation = exif.get(ExifTags.Base.Orientation)
        if orientation in _TURNS:
            image = image.transpose(_TURNS[orientation])
            if orientation >= 5:
                width, height = height, width
        return Picture(name, image, (width, height), read_shot(exif))


def read_time(path: Path, zone: tzinfo | None) -> datetime | None:
    """When a photo was taken, if its camera's clock is in `zone`. No pixel is decoded."""
    with _opened(path, str(path)) as opened:
        return read_shot(_exif_of(opened), zone).time


def reduced(image: Image.Image, least_side: int = LEAST_SIDE_PX) -> Image.Image:
    factor = math.isqrt(image.width * image.height) // least_side
    return image.reduce(factor) if factor > 1 else image


def as_jpeg(image: Image.Image, quality: int = 90) -> bytes:
    """The pixels alone: no EXIF, XMP, comment or colour profile goes with them."""
    bare = image.copy()
    bare.info = {}
    encoded = io.BytesIO()
    bare.save(encoded, "JPEG", quality=quality)
    return encoded.getvalue()


@contextmanager
def _opened(source: Path | bytes, name: str) -> Iterator[Image.Image]:
    """Whatever goes wrong in the block is the file's fault, and is raised as BadInput."""
    try:
        file = source.open("rb") if isinstance(source, Path) else io.BytesIO(source)
    except OSError as error:
        raise BadInput(f"{name}: {error.strerror}") from None
    with file:
        try:
            yield _within_limits(file, name)
        except BadInput:
            raise
        except UnidentifiedImageError:
            file.seek(0)
            if file.read(12).endswith(b"ftypheic"):
                raise BadInput(f"{name}: the picture is cut off or damaged") from None
            raise BadInput(f"{name}: not a JPEG, HEIC, PNG, WebP, TIFF or BMP picture") from None
        except Image.DecompressionBombError:
            raise _too_many_pixels(name, MAX_JPEG_PIXELS) from None
        except Exception as error:  # decoders raise nearly every built-in error on bad bytes
            cause = " ".join(str(error).split())
            raise BadInput(f"{name}: the picture is cut off or damaged ({cause})") from None


def _within_limits(file: BinaryIO, name: str) -> Image.Image:
    length = file.seek(0, io.SEEK_END)
    if length == 0:
        raise BadInput(f"{name}: the file is empty")
    if length > MAX_PICTURE_BYTES:
        raise TooLarge(f"{name}: larger than the limit of {MAX_PICTURE_BYTES // 10**6} MB")
    opened = Image.open(file, formats=_FORMATS)
    limit = MAX_JPEG_PIXELS if opened.format in _JPEG else MAX_OTHER_PIXELS
    if opened.width * opened.height > limit:
        raise _too_many_pixels(name, limit)
    return opened


def _exif_of(image: Image.Image) -> Image.Exif:
    try:
        return image.getexif()
    except Exception:  # the pixels are still good
        return Image.Exif()


def _as_rgb(image: Image.Image) -> Image.Image:
    if image.mode.startswith("I"):  # 16-bit grey, which `convert` would clip to white
        image = image.convert("I").point(lambda level: level / 257).convert("L")
    if image.has_transparency_data:  # what lies under a clear pixel is not part of the picture
        clear = image.convert("RGBA")
        image = Image.new("RGB", clear.size, "grey")
        image.paste(clear, mask=clear)
    return image if image.mode == "RGB" else image.convert("RGB")


def _too_many_pixels(name: str, limit: int) -> TooLarge:
    return TooLarge(f"{name}: more than the limit of {limit // 10**6} megapixels")
