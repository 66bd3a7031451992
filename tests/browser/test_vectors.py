"""What stays outside the motion model is written twice. The app's unit tests read this file too."""

import json
from pathlib import Path

import numpy as np

from roadwatch.motion import stream
from roadwatch.motion.recording import Recording, Samples
from roadwatch.motion.track import Track

VECTORS = json.loads((Path(__file__).parents[2] / "web/drive/motion/vectors.json").read_text())
TRACK = Track.from_rows(*np.array(VECTORS["fixes"], float).T)


def test_samples_are_cut_and_resampled_as_in_the_browser():
    time_s, *axes = np.array(VECTORS["samples"]).T
    accel, gyro = (Samples.from_rows(time_s, np.array(xyz)) for xyz in (axes[:3], axes[3:]))
    recording = Recording(accel, gyro, TRACK)
    for run, expected in zip(stream.runs(recording), VECTORS["runs"], strict=True):
        assert (run.start_s, run.length) == (expected["start_s"], expected["length"])
        grid = stream.model_input(recording, run, 0, run.length)
        np.testing.assert_allclose(grid[::37], expected["every_37th_row"], atol=1e-4)


def test_places_between_fixes_are_as_in_the_browser():
    expected = np.array(VECTORS["places"], float).T
    found = list(vars(TRACK.at(expected[0])).values())
    np.testing.assert_allclose(found, expected, rtol=0, atol=1e-6)
