"""Phones that drive the streets, feel and see some of the damage, and raise false alarms."""

import random
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any

from roadwatch.demo.streets import BLOCK_M, Damage, Lane, Street, position
from roadwatch.reports import DAMAGE_TYPES

_FIX_EVERY_M = 20
_ACCURACY_M = 5.0
_FELT = {"pothole": 0.6, "bump": 0.8, "transverse_crack": 0.25, "alligator_crack": 0.3}


@dataclass(frozen=True)
class Phone:
    label: str
    camera: bool
    false_alarms_per_block: float


def build_fleet() -> list[Phone]:
    trades = ["bus", "refuse truck", "courier", "street sweeper"]
    phones = [Phone(f"Simulated {trades[n % 4]} {n // 4 + 1}", n % 3 == 0, 0.03) for n in range(15)]
    return [*phones, Phone("Simulated van with a loose mount", False, 0.8)]


def drive(
    rng: random.Random, streets: dict[Street, Lane], phone: Phone, start: datetime, day: float
) -> dict[str, Any]:
    """One trip, as the body of POST /v1/reports."""
    batch: dict[str, Any] = {"reports": [], "track": [], "roughness": []}
    batch["sensors"] = ["motion", "vision"] if phone.camera else ["motion"]
    speed_mps, error_m = rng.uniform(9, 14), complex(rng.gauss(0, 2), rng.gauss(0, 2))

    def fix(street: Street, block: int, along_m: float) -> dict[str, Any]:
        moment = start + timedelta(seconds=(block * BLOCK_M + along_m) / speed_mps)
        place = position(street, along_m, error_m + complex(rng.gauss(0, 1), rng.gauss(0, 1)))
        return {"time": moment, "speed_mps": speed_mps, "accuracy_m": _ACCURACY_M, **place}

    for block, street in enumerate(_route(rng, streets)):
        lane = streets[street]
        fixes = [fix(street, block, along_m) for along_m in range(0, int(BLOCK_M), _FIX_EVERY_M)]
        batch["track"] += fixes
        batch["roughness"] += [
            {
                "time": half[0]["time"],
                "duration_s": (half[-1]["time"] - half[0]["time"]).total_seconds(),
                "path": [[point["lon"], point["lat"]] for point in (half[0], half[-1])],
                "iri_m_per_km": lane.iri_m_per_km * rng.uniform(0.85, 1.15),
            }
            for half in (fixes[:7], fixes[6:])
        ]
        present = [damage for damage in lane.damage if damage.formed_day <= day < damage.filled_day]
        for along_m, report in _detections(rng, phone, present):
            batch["reports"].append(fix(street, block, along_m) | report)
    return batch


def _route(rng: random.Random, streets: dict[Street, Lane]) -> Iterator[Street]:
    street = rng.choice(list(streets))
    for _ in range(14):
        yield street
        street = rng.choice([way for way in streets if way[0] == street[1] and way[1] != street[0]])


def _detections(
    rng: random.Random, phone: Phone, present: list[Damage]
) -> Iterator[tuple[float, dict[str, Any]]]:
    for damage in present:
        named = damage.type if rng.random() < 0.85 else rng.choice(DAMAGE_TYPES[:5])
        found = {"type": named, "confidence": round(rng.uniform(0.55, 0.98), 2)}
        if rng.random() < _FELT.get(damage.type, 0):
            jolt = (2 + 9 * damage.size) * rng.uniform(0.8, 1.2)
            yield damage.along_m, found | {"source": "motion", "peak_accel_mps2": jolt}
        if phone.camera and damage.type != "bump" and rng.random() < 0.7:
            ahead_m = rng.uniform(6, 14)
            yield damage.along_m - ahead_m, found | {"source": "vision", "ahead_m": ahead_m}
    if rng.random() < phone.false_alarms_per_block:
        alarm = {"type": "pothole", "confidence": round(rng.uniform(0.4, 0.8), 2)}
        yield rng.uniform(0, BLOCK_M), alarm | {"source": "motion", "peak_accel_mps2": 3.0}
