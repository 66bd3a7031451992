"""Frames of a video, upright. Needs PyAV, which is the optional `video` extra."""

import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any

from roadwatch.errors import BadInput, TooLarge
from roadwatch.formats.pictures import LEAST_SIDE_PX, Picture
from roadwatch.reports import EARLIEST
from roadwatch.shots import NAME_STAMP

MAX_FRAME_PIXELS = 36_000_000  # 8K
CUT_OFF_S = 2.0  # frames that end this long before the stated length mean that some are lost
# Plain containers only: FFmpeg would follow a playlist to other files and hosts.
_OPTIONS = {"format_whitelist": "mov,matroska,avi,mpegts"}


@dataclass(frozen=True)
class Timing:
    start: datetime | None
    duration_s: float | None
    maybe_local: bool = False  # `creation_time` should be UTC, but many dashcams write their clock


def read_timing(path: Path) -> Timing:
    """When the video starts, by a UTC stamp in its name or else by its own tags."""
    with _opened(path) as (container, _):
        tags = container.metadata
        duration_s = container.duration / 1e6 if container.duration else None
    named = NAME_STAMP.search(path.name)
    start = _moment(named and named[1]) or _moment(tags.get("com.apple.quicktime.creationdate"))
    if start is None and (start := _moment(tags.get("creation_time"))):
        closing = "com.android.version" in tags  # Android stamps the file as it closes it
        start -= timedelta(seconds=duration_s if closing and duration_s else 0)
        return Timing(start, duration_s, maybe_local=not closing)
    return Timing(start, duration_s)


def every(seconds: float) -> Callable[[float], bool]:
    """For `read_frames`: the first frame of each period. 0 takes them all."""
    if not 0 <= seconds < math.inf:
        raise BadInput("the time between frames must be 0 or more seconds")
    last = -1

    def wanted(elapsed_s: float) -> bool:
        nonlocal last
        before, last = last, int(elapsed_s / seconds + 1e-6) if seconds else last + 1
        return last != before

    return wanted


def read_frames(
    path: Path, wanted: Callable[[float], bool], side: int = LEAST_SIDE_PX
) -> Iterator[Picture]:
    """The frames whose time from the start is `wanted`, shrunk as `read_picture` shrinks."""
    with _opened(path) as (container, stream):
        from av import FFmpegError

        stream.cctx.thread_type = "AUTO"
        first_s, elapsed_s, read_s = None, 0.0, 0.0

        def cut_off() -> BadInput:
            return BadInput(f"{path}: the video is cut off or damaged after {elapsed_s:.1f} s")

        def frames() -> Iterator[Any]:
            nonlocal read_s
            for packet in container.demux():
                if packet.pts is not None:
                    read_s = max(read_s, (packet.pts + (packet.duration or 0)) * packet.time_base)
                if packet.stream is stream:
                    try:
                        yield from packet.decode()
                    except FFmpegError:
                        raise cut_off() from None

        for number, frame in enumerate(frames()):
            time_s = number / float(stream.guessed_rate or 30) if frame.time is None else frame.time
            first_s = time_s if first_s is None else first_s
            if wanted(elapsed_s := time_s - first_s):
                yield _picture(frame, str(path), elapsed_s, side)
        # Matroska states no length for a stream, only where its longest one ends.
        lost_s = (container.duration or 0) / 1e6 - read_s
        lost_s = stream.duration * stream.time_base - elapsed_s if stream.duration else lost_s
        if first_s is None or lost_s > CUT_OFF_S:
            raise cut_off()


def _picture(frame: Any, name: str, elapsed_s: float, side: int) -> Picture:
    size = frame.width, frame.height
    factor = max(1, math.isqrt(size[0] * size[1]) // side)
    image = frame.to_image(width=size[0] // factor, height=size[1] // factor, interpolation="AREA")
    if quarters := round(frame.rotation / 90) % 4:
        image = image.rotate(90 * quarters, expand=True)
        size = size[::-1] if quarters % 2 else size
    return Picture(name, image, size, elapsed_s=round(elapsed_s, 3))


@contextmanager
def _opened(path: Path) -> Iterator[tuple[Any, Any]]:
    try:
        import av
    except ImportError:
        raise BadInput(f"{path}: video needs an extra: pip install 'roadwatch[video]'") from None
    try:
        # As an absolute path, a name with a colon in it cannot be taken for a URL.
        with av.open(path.absolute(), options=_OPTIONS) as container:
            stream: Any = container.streams.best("video")
            if stream is None or stream.cctx is None:
                raise BadInput(f"{path}: it holds no video that can be decoded")
            if stream.cctx.width * stream.cctx.height > MAX_FRAME_PIXELS:
                raise TooLarge(f"{path}: its frames are larger than 8K")
            yield container, stream
    except av.FFmpegError as error:
        damaged = "not an MP4, MOV, WebM, MKV, AVI or TS video, or cut off or damaged"
        is_system = isinstance(error, FileNotFoundError | PermissionError)
        raise BadInput(f"{path}: {error.strerror if is_system else damaged}") from None


def _moment(text: str | None) -> datetime | None:
    with suppress(ValueError):
        moment = datetime.fromisoformat((text or "").partition(";")[0])  # FFmpeg joins repeats
        moment = moment.replace(tzinfo=moment.tzinfo or UTC)
        if moment >= EARLIEST:
            return moment
    return None
