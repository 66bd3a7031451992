import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageDraw, ImageFont

from roadwatch.pavement.segmentation import Segmenter
from roadwatch.shots import Shot
from roadwatch.vision.crops import LONGEST_SIDE_PX, crop_of
from roadwatch.vision.detector import Detection
from roadwatch.vision.ground import CAMERA_HEIGHT_M, FARTHEST_M, View
from tests.support.pictures import HOLE, SIZE, road_picture

FOCAL_PX = 26 / 43.27 * math.hypot(*SIZE)
EVERYWHERE = np.ones(SIZE[::-1], bool)


def project(across_m, ahead_m, pitch):
    depth_m = ahead_m * math.cos(pitch) + CAMERA_HEIGHT_M * math.sin(pitch)
    down_m = CAMERA_HEIGHT_M * math.cos(pitch) - ahead_m * math.sin(pitch)
    return SIZE[0] / 2 + FOCAL_PX * across_m / depth_m, SIZE[1] / 2 + FOCAL_PX * down_m / depth_m


def scene(ahead_m, width_m, pitch_deg=0, kind="pothole"):
    """A round hole in a road that can be seen for 60 m."""
    pitch = math.radians(pitch_deg)
    road = np.arange(SIZE[1])[:, None] >= project(0, 60, pitch)[1] + np.zeros(SIZE[0])
    left, right = (project(side * width_m / 2, ahead_m, pitch)[0] for side in (-1, 1))
    top, bottom = (project(0, ahead_m + side * width_m / 2, pitch)[1] for side in (1, -1))
    return View.of(SIZE, Shot(), road), Detection(kind, 0.9, left, top, right, bottom)


def detail(image):
    return np.abs(np.diff(np.asarray(image.convert("L"), float), axis=1)).max()


@given(st.floats(4, 15), st.floats(-8, 20))
def test_the_distance_ahead_is_right_however_the_camera_is_tilted(ahead_m, pitch_deg):
    view, box = scene(ahead_m, 0.5, pitch_deg)
    assert view.ahead_m(box) == pytest.approx(ahead_m, rel=0.06)


def test_a_close_up_is_at_the_photographers_feet():
    middle = Detection("pothole", 0.9, 200, 140, 440, 340)
    assert View.of(SIZE, Shot(), EVERYWHERE).ahead_m(middle) < 2


def test_a_box_above_the_horizon_is_no_farther_than_a_camera_can_see():
    view, _ = scene(5, 1)
    assert view.ahead_m(Detection("pothole", 0.9, 0, 0, 9, 9)) == pytest.approx(FARTHEST_M)


@pytest.mark.parametrize("ahead_m", [4, 12])
def test_severity_follows_size_on_the_ground_and_not_in_the_picture(ahead_m):
    def severity(width_m, kind="pothole"):
        view, box = scene(ahead_m, width_m, kind=kind)
        return view.severity(box)

    assert [severity(width_m) for width_m in (0.25, 0.6, 1.3)] == [2, 3, 4]
    assert severity(1.3, "longitudinal_crack") < severity(1.3, "alligator_crack") < severity(1.3)


def test_a_crop_on_the_road_is_the_box_as_it_was():
    crop = crop_of(road_picture(), SIZE, Detection("pothole", 0.9, *HOLE), EVERYWHERE)
    assert crop.tobytes() == road_picture().crop(HOLE).tobytes()


@given(st.lists(st.floats(0, 1), min_size=4, max_size=4))
def test_any_box_gives_a_small_crop(shares):
    (left, right), (top, bottom) = sorted(shares[:2]), sorted(shares[2:])
    box = Detection("pothole", 0.9, 6400 * left, 4800 * top, 6400 * right, 4800 * bottom)
    crop = crop_of(Image.new("RGB", SIZE), (6400, 4800), box, np.ones((12, 16), bool))
    assert 1 <= min(crop.size) <= max(crop.size) <= LONGEST_SIDE_PX


def test_the_number_plate_of_a_car_inside_the_box_cannot_be_read():
    image, plate = road_picture(), (275, 262, 365, 284)
    pen = ImageDraw.Draw(image)
    pen.rounded_rectangle((220, 130, 420, 310), 25, fill="darkred")
    pen.rectangle((245, 145, 395, 205), fill="#223")
    for left in (228, 382):
        pen.rectangle((left, 300, left + 30, 335), fill="black")
    pen.rectangle(plate, fill="white")
    pen.text((279, 262), "AB12 CDE", fill="black", font=ImageFont.load_default(18))
    road = Segmenter()(image).way_mask(SIZE)

    crop = crop_of(image, SIZE, Detection("alligator_crack", 0.5, 200, 240, 440, 420), road)
    assert detail(image.crop(plate)) > 150
    assert detail(crop.crop(np.subtract(plate, [200, 240] * 2).tolist())) < 10
    assert detail(crop.crop(np.subtract(HOLE, [200, 240] * 2).tolist())) > 30


def test_a_pothole_that_the_mask_leaves_out_stays_sharp_unless_it_reaches_past_its_box():
    left, top, right, bottom = HOLE
    box, road = Detection("pothole", 0.9, *HOLE), EVERYWHERE.copy()
    road[top:bottom, left:right] = False
    assert detail(crop_of(road_picture(), SIZE, box, road)) > 30
    road[top - 30 : top, left:right] = False
    assert detail(crop_of(road_picture(), SIZE, box, road)) < 10


def test_a_stated_height_and_pitch_take_the_place_of_the_guesses():
    _, box = scene(8, 0.5, pitch_deg=10)
    low = Shot(camera_height_m=CAMERA_HEIGHT_M / 4, camera_pitch_deg=10)
    assert View.of(SIZE, low, EVERYWHERE).ahead_m(box) == pytest.approx(2, rel=0.02)
