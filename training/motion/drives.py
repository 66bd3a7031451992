"""Labelled drives: the public sets, and a user's own."""

import csv
import gzip
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import numpy as np

from roadwatch.motion.recording import GRAVITY_MPS2, Recording, Samples
from roadwatch.motion.track import Floats, Track

# "uncertain" is neither taught as damage nor as sound road.
Label = Literal["sound", "pothole", "bump", "uncertain"]
Rows = list[dict[str, str]]

SNIPPET_HZ = 50
LAB_LABELS: dict[str, Label] = {
    "normal": "sound",
    "regular_road": "sound",
    "worn_out_road": "sound",  # roughness, not an event
    "pothole": "pothole",
    "potholes": "pothole",
    "speed_bump": "bump",
    "asphalt_bumps": "bump",
    "metal_bumps": "bump",
}
# A passenger's button trails the jolt by 0.35 s, give or take a second.
PRESS_AFTER_S = (-0.7, 1.5)


@dataclass(frozen=True)
class Mark:
    start_s: float
    end_s: float
    label: Label


@dataclass(frozen=True)
class Drive:
    """Whatever lies outside the marks is sound road."""

    name: str
    recording: Recording
    marks: tuple[Mark, ...] = ()


@dataclass(frozen=True)
class Snippet:
    name: str
    vehicle: str
    label: Label
    worn: bool
    speed_mps: float
    accel: Floats  # [3, n] at SNIPPET_HZ, Z up


def pressed_at(time_s: float, label: Label) -> Mark:
    return Mark(time_s - PRESS_AFTER_S[1], time_s - PRESS_AFTER_S[0], label)


def pothole_lab(data: Path) -> list[Snippet]:
    groups = _grouped(_rows(data / "chihuahua-pothole-lab/snippets.csv.gz"), "snippet")
    return [
        Snippet(
            name,
            rows[0]["vehicle"],
            LAB_LABELS[rows[0]["label"]],
            False,
            float(rows[0]["speed_kmh"]) / 3.6,
            _columns(rows, "ax", "ay", "az"),
        )
        for name, rows in groups.items()
    ]


def gonzalez(data: Path, without: set[str]) -> list[Snippet]:
    """Vertical only. `without` names the events that Pothole Lab has too."""
    groups = _grouped(_rows(data / "chihuahua-gonzalez-2017/events.csv.gz"), "event")
    return [
        Snippet(
            name,
            "unknown",
            LAB_LABELS[rows[0]["label"]],
            rows[0]["label"] == "worn_out_road",
            -1.0,
            _columns(rows, "az") * np.array([[0], [0], [1]]),
        )
        for name, rows in groups.items()
        if name not in without
    ]


def splice(name: str, snippets: list[Snippet], hz: float = SNIPPET_HZ) -> Drive:
    """One drive from snippets end to end, with a mark for each."""
    lengths = [snippet.accel.shape[1] for snippet in snippets]
    edges_s = np.cumsum([0, *lengths]) / hz
    time_s = np.arange(sum(lengths)) / hz
    speed_mps = np.repeat([snippet.speed_mps for snippet in snippets], lengths)
    accel = np.concatenate([snippet.accel for snippet in snippets], axis=1)
    recording = Recording(
        Samples.from_rows(time_s, accel), track=Track.from_rows(time_s, speed_mps=speed_mps)
    )
    marks = map(Mark, edges_s[:-1], edges_s[1:], (one.label for one in snippets), strict=True)
    return Drive(name, recording, tuple(marks))


def in_turn(damaged: list[Snippet], sound: list[Snippet]) -> list[Snippet]:
    """Sound and damaged in turn, with sound ones repeated if there are too few."""
    order = [sound[0]]
    for index, snippet in enumerate(damaged, 1):
        order += [snippet, sound[index % len(sound)]]
    return order + sound[len(damaged) + 1 :]


def pittsburgh(data: Path) -> list[Drive]:
    """The three laps, then the five other routes."""
    folder = data / "pittsburgh-potholes"
    sensors = {f"lap{n}": _rows(folder / f"lap{n}_sensors.csv.gz") for n in (1, 2, 3)}
    presses = {name: _rows(folder / f"{name}_potholes.csv") for name in sensors}
    sensors |= _grouped(_rows(folder / "routes_sensors.csv.gz"), "drive")
    presses |= _grouped(_rows(folder / "routes_potholes.csv"), "drive")
    drives = []
    for name, rows in sensors.items():
        (time_s,) = _columns(rows, "t")
        recording = Recording(
            Samples.from_rows(time_s, _columns(rows, "ax", "ay", "az") * GRAVITY_MPS2),
            Samples.from_rows(time_s, _columns(rows, "gx", "gy", "gz")),
            Track.from_rows(time_s, *_columns(rows, "lat", "lon", "speed")),
            undated=None,
        )
        marks = (pressed_at(float(row["t"]), "pothole") for row in presses.get(name, []))
        drives.append(Drive(name, recording, tuple(marks)))
    return drives


def hungary(data: Path) -> list[Drive]:
    """No event is marked on these: they are only ever scored."""
    drives = []
    for path in sorted((data / "hungary-phyphox-drives").glob("*_motion.csv.gz")):
        name = path.name.removesuffix("_motion.csv.gz")
        rows, fixes = _rows(path), _rows(path.with_name(f"{name}_gps.csv"))
        (time_s,) = _columns(rows, "t")
        recording = Recording(
            Samples.from_rows(time_s, _columns(rows, "ax", "ay", "az")),
            Samples.from_rows(time_s, _columns(rows, "gx", "gy", "gz")),
            Track.from_rows(*_columns(fixes, "t", "lat", "lon", "speed", "heading", "h_acc")),
        )
        drives.append(Drive(name, recording))
    return drives


def _rows(path: Path) -> Rows:
    with gzip.open(path, "rt") if path.suffix == ".gz" else path.open() as stream:
        return list(csv.DictReader(stream))


def _grouped(rows: Rows, key: str) -> dict[str, Rows]:
    groups = defaultdict(list)
    for row in rows:
        groups[row[key]].append(row)
    return dict(sorted(groups.items()))


def _columns(rows: Rows, *names: str) -> Floats:
    return np.array([[float(row[name] or "nan") for row in rows] for name in names])
