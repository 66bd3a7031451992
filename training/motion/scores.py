"""The scoring rules, the same for the model and for every baseline."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from sklearn.metrics import f1_score

from roadwatch.motion.analysis import Event
from training.motion.drives import PRESS_AFTER_S, Drive, Snippet, in_turn, splice

WINDOW_S = 2.0
PRESS_LAG_S = 0.35
Flags = NDArray[np.bool_]


@dataclass(frozen=True)
class Verdict:
    """What a snippet is, and what it was taken for."""

    truth: str
    found: str
    confidence: float = 0.0


def vehicle_drive(snippets: list[Snippet]) -> tuple[Drive, list[Snippet]]:
    sound = [snippet for snippet in snippets if snippet.label == "sound"]
    order = in_turn([snippet for snippet in snippets if snippet.label != "sound"], sound)
    return splice(snippets[0].vehicle, order), order


def snippet_verdicts(drive: Drive, order: list[Snippet], events: list[Event]) -> list[Verdict]:
    """The most confident event in a snippet gives its type. A repeated one counts once."""
    verdicts: dict[str, Verdict] = {}
    for snippet, mark in zip(order, drive.marks, strict=True):
        inside = [each for each in events if mark.start_s <= each.elapsed_s < mark.end_s]
        best = max(inside, key=lambda each: each.confidence, default=None)
        found = (best.type, best.confidence) if best else ("sound", 0.0)
        verdicts.setdefault(snippet.name, Verdict(snippet.label, *found))
    return list(verdicts.values())


def snippet_scores(verdicts: Sequence[Verdict]) -> dict[str, float]:
    truth, found = np.array([(each.truth, each.found) for each in verdicts]).T
    return {
        "pothole F1": f1_score(truth == "pothole", found == "pothole"),
        "damaged F1": f1_score(truth != "sound", found != "sound"),
        "damaged accuracy": float(np.mean((truth == "sound") == (found == "sound"))),
    }


def lap_windows(drive: Drive) -> tuple[NDArray[np.intp], Flags]:
    """The numbers of the 2 s windows with 8 samples or more, and which of them hold a press."""
    elapsed_s = drive.recording.accel.time_s - drive.recording.accel.time_s[0]
    numbers = np.flatnonzero(np.bincount((elapsed_s / WINDOW_S).astype(int)) >= 8)
    return numbers, np.isin(numbers, np.array(_presses_s(drive)) // WINDOW_S)


def lap_flags(drive: Drive, events_s: Sequence[float]) -> Flags:
    """[2, windows]: where there was a press, and where an event of any type would bring one."""
    numbers, pressed = lap_windows(drive)
    return np.array([pressed, np.isin(numbers, (np.array(events_s) + PRESS_LAG_S) // WINDOW_S)])


def oracle_f1(laps: Sequence[Drive], within_s: float) -> float:
    """Of a detector that is told each press, and reports only the largest jolt near it.

    What it loses is the looseness of the presses' timing.
    """
    flags = []
    for lap in laps:
        accel = lap.recording.accel
        elapsed_s, up = accel.time_s - accel.time_s[0], accel.xyz.mean(axis=1)
        jolt = np.abs(up @ (accel.xyz - up[:, None]))
        near = (np.abs(elapsed_s - press_s) <= within_s for press_s in _presses_s(lap))
        flags.append(lap_flags(lap, [elapsed_s[np.argmax(jolt * each)] for each in near]))
    return float(f1_score(*np.hstack(flags)))


def _presses_s(drive: Drive) -> list[float]:
    return [drive.recording.elapsed_s(mark.start_s + PRESS_AFTER_S[1]) for mark in drive.marks]
