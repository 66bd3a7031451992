"""Synthetic drives with holes at known times, written as the apps write them."""

import csv

import numpy as np

START_S = 1_767_225_600.0  # 2026-01-01T00:00:00Z
LAT, LON = 47.5, 8.5
METRES_PER_DEGREE = 111_195.0


def drive(
    seconds=60, holes_s=(20,), hz=100, speed_mps=10.0, rms_mps2=0.25, seed=0, start_s=START_S
):
    """Columns of the plain CSV: north from LAT, LON, the phone lying flat, a fix each second."""
    random = np.random.default_rng(seed)
    elapsed = np.arange(round(seconds * hz)) / hz
    tones_hz = np.exp(random.uniform(np.log(1), np.log(14), (3, 40, 1)))
    road = np.sin(2 * np.pi * (tones_hz * elapsed + random.random((3, 40, 1)))).sum(1) / 20**0.5
    accel = rms_mps2 * road * [[0.6], [0.4], [1]]
    for hole_s in holes_s:
        for delay_s, size, side in ((0, 1, 1), (2.6 / max(speed_mps, 1), 0.6, 0.7)):
            after = elapsed - hole_s - delay_s
            # The wheel drops, strikes the far edge, and the body rings and rocks.
            strike = np.exp(-((after / 0.03) ** 2)) - 0.45 * np.exp(-(((after + 0.08) / 0.04) ** 2))
            ring = np.exp(-np.abs(after) / 0.25) * (after > 0)
            accel[2] += size * (8 * strike + 2 * ring * np.sin(2 * np.pi * 11 * after))
            accel[0] += side * (4 * strike + 2.5 * ring * np.sin(2 * np.pi * 3 * after))
    still = np.zeros(len(elapsed))
    return {
        "time": start_s + elapsed,
        "ax": accel[0],
        "ay": accel[1],
        "az": accel[2] + 9.81,
        "gx": still,
        "gy": still,
        "gz": still,
        "lat": LAT + np.floor(elapsed) * speed_mps / METRES_PER_DEGREE,
        "lon": still + LON,
        "speed_mps": still + speed_mps,
        "accuracy_m": still + 4,
    }


def write_csv(path, columns, separator=",", decimal="."):
    def cell(value):
        return value if isinstance(value, str) else f"{value:.7f}".replace(".", decimal)

    with path.open("w", newline="") as file:
        writer = csv.writer(file, delimiter=separator)
        writer.writerow(columns)
        writer.writerows(zip(*(map(cell, column) for column in columns.values()), strict=True))
    return path


def only(columns, *names):
    return {name: columns[name] for name in names}
