import runpy
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

from roadwatch.errors import BadInput
from roadwatch.pavement import Camera, Pipeline, SpeedController
from roadwatch.pavement.classes import ASPHALT, CRACK, PATCH, POTHOLE, SOUND, UNPAVED
from roadwatch.pavement.condition import grade_by_damage
from roadwatch.pavement.segmentation import Segmentation
from training.pavement.scenes import Hollow, Scene, painted, render


def test_a_frame_and_its_depth_give_everything(lane):
    found = Pipeline().assess(*lane)
    assert (found.surface, found.condition.grade) == ("asphalt", "good")
    assert found.width_m == pytest.approx(2, rel=0.05)
    assert found.steering.demand_deg < 3
    assert [hole.severity for hole in found.potholes] == [3]


def test_a_measured_pothole_slows_by_its_severity_even_if_the_mask_misses_it():
    def speed_factor(*hollows):
        scene = Scene(pitch_deg=22, hollows=hollows)
        view = render(scene)
        frame = painted(view, np.random.default_rng(0))
        return Pipeline().assess(frame, view.depth_m, scene.camera()).speed_factor

    assert speed_factor() > 0.9
    assert 0.4 < speed_factor(Hollow(0, 1.6, 0.3, 0.4, 0.04)) < 0.7
    assert speed_factor(Hollow(0, 1.6, 0.8, 0.8, 0.12)) < 0.25


@pytest.mark.parametrize(("level", "noise"), [(2, 1), (10, 5)])
def test_a_sensors_noise_in_the_dark_is_not_flawless_asphalt(level, noise):
    grey = np.random.default_rng(0).normal(level, noise, (480, 640)).clip(0).astype(np.uint8)
    found = Pipeline().assess(Image.fromarray(grey))
    assert (found.surface, found.speed_factor) == (None, SpeedController().least)


@pytest.mark.parametrize("level", [40, 80, 170])
def test_a_robot_crawls_when_fog_hides_the_way(lane, level):
    noise = np.random.default_rng(0).normal(0, 3, lane[0].shape)
    fog = (0.04 * lane[0] + 0.96 * level + noise).astype(np.uint8)
    assert Pipeline().assess(fog).speed_factor == SpeedController().least


def test_a_way_at_dusk_is_still_seen(lane):
    assert Pipeline().assess(lane[0] // 4).surface == "asphalt"


@pytest.mark.parametrize("scale", [0.001, 1000])
def test_floats_in_another_unit_are_named_as_that(lane, scale):
    assert "check its units" in Pipeline().assess(lane[0], scale * lane[1], lane[2]).width_reason


def test_without_a_scale_there_is_no_width_but_a_reason_and_still_a_speed(lane):
    found = Pipeline().assess(lane[0])
    assert (found.width_m, found.potholes) == (None, None)
    assert "height and pitch" in found.width_reason
    assert found.speed_factor > 0.9


@pytest.mark.parametrize("colour", ["black", "white", "grey", "skyblue", "forestgreen"])
def test_a_picture_with_no_pavement_gives_nulls_and_the_least_speed(colour):
    found = Pipeline().assess(Image.new("RGB", (320, 240), colour))
    given_values = {name for name, value in found.as_json().items() if value is not None}
    assert given_values == {"speed_factor", "width_reason"}
    assert found.speed_factor == SpeedController().least
    assert not found.segmentation.class_mask((320, 240)).any()


def test_steering_is_smoothed_only_over_frames_that_give_a_time(lane):
    bend = painted(render(Scene(yaw_deg=20, size=(320, 240))), np.random.default_rng(0))
    pipeline = Pipeline()
    pipeline.assess(lane[0], time_s=0)
    smoothed, alone = pipeline.assess(bend, time_s=0.1), pipeline.assess(bend)
    assert 2 < smoothed.steering.left_deg < 10 < 15 < alone.steering.left_deg
    assert alone.speed_factor < smoothed.speed_factor


@settings(max_examples=8)
@given(st.integers(1, 900), st.integers(1, 900))
def test_any_size_gives_a_mask_of_that_size(lane, width, height):
    found = Pipeline().assess(Image.fromarray(lane[0]).resize((width, height)))
    assert found.segmentation.class_mask((width, height)).shape == (height, width)


def test_input_that_would_give_a_wrong_measure_is_refused(lane):
    frame, depth_m, camera = lane
    for arguments, cause in [
        ((frame / 255,), "uint8 RGB"),
        ((frame, depth_m), "intrinsics"),
        ((frame, np.ones((480, 640), np.uint16), camera), "metres"),
        ((frame, depth_m[:360], camera), "same view"),
        ((frame, None, Camera.from_fov((1280, 720), 70)), "same view"),
    ]:
        with pytest.raises(BadInput, match=cause):
            Pipeline().assess(*arguments)


def test_depth_may_have_its_own_resolution(lane):
    found = Pipeline().assess(lane[0], lane[1][::2, ::2], lane[2])
    assert found.width_m == pytest.approx(2, rel=0.05)


def damaged(kind, cells, surface=ASPHALT, chance=1.0):
    """A way of 1,000 cells."""
    surfaces, damage = np.zeros((2, 4, 1, 1000), np.float32)
    surfaces[surface], damage[SOUND] = 1, 1
    damage[SOUND, 0, :cells], damage[kind, 0, :cells] = 1 - chance, chance
    return grade_by_damage(Segmentation(np.ones((1, 1000), np.float32), surfaces, damage))


@pytest.mark.parametrize(
    ("kind", "cells", "grades"),
    [
        (CRACK, (49, 51, 199, 201), "good moderate moderate bad"),
        (PATCH, (99, 101, 399, 401), "good moderate moderate bad"),
        (POTHOLE, (4, 6, 19, 21), "good moderate moderate bad"),
    ],
)
def test_the_grade_follows_the_stated_shares(kind, cells, grades):
    conditions = [damaged(kind, count) for count in cells]
    assert [condition.grade for condition in conditions] == grades.split()
    assert (np.diff([condition.score for condition in conditions]) < 0).all()


def test_unpaved_is_never_good_and_doubtful_damage_lowers_the_confidence():
    assert damaged(CRACK, 0, UNPAVED).grade == "moderate"
    assert damaged(CRACK, 300, chance=0.55).confidence < 0.6 < damaged(CRACK, 300).confidence


def test_the_robot_example_drives_on_pavement_and_stops_without_it(frames, capsys):
    Image.new("RGB", (640, 480)).save(frames / "night.jpg")
    (frames / "night_depth.png").write_bytes((frames / "lane_depth.png").read_bytes())
    runpy.run_path(str(Path(__file__).parents[2] / "examples" / "robot_loop.py"))["main"](frames)
    lane, night = (line.split() for line in capsys.readouterr().out.splitlines())
    assert float(lane[3]) == pytest.approx(1.7, abs=0.1)
    assert 0.4 < float(lane[6]) < 0.7  # for its pothole
    assert float(night[6]) == 0
