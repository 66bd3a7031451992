import json

import numpy as np
import pytest
from PIL import Image

from roadwatch import detect
from roadwatch.errors import BadInput
from roadwatch.models import model_path
from roadwatch.vision.detector import Detector
from tests.support.pictures import HOLE, SIZE, encoded, exif, road_picture, write_video


def is_the_hole(box, scale=1):
    corners = np.array([box[name] for name in ("xmin", "ymin", "xmax", "ymax")]) / scale
    return box["type"] == "pothole" and np.abs(corners - HOLE).max() < 25


def lines(ran):
    return [json.loads(line) for line in ran.out.splitlines()]


@pytest.fixture
def folder(tmp_path):
    (folder := tmp_path / "photos").mkdir()
    road_picture().save(folder / "hole.JPG")
    road_picture(pothole=False).save(folder / "sound.png")
    return folder


def test_json_has_a_line_for_each_picture_of_a_folder(cli, folder):
    (folder / "._hole.JPG").write_bytes(b"left by macOS")
    (folder / "notes.txt").write_text("no picture")
    ran = cli("detect", folder, "--json")
    hole, sound = lines(ran)
    assert (ran.status, ran.err) == (0, "")
    assert sound == {"image": str(folder / "sound.png"), "boxes": []}
    (box,) = hole["boxes"]
    assert list(box) == ["type", "confidence", "xmin", "ymin", "xmax", "ymax"]
    assert is_the_hole(box)


def test_the_python_call_gives_what_the_command_prints(cli, folder):
    assert [found.as_json() for found in detect(folder)] == lines(cli("detect", folder, "--json"))


def test_boxes_are_in_the_pixels_of_the_full_upright_picture():
    large = road_picture().resize((SIZE[0] * 5, SIZE[1] * 5)).transpose(Image.Transpose.ROTATE_90)
    (found,) = detect(encoded(large, exif=exif(orientation=6)))
    assert is_the_hole(vars(found.boxes[0]), scale=5)


@pytest.mark.parametrize("size", [(1, 1), (7, 5), (3000, 2), (2, 3000), (640, 360), (360, 640)])
def test_boxes_stay_inside_a_picture_of_any_shape(size):
    (found,) = detect(encoded(road_picture().resize(size), "PNG"))
    assert found.picture.size == size
    for box in found.boxes:
        assert 0 <= box.xmin <= box.xmax <= size[0]
        assert 0 <= box.ymin <= box.ymax <= size[1]


def test_the_graph_takes_a_canvas_with_its_alpha_channel():
    detector = Detector()
    assert detector.detect(road_picture().convert("RGBA")) == detector.detect(road_picture())


def test_a_bad_file_fails_alone(cli, folder):
    (folder / "cut.jpg").write_bytes(encoded(road_picture())[:5000])
    ran = cli("detect", folder / "absent.jpg", folder, "--json")
    absent, cut = ran.err.splitlines()
    assert (ran.status, len(lines(ran))) == (1, 2)
    assert "absent.jpg: No such file" in absent
    assert "cut.jpg: the picture is cut off" in cut


def test_the_python_call_raises_unless_told_what_to_do_with_a_bad_file(folder):
    with pytest.raises(BadInput, match="not a JPEG"):
        list(detect(b"junk"))
    errors = []
    assert len(list(detect(b"junk", "absent.jpg", folder, on_error=errors.append))) == 2
    assert len(errors) == 2


def test_an_empty_folder_is_an_error(cli, tmp_path):
    ran = cli("detect", tmp_path)
    assert (ran.status, "holds no picture" in ran.err) == (1, True)


def test_drawings_replace_neither_a_picture_nor_each_other(cli, folder):
    road_picture().save(folder / "hole.png")
    before = (folder / "hole.JPG").read_bytes()
    ran = cli("detect", folder, "--draw", folder)
    assert f"{folder / 'sound.png'}: no damage" in ran.out
    assert (folder / "hole.JPG").read_bytes() == before
    drawn = sorted(path.name for path in folder.glob("*.boxes*"))
    assert drawn == ["hole.2.boxes.jpg", "hole.boxes.jpg", "sound.boxes.jpg"]
    orange = np.abs(np.asarray(Image.open(folder / drawn[0]), int) - [230, 159, 0]).sum(2) < 60
    assert orange.sum() > 500


def test_a_video_gives_a_line_for_each_second(cli, tmp_path):
    frames = [road_picture(pothole=5 <= number < 10) for number in range(12)]
    found = lines(cli("detect", write_video(tmp_path / "drive.mp4", frames), "--json"))
    assert [line["elapsed_s"] for line in found] == [0, 1, 2]
    assert [len(line["boxes"]) for line in found] == [0, 1, 0]
    assert is_the_hole(found[1]["boxes"][0])


def test_another_kind_of_model_is_refused(cli, folder):
    ran = cli("detect", folder, "--model", model_path("motion.onnx"))
    assert (ran.status, "is not a road-damage detector" in ran.err) == (1, True)
