"""Scores ONNX files through the whole of `analyze`, each on the drives that it never saw."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.metrics import f1_score, roc_auc_score

from roadwatch.motion.analysis import Analysis, analyze_recording
from roadwatch.motion.recording import GRAVITY_MPS2
from training.motion import scores
from training.motion.drives import SNIPPET_HZ, Drive, Snippet, splice
from training.motion.examples import at_rate

OTHER_ORDERS = 10
SLOWER_HZ = (20, 10, 5)
CONFIDENCE_EDGES = (0.0, 0.6, 0.8, 1.0)
SMOOTH_RMS_MPS2, SMOOTH_SPEED_MPS = 0.3, 65 / 3.6


@dataclass
class HeldOut:
    """What one fold leaves out of training."""

    snippets: list[Snippet] = field(default_factory=list)  # of one vehicle
    laps: list[Drive] = field(default_factory=list)
    own: list[Drive] = field(default_factory=list)


def score_folds(folds: Sequence[HeldOut], models: Sequence[Path]) -> dict[str, Any]:
    verdicts: list[scores.Verdict] = []
    flags: dict[str, list[scores.Flags]] = {"Pittsburgh F1": [], "own drives F1": []}
    per_km = {}
    for fold, model in zip(folds, models, strict=True):
        if fold.snippets:
            drive, order = scores.vehicle_drive(fold.snippets)
            events = analyze_recording(drive.recording, model).events
            verdicts += scores.snippet_verdicts(drive, order, events)
        for found, drives in zip(flags.values(), (fold.laps, fold.own), strict=True):
            for drive in drives:
                analysis = analyze_recording(drive.recording, model)
                found.append(scores.lap_flags(drive, [one.elapsed_s for one in analysis.events]))
                per_km[drive.name] = _events_per_km(analysis)
    table: dict[str, Any] = {
        name: f1_score(*np.hstack(each)) for name, each in flags.items() if each
    }
    if verdicts:
        table = scores.snippet_scores(verdicts) | table | {"confidence": _reliability(verdicts)}
        table["in other orders"] = _in_other_orders(folds, models, SNIPPET_HZ)
        for hz in SLOWER_HZ:
            table[f"in other orders, thinned to {hz} Hz"] = _in_other_orders(folds, models, hz)
    return table | {"events per km": per_km}


def _in_other_orders(
    folds: Sequence[HeldOut], models: Sequence[Path], hz: float
) -> dict[str, float]:
    """A snippet's neighbours bear on its verdict, so many orders give steadier scores than one."""
    random, verdicts = np.random.default_rng(0), []
    for fold, model in zip(folds, models, strict=True):
        for _ in range(OTHER_ORDERS if fold.snippets else 0):
            shuffled = [fold.snippets[index] for index in random.permutation(len(fold.snippets))]
            drive, order = scores.vehicle_drive(shuffled)
            events = analyze_recording(at_rate(drive, hz, random).recording, model).events
            verdicts += scores.snippet_verdicts(drive, order, events)
    return scores.snippet_scores(verdicts)


def _events_per_km(found: Analysis) -> float | None:
    return 1000 * len(found.events) / found.distance_m if found.distance_m else None


def events_per_km_at(hz: float, drives: Sequence[Drive], model: Path) -> float:
    """Over all of them. The same roads should give about as many at any rate."""
    random = np.random.default_rng(0)
    found = [analyze_recording(at_rate(drive, hz, random).recording, model) for drive in drives]
    return 1000 * sum(len(one.events) for one in found) / sum(one.distance_m or 0 for one in found)


def _reliability(verdicts: list[scores.Verdict]) -> list[dict[str, float]]:
    """For each band of confidence, how often the reported type was right."""
    rows = []
    for least, most in pairwise(CONFIDENCE_EDGES):
        if band := [each for each in verdicts if least < each.confidence <= most]:
            stated, right = np.mean(
                [(each.confidence, each.found == each.truth) for each in band], 0
            )
            rows.append({"events": len(band), "stated": stated, "right": right})
    return rows


def smooth_road(hungary: Sequence[Drive]) -> Drive:
    """No public drive is as smooth as a good main road, so the fair ones are scaled to be one."""
    fair = [each.recording.accel.xyz for each in hungary if each.name.startswith("rsq_q2")]
    shaking = np.hstack([xyz - xyz.mean(axis=1, keepdims=True) for xyz in fair])
    windows = shaking[2, : shaking.shape[1] // 200 * 200].reshape(-1, 200)
    accel = shaking * SMOOTH_RMS_MPS2 / np.median(windows.std(axis=1))
    accel[2] += GRAVITY_MPS2
    snippet = Snippet("smooth", "unknown", "sound", False, SMOOTH_SPEED_MPS, accel.astype(float))
    return splice("simulated smooth road", [snippet], hz=100)


def score_drives(drives: Sequence[Drive], model: Path) -> dict[str, Any]:
    """Events per km and IRI on each drive; and how Hungary's grade 3 ranks above its grade 2."""
    table: dict[str, Any] = {}
    graded = []
    for drive in drives:
        found, accel = analyze_recording(drive.recording, model), drive.recording.accel
        table[drive.name] = {
            "events per km": _events_per_km(found),
            "median IRI": np.median([each.iri_m_per_km for each in found.roughness]),
        }
        for each in found.roughness if drive.name.startswith("rsq_") else ():
            since_s = accel.time_s - accel.time_s[0] - each.elapsed_s
            rms = accel.xyz[2, (since_s >= 0) & (since_s < each.duration_s)].std()
            graded.append((drive.name.startswith("rsq_q3"), each.iri_m_per_km, rms))
    rough, iri, rms = np.array(graded).T
    table["rough above fair, AUC"] = {
        "IRI": roc_auc_score(rough, iri),
        "RMS": roc_auc_score(rough, rms),
        "stretches": len(rough),
    }
    return table
