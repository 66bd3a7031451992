import numpy as np
import pytest
from PIL import Image

from training.pavement.scenes import Hollow, Scene, painted, render, sensed

LANE = Scene(width_m=2, pitch_deg=22, hollows=(Hollow(0.1, 1.4, 0.3, 0.4, 0.04),))


@pytest.fixture(scope="session")
def lane():
    """A frame, its depth and its camera: asphalt 2 m wide, with a pothole of medium severity."""
    view, random = render(LANE), np.random.default_rng(0)
    return painted(view, random), sensed(view.depth_m, random, holes=0.03), LANE.camera()


@pytest.fixture(scope="session")
def lane_mask():
    return render(LANE).way


@pytest.fixture
def frames(lane, tmp_path):
    """A folder with lane.jpg and lane_depth.png."""
    folder = tmp_path / "frames"
    folder.mkdir()
    Image.fromarray(lane[0]).save(folder / "lane.jpg", quality=92)
    millimetres = np.nan_to_num(1000 * lane[1]).round().astype(np.uint16)
    Image.fromarray(millimetres).save(folder / "lane_depth.png", compress_level=1)
    return folder
