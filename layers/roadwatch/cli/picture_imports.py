"""Photos and videos for `roadwatch import`. A video is cut here, and only its frames are sent."""

import tempfile
from collections import deque
from collections.abc import Iterable, Iterator
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any

from roadwatch.cli.common import printable, progress
from roadwatch.client import Client
from roadwatch.errors import BadInput
from roadwatch.files import content_id, frame_id
from roadwatch.formats.dashcam import frames_along
from roadwatch.formats.dates import parse_time
from roadwatch.formats.pictures import Picture, as_jpeg, read_time
from roadwatch.formats.recordings.options import ReadOptions
from roadwatch.shots import Shot

Job = dict[str, Any]
FRAMES_IN_FLIGHT = 64  # sent before the first is waited for, so that the cloud works on many


def import_photo(
    client: Client,
    path: Path,
    options: ReadOptions,
    camera: Shot,
    device: str | None,
    clock_offset_s: float,
) -> dict[str, Any]:
    shot = camera.model_dump(exclude_none=True)
    if options.timezone or options.start or clock_offset_s:
        time = read_time(path, options.zone)
        if time is not None:
            time = _shifted(time, clock_offset_s)
        elif options.start:
            time = parse_time(options.start, options.zone, options.day_first)
        shot |= {"time": time} if time else {}
    job = client.wait(client.start_job("picture", path, shot, id=content_id(path), device=device))
    return _tally([job]) | {"notes": job["result"].get("notes", [])}


def _shifted(time: datetime, by_s: float) -> datetime:
    try:
        return time.astimezone(UTC) + timedelta(seconds=by_s)
    except OverflowError, ValueError:
        raise BadInput(f"--clock-offset: {by_s:g} s gives no date") from None


def import_video(
    client: Client,
    path: Path,
    track: Path | None,
    options: ReadOptions,
    camera: Shot,
    device: str | None,
    clock_offset_s: float,
    spacing_m: float,
) -> dict[str, Any]:
    """A frame's job is named by its number, so a second import finishes or corrects the first."""
    notes: list[str] = []
    frames = frames_along(path, track, options, clock_offset_s, spacing_m, notes.append)
    with progress() as bars:
        shown = bars.track(frames, description=printable(path.name))
        counts = _tally(_analysed(client, shown, camera, video_id := content_id(path), device))
    # An earlier import may have cut more frames.
    client.withdraw("picture", video_id, device, from_frame=counts["pictures"])
    return counts | {"notes": notes}


def _analysed(
    client: Client, frames: Iterable[Picture], camera: Shot, video_id: str, device: str | None
) -> Iterator[Job]:
    sent: deque[Job] = deque()
    try:
        for number, frame in enumerate(frames):
            sent.append(_send(client, frame, camera, frame_id(video_id, number), device))
            if len(sent) > FRAMES_IN_FLIGHT:
                yield client.wait(sent.popleft())
    except BadInput:  # a video that is cut off still gives what came before the cut
        yield from map(client.wait, sent)
        raise
    yield from map(client.wait, sent)


def _send(client: Client, frame: Picture, camera: Shot, repeat_key: str, device: str | None) -> Job:
    name = f"{Path(frame.name).stem[:200]}_{frame.elapsed_s:09.3f}s.jpg"
    shot = camera.over(frame.shot).model_dump(mode="json", exclude_none=True)
    with tempfile.TemporaryDirectory() as folder:
        (file := Path(folder, "frame.jpg")).write_bytes(as_jpeg(frame.image, quality=85))
        return client.start_job("picture", file, shot, id=repeat_key, device=device, name=name)


def _tally(jobs: Iterable[Job]) -> dict[str, int]:
    counts = {"pictures": 0, "reports": 0, "without_road": 0}
    for job in jobs:
        counts["pictures"] += 1
        counts["reports"] += len(job["result"]["boxes"])
        counts["without_road"] += not job["result"]["shows_road"]
    return counts
