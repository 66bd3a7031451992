"""From JPEG bytes to boxes, beside a network of YOLOv5s's shape in the same onnxruntime.

The peer is spared decoding its boxes and suppressing overlaps. It is timed twice: with the usual
full decode, and with the reduced decode that roadwatch uses.
"""

import io
import tempfile
import time
from pathlib import Path

import numpy as np
from PIL import Image

from bench.timing import data_folder, paired, table
from bench.yolov5s import SIDE, write_yolov5s_shape
from roadwatch.formats.pictures import as_jpeg, read_picture
from roadwatch.models import open_model
from roadwatch.service.detect import look_at
from roadwatch.vision.detector import Detector

SIZES = ((448, 448), (1280, 720), (1920, 1080), (4032, 3024), (8160, 6120))


def main() -> None:
    data = data_folder()
    if data:
        scene = read_picture(data / "photos" / "pixel_footpath.jpg").image
    else:
        scene = Image.effect_noise((1000, 750), 20).convert("RGB")
    with tempfile.TemporaryDirectory() as folder:
        parameters = write_yolov5s_shape(peer := Path(folder, "peer.onnx"))
        print(f"Milliseconds of CPU on one core. The peer has {parameters / 1e6:.1f} M parameters.")
        table([_row(as_jpeg(scene.resize(size)), size, peer) for size in SIZES])


def _row(jpeg: bytes, size: tuple[int, int], peer: Path) -> dict[str, object]:
    detector, session = Detector(threads=1), open_model(peer, threads=1)

    def run_peer(image: Image.Image) -> object:
        scaled = np.asarray(image.resize((SIDE, SIDE), Image.Resampling.BILINEAR, reducing_gap=1))
        return session.run(None, {"image": scaled.transpose(2, 0, 1)[None] / np.float32(255)})

    seconds = paired(
        9,
        time.process_time,
        ours=lambda: look_at(read_picture(jpeg), detector),
        peer=lambda: run_peer(Image.open(io.BytesIO(jpeg))),
        reduced=lambda: run_peer(read_picture(jpeg, least_side=SIDE).image),
    )
    return {
        "picture": f"{size[0]} x {size[1]}",
        "roadwatch": 1000 * seconds["ours"],
        "peer": 1000 * seconds["peer"],
        "ratio": seconds["peer"] / seconds["ours"],
        "peer, reduced decode": 1000 * seconds["reduced"],
        "its ratio": seconds["reduced"] / seconds["ours"],
    }


if __name__ == "__main__":
    main()
