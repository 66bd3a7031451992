"""The whole pavement pipeline beside DeepLabv3-MobileNetV3 alone, and the controller beside
scikit-fuzzy. CPU time on one thread, in interleaved rounds, on rendered frames."""

import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import torch
from PIL import Image
from torchvision.models.segmentation import deeplabv3_mobilenet_v3_large

from bench.pavement_peers import skfuzzy_controller
from bench.timing import data_folder, paired, table
from roadwatch.models import open_model
from roadwatch.pavement import Pipeline, SpeedController, SpeedRules
from roadwatch.pavement.segmentation import input_size
from roadwatch.pavement.speed import raw_speed
from training.pavement.scenes import Hollow, Obstacle, Scene, painted, render, sensed
from training.pictures.export import save_onnx, to_onnx

ROUNDS = 15
Row = dict[str, object]
Work = Callable[[], object]


def compare(case: str, ours: Work, peer: Work, repeats: int = 1) -> Row:
    """`ours` is run `repeats` times in a round, where once is too quick for the clock."""
    spent = paired(
        ROUNDS, time.process_time, ours=lambda: [ours() for _ in range(repeats)], peer=peer
    )
    ours_ms, peer_ms = 1000 * spent["ours"] / repeats, 1000 * spent["peer"]
    return {
        "case": case,
        "roadwatch ms": ours_ms,
        "peer ms": peer_ms,
        "times as fast": peer_ms / ours_ms,
    }


def deeplab_at(size: tuple[int, int], folder: Path) -> Work:
    """Untrained, since weights do not change its speed, and with as many classes as ours."""
    pixels = torch.rand(1, 3, size[1], size[0])
    path = folder / f"deeplab-{size[0]}.onnx"
    if not path.exists():
        network = deeplabv3_mobilenet_v3_large(weights_backbone=None, num_classes=8)
        save_onnx(to_onnx(network, (pixels,), {"image": {}}, {"out": {}}), path, {})
    return partial(open_model(path, 1).run, None, {"image": pixels.numpy()})


def frame_rows(folder: Path) -> list[Row]:
    pipeline, random, rows = Pipeline(threads=1), np.random.default_rng(0), []
    for size in ((640, 480), (1280, 720), (1920, 1080)):
        scene = Scene(
            size=size, obstacles=(Obstacle(0.5, 4),), hollows=(Hollow(0, 2, 0.4, 0.5, 0.06),)
        )
        view = render(scene)
        frame, depth_m = Image.fromarray(painted(view, random)), sensed(view.depth_m, random)
        measured = partial(pipeline.assess, frame, depth_m, scene.camera())
        if not (measured().width_m and measured().potholes):
            raise SystemExit("the width or the pothole was missed, so the timing would flatter")
        peer, name = deeplab_at(input_size(size), folder), f"{size[0]}x{size[1]} frame"
        rows.append(compare(name, partial(pipeline.assess, frame), peer))
        rows.append(compare(f"{name} with depth", measured, peer))
    return rows


def main() -> None:
    data_folder()  # accepted, but not needed
    with tempfile.TemporaryDirectory() as folder:
        rows = frame_rows(Path(folder))
    rules = SpeedRules()
    fuzzy = skfuzzy_controller(rules)
    peer = partial(fuzzy, 0.7, 12)
    rows.append(compare("speed factor", partial(SpeedController(), 0.7, 12), peer, 1000))
    rows.append(compare("raw surface, one point", partial(raw_speed, rules, 0.7, 12), peer, 20))
    table(rows)
    inputs = np.random.default_rng(0).random((200, 2)) * (1, 45)
    gap = max(abs(float(raw_speed(rules, *pair)) - fuzzy(*pair)) for pair in inputs)
    print(f"largest gap from scikit-fuzzy over {len(inputs)} inputs: {gap:.4f}")


if __name__ == "__main__":
    main()
