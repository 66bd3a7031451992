"""Cuts a video into frames by distance, and places each one on the track that was driven."""

import math
from collections import deque
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np

from roadwatch.errors import BadInput
from roadwatch.formats.dates import parse_time
from roadwatch.formats.import_sources import track_beside
from roadwatch.formats.pictures import Picture
from roadwatch.formats.recordings.options import ReadOptions
from roadwatch.formats.recordings.read import read_track
from roadwatch.formats.video import Timing, read_frames, read_timing
from roadwatch.motion.track import STANDING_MPS, Track, known
from roadwatch.shots import FRAME_SPACING_M, Shot
from roadwatch.times import from_ms, rfc3339

FRAME_SIDE_PX = 600  # 1080p is halved: about 100 KB a frame
SLACK_S = 3.0  # between the lengths of a video and of a track that was started with it
LONGEST_VIDEO_S = 24 * 3600
ZONE_STEP_S = 3600  # a shorter track is unlikely to be met by a clock in the wrong zone
_STEP_S = 0.04  # half of it is 0.6 m at motorway speed
_DEFAULTS = ReadOptions()


def frames_along(
    video: Path,
    track_file: Path | None = None,
    options: ReadOptions = _DEFAULTS,
    clock_offset_s: float = 0.0,
    spacing_m: float = FRAME_SPACING_M,
    note: Callable[[str], object] = lambda _: None,
) -> Iterator[Picture]:
    """A frame for each `spacing_m` driven, with its `shot`. None is taken where there is no fix.

    `clock_offset_s` is added to the video's clock to give the track's. `note` is told of what
    was guessed or left out.
    """
    if not (0.5 <= spacing_m <= 1000 and abs(clock_offset_s) < 1e9):
        raise BadInput("--spacing must be from 0.5 to 1000 metres, and --clock-offset in seconds")
    timing = read_timing(video)
    if (track_file := track_file or track_beside(video)) is None:
        raise BadInput(f"{video}: no position: give its GPX track or recording with --gpx")
    track = read_track(track_file, options)
    if cause := track.why_too_sparse():
        raise BadInput(f"{track_file}: {cause}")
    starts_s = [start_s + clock_offset_s for start_s in _starts_s(video, timing, track, options)]
    apart = BadInput(
        f"{video}: it starts at {_shown(starts_s[0])}, and {track_file.name} has no fix while it "
        f"runs (only from {_shown(track.time_s[0])} to {_shown(track.time_s[-1])}): "
        "give --timezone, --start or --clock-offset"
    )
    for start_s in starts_s:
        # The track is sampled once, and not for each frame, since that sorts all its fixes.
        length_s = min(timing.duration_s or math.inf, track.time_s[-1] - start_s, LONGEST_VIDEO_S)
        if (along := track.at(start_s + np.arange(0, length_s + 1, _STEP_S))).has_positions:
            break
    else:
        raise apart
    unzoned = timing.maybe_local and not (options.zone or options.start)
    if unzoned and np.ptp(track.time_s) > ZONE_STEP_S:
        note(f"taken to start at {_shown(start_s)}: give --timezone if its clock is a local one")
    if (lost_s := (timing.duration_s or 0) - np.isfinite(along.lat).sum() * _STEP_S) > SLACK_S:
        note(f"{lost_s:.0f} s of it have no fix in {track_file.name}, and give no frames")

    pending = deque(_due_steps(along, spacing_m))
    taken: list[int] = []

    def is_due(elapsed_s: float) -> bool:
        """True at the first frame on or after a step that is due, unless it is past a gap."""
        step = round(elapsed_s / _STEP_S)
        if not pending or pending[0] > step:
            return False
        while pending and pending[0] <= step:
            pending.popleft()
        if step >= len(along.lat) or np.isnan(along.lat[step]):
            return False
        taken.append(step)
        return True

    for frame in read_frames(video, is_due, FRAME_SIDE_PX):
        yield replace(frame, shot=_shot_at(along, taken[-1], frame.elapsed_s))
    if not taken:
        raise apart


def _due_steps(along: Track, spacing_m: float) -> list[int]:
    """Distance is counted from speed, since positions wander while a vehicle stands."""
    placed = np.flatnonzero(np.isfinite(along.lat))
    speed_mps = np.where(along.speed_mps >= STANDING_MPS, along.speed_mps, 0)[placed]
    lengths = np.cumsum(speed_mps * _STEP_S) // spacing_m
    return list(placed[np.diff(lengths, prepend=-1) > 0])


def _starts_s(video: Path, timing: Timing, track: Track, options: ReadOptions) -> list[float]:
    """When the video may have started, the likeliest first."""
    if options.start:
        return [parse_time(options.start, options.zone, options.day_first).timestamp()]
    if timing.start:
        zones = [options.zone] if timing.maybe_local and options.zone else []
        return [timing.start.replace(tzinfo=z).timestamp() for z in (*zones, timing.start.tzinfo)]
    if timing.duration_s and abs(np.ptp(track.time_s) - timing.duration_s) <= SLACK_S:
        return [float(track.time_s[0])]
    raise BadInput(f"{video}: it does not say when it starts: give that with --start")


def _shot_at(along: Track, step: int, elapsed_s: float | None) -> Shot:
    return Shot(
        time=from_ms(round(along.time_s[step] * 1000)),
        lat=known(along.lat[step], 7),
        lon=known(along.lon[step], 7),
        accuracy_m=known(along.accuracy_m[step], 1),
        heading_deg=known(along.heading_deg[step], 1),
        speed_mps=known(along.speed_mps[step], 2),
        elapsed_s=elapsed_s,
    )


def _shown(time_s: float) -> str:
    return rfc3339(round(time_s * 1000))
