"""Trains, scores and exports the detector. Run again, it goes on from its checkpoint."""

import argparse
import sys
from collections.abc import Sequence
from pathlib import Path

import cv2

from roadwatch.errors import BadInput, RoadwatchError
from roadwatch.vision.detector import MODEL_FILE, Detector
from training.detector.datasets import Example, read_sets, read_sound_road
from training.detector.graph import Thresholds, export, network_of
from training.detector.loss import detection_loss
from training.detector.mosaic import Mosaics
from training.detector.network import Network
from training.detector.report import report
from training.detector.scoring import choose_thresholds, find
from training.pictures.loop import Schedule, fit

BACKBONE = "mobilenetv3_large_100.ra_in1k"


def main(arguments: Sequence[str] | None = None) -> None:
    options = _parser().parse_args(arguments)
    cv2.setNumThreads(0)  # its pictures are small, and its threads would fight PyTorch's
    examples = [example for folder in options.data for example in read_sets(folder)]
    examples += read_sound_road(options.rtk) if options.rtk else []
    training, validation = (_split(examples, name) for name in ("train", "val"))

    network = network_of(options.start_from) if options.start_from else Network(options.backbone)
    rate = options.learning_rate or (3e-4 if options.start_from else 1.5e-3)
    network = fit(
        network,
        Mosaics(training, options.batch_size),
        detection_loss,
        Schedule(options.minutes, rate, backbone_share=0.4),
        options.run / "checkpoint.pt",
    )

    export(network, Thresholds(), unthresholded := options.run / "unthresholded.onnx")
    detector = Detector(unthresholded)
    results = find(detector, validation)
    thresholds = choose_thresholds(results)
    export(network, thresholds, options.run / MODEL_FILE)
    scores = "\n".join(report(detector, results, thresholds))
    (options.run / "scores.md").write_text(scores + "\n")
    print(scores)
    print(f"Wrote {options.run / MODEL_FILE}", file=sys.stderr)


def _split(examples: list[Example], name: str) -> list[Example]:
    chosen = [example for example in examples if example.split == name]
    if not any(len(example.boxes) for example in chosen):
        raise BadInput(f"no picture in the {name} split has a box of a known class")
    return chosen


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser("python -m training.detector", description=__doc__)
    add = parser.add_argument
    add(
        "data",
        type=Path,
        nargs="+",
        help="folders with boxes.csv or Pascal VOC XML in or under them",
    )
    add("--rtk", type=Path, help="the RTK set, for its frames of sound road")
    add("--minutes", type=float, default=90, help="how long to train; 0 only scores and exports")
    add("--run", type=Path, default=Path("runs/detector"), help="for the checkpoint and the model")
    add("--start-from", type=Path, metavar="ONNX", help="fine-tune this exported detector")
    add("--backbone", default=BACKBONE, help="a timm model with maps at strides 4, 8, 16 and 32")
    add("--learning-rate", type=float, help="default 0.0015, or 0.0003 with --start-from")
    add("--batch-size", type=int, default=8)
    return parser


if __name__ == "__main__":
    try:
        main()
    except (RoadwatchError, OSError) as error:
        sys.exit(f"training.detector: {error}")
