"""An hour at 100 Hz, beside the features-and-SVM baseline; and the memory that ten hours take.

The baseline has roadwatch's reader, and classifies 1 s windows of three axes that overlap by half.
It is spared roughness, and placing what it finds.
"""

import subprocess
import sys
import tempfile
import time
from datetime import UTC, datetime
from pathlib import Path

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from bench.timing import data_folder, paired, table
from roadwatch.formats.recordings.read import read_recording
from roadwatch.motion.analysis import analyze_recording
from roadwatch.motion.recording import Recording
from roadwatch.motion.track import Floats
from training.motion import baselines, drives, simulate, vehicle

HZ = 100
START_S = 1_767_225_600
PEAK_MEMORY = """
import sys, roadwatch
roadwatch.analyze(sys.argv[1])
print(open("/proc/self/status").read().split("VmHWM:")[1].split()[0])
"""


def main() -> None:
    accel = _acceleration(data_folder())
    # Fitted on as many windows as the real sets give it. Only their number bears on its speed.
    rows = _window_features(accel)[:162]
    svm = baselines.CLASSIFIERS["SVM"]().fit(rows, rows[:, -2] > np.median(rows[:, -2]))

    def baseline(recording: Recording) -> object:
        return svm.predict(_window_features(recording.accel.xyz.astype(float)))

    with tempfile.TemporaryDirectory() as folder:
        path, found = Path(folder, "drive.csv"), []
        for times in ("Unix seconds", "RFC 3339"):
            _write(path, accel, 1, times)
            seconds = paired(
                3,
                time.process_time,
                ours=lambda: analyze_recording(read_recording(path)),
                peer=lambda: baseline(read_recording(path)),
                reading=lambda: read_recording(path),
            )
            share = {
                "times real time": 3600 / seconds["ours"],
                "ratio": seconds["peer"] / seconds["ours"],
            }
            found.append({"times": times, **seconds, **share})
        print("Seconds of CPU on one core for an hour at 100 Hz, reading included.")
        table(found)
        _write(path, accel, 10, "Unix seconds")
        peak_kb = subprocess.check_output([sys.executable, "-c", PEAK_MEMORY, path])
        table(
            [{"hours": 10, "file, MB": path.stat().st_size / 1e6, "peak, MB": int(peak_kb) / 1e3}]
        )


def _acceleration(data: Path | None) -> Floats:
    """A few minutes, real if there are any, to repeat."""
    if data:
        return np.hstack([each.recording.accel.xyz for each in drives.hungary(data / "motion")])
    simulated = simulate.simulated_drives(5, np.random.default_rng(0))
    step = vehicle.HZ // HZ
    return np.hstack([each.recording.accel.xyz[:, ::step] for each in simulated]).astype(float)


def _window_features(accel: Floats) -> Floats:
    windows = sliding_window_view(baselines.prepared(accel, HZ), HZ, axis=1)[:, :: HZ // 2]
    return baselines.features(windows.transpose(1, 0, 2), HZ).reshape(windows.shape[1], -1)


def _write(path: Path, accel: Floats, hours: int, times: str) -> None:
    cells = [f"{x:.4f},{y:.4f},{z:.4f},0.0012,-0.0034,0.0056" for x, y, z in accel.T.tolist()]
    with path.open("w") as file:
        file.write("time,ax,ay,az,gx,gy,gz,lat,lon,speed_mps,accuracy_m\n")
        for second in range(3600 * hours):
            moment = datetime.fromtimestamp(START_S + second, UTC)
            whole, zone = (
                (f"{moment:%FT%T}", "Z") if times == "RFC 3339" else (START_S + second, "")
            )
            fix = f"{47 + second / 11_119.5:.6f},8.500000,10.0,4.0"
            file.writelines(
                f"{whole}.{n:02}{zone},{cells[(second * HZ + n) % len(cells)]},{fix}\n"
                for n in range(HZ)
            )


if __name__ == "__main__":
    main()
