"""Runs the motion model over a recording, and places what it finds in time and on the map."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from roadwatch.errors import BadInput
from roadwatch.models import model_path, model_version, open_model
from roadwatch.motion import stream
from roadwatch.motion.recording import Recording, Singles
from roadwatch.motion.roughness import RoughnessEstimate, stretches
from roadwatch.motion.stream import CHUNK, FRAME, GRID_HZ, MARGIN, Run
from roadwatch.motion.track import Floats, known

MODEL_FILE = "motion.onnx"
TYPES: tuple[Literal["pothole", "bump"], ...] = ("pothole", "bump")
DRIVING_MPS = 3.5  # from here up, the model gives an IRI unless the phone is being handled
LEAST_IRI = 0.001  # less is a logger that repeats the last reading of a sensor that has stopped


@dataclass(frozen=True)
class Event:
    """A report, with None for what the recording does not tell."""

    elapsed_s: float  # from the first sample to the jolt's peak
    type: Literal["pothole", "bump"]
    confidence: float  # the probability that it is damage, and of this type
    peak_accel_mps2: float
    time: str | None
    lat: float | None
    lon: float | None
    accuracy_m: float | None
    heading_deg: float | None
    speed_mps: float | None
    source: Literal["motion"] = "motion"


@dataclass(frozen=True)
class Analysis:
    events: list[Event]
    roughness: list[RoughnessEstimate]
    duration_s: float
    distance_m: float | None
    model: str
    notes: list[str]
    envelope: Floats  # [3, frames]: elapsed seconds, and the lowest and highest vertical m/s2
    handled_s: Floats  # [spans, 2], on the recording's clock: driving that the model left out

    def as_json(self) -> dict[str, Any]:
        document = vars(self) | {
            "events": [vars(event) for event in self.events],
            "roughness": [vars(stretch) for stretch in self.roughness],
        }
        del document["envelope"], document["handled_s"]
        return document


def open_motion_model(path: Path) -> Any:
    session = open_model(path, threads=1)
    if [each.name for each in session.get_inputs()] != ["samples", "rate_hz"]:
        raise BadInput(f"{path} is not a motion model")
    return session


def analyze_recording(
    recording: Recording, model: Path | None = None, iri_scale: float = 1.0
) -> Analysis:
    """`iri_scale` is a vehicle's calibration, which multiplies every IRI estimate."""
    runs = list(stream.runs(recording))
    if not runs:
        raise BadInput(_why_unusable(recording))
    model = model or model_path(MODEL_FILE)
    session = open_motion_model(model)
    events, roughness, envelopes, speeds, handled = [], [], [], [], []
    for run in runs:
        found, iri, extremes = _run_model(session, recording, run)
        iri[iri < LEAST_IRI] = -1
        times_s = run.times_s(0, run.length, FRAME)
        speeds.append(recording.track.speed_at(times_s))
        handled.append(_spans_of(run, (iri < 0) & (speeds[-1] > DRIVING_MPS)))
        events += _events(recording, run, found)
        roughness += stretches(recording, times_s, speeds[-1], iri * iri_scale)
        envelopes.append(np.vstack([times_s - recording.accel.time_s[0], extremes]))
    speed_mps, handled_s = np.concatenate(speeds), np.concatenate(handled)
    duration_s = float(recording.accel.time_s[-1] - recording.accel.time_s[0])
    envelope = np.hstack(envelopes)
    placed = recording.track.is_placed_at(recording.accel.time_s[0] + envelope[0])
    blind = float((~placed | np.isnan(speed_mps)).mean())
    distance_m = round(float(np.nansum(speed_mps)) * FRAME / GRID_HZ, 1)
    return Analysis(
        events,
        roughness,
        round(duration_s, 2),
        distance_m if np.isfinite(speed_mps).any() else None,
        model_version(model),
        [*recording.notes, *_shortcomings(recording, duration_s, speed_mps, handled_s, blind)],
        envelope,
        handled_s,
    )


def _spans_of(run: Run, frames: NDArray[np.bool_]) -> Floats:
    edges = np.flatnonzero(np.diff(frames, prepend=False, append=False))
    return (run.start_s + edges * FRAME / GRID_HZ).reshape(-1, 2)


def _run_model(session: Any, recording: Recording, run: Run) -> tuple[Floats, Singles, Singles]:
    """Events, IRI by frame and the vertical's extremes by frame, a chunk in memory at a time."""
    events, iris, extremes = [], [], []
    for start in range(0, run.length, CHUNK):
        end = min(start + CHUNK, run.length)
        first, last = max(start - MARGIN, 0), min(end + MARGIN, run.length)
        samples = stream.model_input(recording, run, first, last)
        rate_hz = np.array([run.rate_hz], dtype=np.float32)
        found, iri, vertical = session.run(None, {"samples": samples, "rate_hz": rate_hz})
        found = found + np.array([first, 0, 0, 0], dtype=float)
        events.append(found[(found[:, 0] >= start) & (found[:, 0] < end)])
        iris.append(iri[(start - first) // FRAME : (end - first) // FRAME])
        frames = vertical[start - first : end - first].reshape(-1, FRAME).T.copy()
        extremes.append([frames.min(axis=0), frames.max(axis=0)])
    return np.concatenate(events), np.concatenate(iris), np.hstack(extremes)


def _events(recording: Recording, run: Run, found: Floats) -> list[Event]:
    place = recording.track.at(run.start_s + found[:, 0] / GRID_HZ)
    return [
        Event(
            elapsed_s=recording.elapsed_s(place.time_s[row]),
            type=TYPES[int(kind)],
            confidence=round(confidence, 3),
            peak_accel_mps2=round(peak, 2),
            time=recording.rfc3339(place.time_s[row]),
            lat=known(place.lat[row], 7),
            lon=known(place.lon[row], 7),
            accuracy_m=known(place.accuracy_m[row], 1),
            heading_deg=known(place.heading_deg[row], 1),
            speed_mps=known(place.speed_mps[row], 2),
        )
        for row, (_, kind, confidence, peak) in enumerate(found.tolist())
    ]


def _why_unusable(recording: Recording) -> str:
    steps_s = np.diff(recording.accel.time_s)
    step_s = float(np.median(steps_s)) if len(steps_s) else np.nan
    if step_s < 1e-4:
        return "its times hardly advance: a spreadsheet may have rounded them, or made days of them"
    if step_s > 1 / stream.SLOWEST_HZ:
        unit = '; if the time is not in seconds, head it as "time (ms)"' if step_s > 1 else ""
        return f"the samples are {step_s:.3g} s apart: a jolt shows only from about 5 Hz{unit}"
    return "there is less than a second of unbroken acceleration"


def _shortcomings(
    recording: Recording, duration_s: float, speed_mps: Floats, handled_s: Floats, blind: float
) -> list[str]:
    notes = [recording.undated] if recording.undated else []
    sampled_s, track = len(speed_mps) * FRAME / GRID_HZ, recording.track
    if (lost_s := duration_s - sampled_s) > stream.MAX_GAP_S:
        notes.append(f"{lost_s:.0f} s of {duration_s:.0f} s are gaps, or sampled too slowly")
    if (left_out_s := np.diff(handled_s).sum()) > 0.1 * sampled_s:
        notes.append(
            f"{left_out_s:.0f} s of driving are left out, since the phone moved as no vehicle does:"
            " it was loose or in a hand, its sensor had stopped, or its gyroscope is not in rad/s"
        )
    if not track.has_positions and np.isnan(speed_mps).all():
        notes.append("no GPS: events have no position, and without a speed there is no roughness")
    elif not track.has_positions:
        notes.append("no GPS positions: events and roughness are placed in time only")
    elif cause := track.why_too_sparse():
        notes.append(f"most of the recording has no position or roughness: {cause}")
    elif np.isnan(speed_mps).all():
        notes.append("the positions are too coarse to give a speed, so there is no roughness")
    elif blind > 0.1:
        notes.append(f"{blind:.0%} of the recording has no GPS, and so no position or roughness")
    return notes
