import csv

import numpy as np
import pytest

from roadwatch.formats.pictures import read_picture
from roadwatch.vision.detector import Detector
from training.detector.datasets import read_sets
from training.detector.graph import Thresholds
from training.detector.scoring import Matches, find


def test_real_photos_give_the_tags_that_their_index_lists(data_folder):
    with (data_folder / "photos" / "index.csv").open() as index:
        rows = list(csv.DictReader(index))
    assert len(rows) > 20
    for row in rows:
        picture = read_picture(data_folder / "photos" / row["file"])
        shot = picture.shot
        assert sorted(picture.size) == sorted(int(row[side]) for side in ("width", "height"))
        listed = [float(row[name]) if row[name] else None for name in ("lat", "lon")]
        assert [shot.lat, shot.lon] == pytest.approx(listed, abs=1e-6), row["file"]
        assert (shot.time is not None) == bool(row["lat"])
        if row["direction_deg"]:
            assert shot.heading_deg == pytest.approx(float(row["direction_deg"]), abs=0.01)


def test_the_eight_orientation_charts_read_alike(data_folder):
    upright, *others = (
        np.asarray(read_picture(path).image.convert("L"), float)
        for path in sorted((data_folder / "photos").glob("orientation_*.jpg"))
    )
    assert len(others) == 7
    for chart in others:
        assert np.corrcoef(upright.ravel(), chart.ravel())[0, 1] > 0.85


@pytest.mark.parametrize("name", ["rdd", "potholes"])
def test_voc_and_csv_give_the_same_boxes(data_folder, name):
    folder = data_folder / "road-images" / name
    listed = {example.path.stem: example for example in read_sets(folder)}
    samples = read_sets(folder / "voc-sample")
    assert len(samples) == 20
    for sample in samples:
        twin = listed[sample.path.stem]
        scale = read_picture(twin.path).size[0] / read_picture(sample.path).size[0]
        assert sample.boxes * [scale, scale, scale, scale, 1] == pytest.approx(twin.boxes, abs=2)


@pytest.mark.parametrize(
    ("view", "least"), [("dashboard", 0.44), ("downward", 0.74), ("hand-held", 0.74)]
)
def test_the_shipped_detector_keeps_its_scores(data_folder, view, least):
    examples = read_sets(data_folder / "road-images")
    held_out = [example for example in examples if (example.split, example.view) == ("val", view)]
    assert Matches(find(Detector(), held_out)).f1(Thresholds()) > least
