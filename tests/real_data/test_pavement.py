from roadwatch.pavement import Pipeline
from training.pavement import evaluate, geometry


def test_the_shipped_model_keeps_its_scores_on_rtk(data_folder):
    rtk = next(evaluate.segmentation_scores(Pipeline(), data_folder))
    right, frames = map(int, rtk["main surface"].split(" of "))
    assert float(rtk["way IoU"]) >= 0.9 and right >= 0.93 * frames


def test_kittis_roads_are_one_to_three_lanes_wide(data_folder):
    widths = [float(row["width_m"]) for row in geometry.kitti_widths(Pipeline(), data_folder)]
    assert len(widths) == 3 and all(3 < width_m < 11 for width_m in widths)


def test_potholes_are_near_the_size_of_their_casts(data_folder):
    rows = list(geometry.cast_sizes(Pipeline(), data_folder))
    assert len(rows) == 6
    for row in rows:
        errors_mm = [abs(a - b) for a, b in zip(row["measured"], row["cast"], strict=True)]
        assert max(errors_mm[:2]) <= 17 and errors_mm[2] <= 10, row
