"""Train the motion model, and score it and the baselines on held-out vehicles and drives."""

import argparse
import json
import sys
from pathlib import Path

import torch

from roadwatch.errors import RoadwatchError
from training.motion.own_drives import own_drives
from training.motion.train import train


def main(arguments: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser("python -m training.motion", description=__doc__)
    parser.add_argument("--data", type=Path, help="the folder that holds motion/, the public sets")
    parser.add_argument("--drives", type=Path, help="a folder of your own labelled recordings")
    parser.add_argument("--out", type=Path, default=Path("runs/motion/motion.onnx"))
    parser.add_argument("--effort", type=float, default=1.0, help="scales data and steps")
    parser.add_argument("--seed", type=int, default=0)
    given = parser.parse_args(arguments)
    if not (given.data or given.drives):
        parser.error("give --data, --drives or both")
    torch.set_num_threads(1)  # the network is too small to gain from more
    try:
        own = own_drives(given.drives) if given.drives else []
        table = train(
            given.out, given.data and given.data / "motion", own, given.effort, given.seed
        )
    except (RoadwatchError, OSError) as error:
        sys.exit(str(error))
    rounded = json.loads(json.dumps(table, default=float), parse_float=lambda x: round(float(x), 3))
    print(json.dumps(rounded, indent=1))


if __name__ == "__main__":
    main()
