import json

import numpy as np
import pytest
import torch
from scipy.spatial.transform import Rotation

import roadwatch
from roadwatch.errors import BadInput
from roadwatch.motion import stream
from roadwatch.motion.analysis import Event, analyze_recording
from roadwatch.motion.profile import profile_iri
from tests.support.drives import drive, write_csv
from training.motion import baselines, scores, simulate, vehicle
from training.motion.__main__ import main
from training.motion.coarse import Coarse
from training.motion.drives import Drive, Snippet, pressed_at
from training.motion.examples import at_rate, examples_of
from training.motion.graph import Graph, export
from training.motion.network import Classifier
from training.motion.own_drives import own_drives
from training.motion.signals import level_axes, reorient
from training.motion.train import Lesson, _coarse, _mixture


def event(elapsed_s, kind="pothole", confidence=0.9):
    return Event(elapsed_s, kind, confidence, 5.0, *[None] * 6)


def labelled(path, seed, label="Pothole"):
    holes_s = range(6, 60, 9)
    labels = [label if row / 50 - 0.5 in holes_s else "" for row in range(3000)]
    return write_csv(path, drive(holes_s=holes_s, hz=50, seed=seed) | {"label": labels})


def test_ones_own_drives_give_a_model_that_analyze_runs_and_held_out_scores(tmp_path, capsys):
    for seed in range(2):
        labelled(tmp_path / f"{seed}.csv", seed)

    main(
        ["--drives", str(tmp_path), "--out", str(out := tmp_path / "own.onnx"), "--effort", "0.02"]
    )

    assert json.loads(capsys.readouterr().out)["held out"]["own drives F1"] > 0.8
    found = roadwatch.analyze(write_csv(tmp_path / "new.txt", drive(seed=9)), model=out)
    assert [(round(each.elapsed_s), each.type) for each in found.events] == [(20, "pothole")]


def test_an_unknown_label_is_refused_with_its_line(tmp_path):
    labelled(tmp_path / "a.csv", 0, "crack")
    with pytest.raises(BadInput, match=r"a\.csv: line 327: a label is one of"):
        own_drives(tmp_path)


def test_the_export_agrees_with_pytorch_at_another_length(tmp_path):
    torch.manual_seed(0)
    graph = Graph([Classifier(), Classifier()], Coarse(), [3.0, -0.5, 0, 0])
    export(graph, tmp_path / "motion.onnx")
    recording = next(simulate.simulated_drives(1, np.random.default_rng(1))).recording
    (run,) = stream.runs(recording)
    samples = torch.from_numpy(stream.model_input(recording, run, 0, run.length))

    with torch.no_grad():
        expected = graph(samples, torch.tensor([run.rate_hz]))[0].numpy()

    found = analyze_recording(recording, tmp_path / "motion.onnx").events
    rows = [(each.elapsed_s * 100, each.confidence, each.peak_accel_mps2) for each in found]
    assert len(rows) > 3
    assert np.array(rows) == pytest.approx(expected[:, [0, 2, 3]], abs=0.006)


def test_a_fold_never_sees_its_own_examples():
    examples = examples_of(simulate.simulated_drives(1, np.random.default_rng(1)))
    lessons = [Lesson("lab", examples, 0), Lesson("own", examples, 1), Lesson("own", examples)]
    sizes = [[len(each.examples.label) for each in _mixture(lessons, n)] for n in (0, 1, None)]
    assert (np.concatenate(sizes) / len(examples.label)).tolist() == [2, 1, 1, 1, 2]


def test_slow_drives_teach_the_regressions_and_not_in_their_own_fold():
    random = np.random.default_rng(1)
    slow = examples_of(at_rate(each, 5, random) for each in simulate.simulated_drives(4, random))
    lessons = [Lesson("simulated", slow), Lesson("own", slow, 0)]
    assert _mixture(lessons, None) == []
    assert [bool(_coarse(lessons, fold).rocking.any()) for fold in (0, 1)] == [False, True]


@pytest.mark.parametrize("clue", ["braking", "turning", "sway"])
def test_the_sideways_axis_is_found_in_a_tilted_phone(clue):
    time_s, (accel, gyro) = np.arange(2000) / 100, np.zeros((2, 3, 2000))
    accel[2], slow = 9.81, np.sin(time_s)
    if clue == "braking":
        accel[1] = 2 * slow
    elif clue == "turning":
        accel[0], gyro[2] = 2 * slow, 0.2 * slow
    else:
        accel[0] = np.sin(2 * np.pi * 3 * time_s)
    turn = Rotation.from_euler("xyz", [70, 20, 130], degrees=True).as_matrix()
    samples = np.vstack([turn @ accel, turn @ gyro, np.full(2000, 10)]).T

    (axes,) = level_axes(reorient(torch.tensor(samples).float()), torch.tensor([100])).numpy()

    assert np.abs(axes @ turn) == pytest.approx(np.eye(3)[:2], abs=0.05)


def test_the_most_confident_event_names_a_snippet_and_a_repeat_counts_once():
    snippets = [
        Snippet(label, "van", label, False, 5.0, np.full((3, 100), 5.0))
        for label in ("sound", "pothole", "bump")
    ]
    spliced, order = scores.vehicle_drive(snippets)
    events = [event(2.5, "bump", 0.6), event(3.5), event(5)]

    verdicts = scores.snippet_verdicts(spliced, order, events)

    assert [each.label for each in order] == ["sound", "pothole", "sound", "bump", "sound"]
    assert [each.found for each in verdicts] == ["sound", "pothole", "sound"]
    assert scores.snippet_scores(verdicts)["damaged accuracy"] == pytest.approx(2 / 3)


def test_an_event_counts_in_the_window_of_the_press_that_it_would_bring():
    recording = simulate.recorded(np.ones((3, vehicle.SAMPLES)), 10.0)
    lap = Drive("lap", recording, (pressed_at(4.1, "pothole"),))
    pressed, flagged = scores.lap_flags(lap, [3.7, 7.5])
    assert (pressed.nonzero()[0].tolist(), flagged.nonzero()[0].tolist()) == ([2], [2, 3])


def test_the_oracle_loses_only_to_a_press_that_is_far_from_its_jolt():
    accel = np.ones((3, vehicle.SAMPLES))
    recording = simulate.recorded(accel, 10.0)
    elapsed_s = recording.accel.time_s - recording.accel.time_s[0]
    recording.accel.xyz[:, np.searchsorted(elapsed_s, [4.5, 10.5])] *= 3
    prompt, late = pressed_at(4.9, "pothole"), pressed_at(12.4, "pothole")
    assert scores.oracle_f1([Drive("lap", recording, (prompt,))], 3) == 1
    assert scores.oracle_f1([Drive("lap", recording, (prompt, late))], 3) == 0.5


def test_the_baselines_euler_angles_bring_the_bounce_back_to_the_vertical():
    bounce = np.sin(np.arange(500) * 2 * np.pi / 25)
    level = baselines.prepared(np.outer([0.48, -0.6, 0.64], 9.81 + bounce), 50)
    assert level == pytest.approx(np.outer([0, 0, 1], bounce), abs=1e-6)


def test_the_shipped_estimate_follows_the_true_iri_of_simulated_roads():
    random, ratios = np.random.default_rng(123), []
    trips = [simulate.sound_trip(random, vehicle.spread(random, 6, 28), 3e-4) for _ in range(10)]
    for (tracks_m, speed_mps, _), accel in zip(trips, vehicle.feel(trips, random), strict=True):
        found = analyze_recording(simulate.recorded(accel, speed_mps))
        along_m = simulate.TIME_S * speed_mps
        true_iri = profile_iri(along_m, tracks_m[0], along_m[[0, -1]])[0]
        ratios.append(np.mean([each.iri_m_per_km for each in found.roughness]) / true_iri)
    assert np.median(np.abs(np.array(ratios) - 1)) < 0.3
