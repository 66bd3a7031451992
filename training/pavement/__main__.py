"""python -m training.pavement train | score | condition"""

import sys
from functools import partial
from pathlib import Path
from typing import Annotated

import torch
import typer

from roadwatch.cli.common import print_table
from roadwatch.errors import RoadwatchError
from roadwatch.pavement import Pipeline
from roadwatch.pavement.condition import CLASSIFIER
from roadwatch.pavement.segmentation import MODEL
from training.pavement import condition, evaluate, geometry
from training.pavement.batches import batches, complete_labels, read_sets
from training.pavement.loss import loss_of
from training.pavement.network import PavementNet, export_network
from training.pictures.loop import Schedule, as_input, fit
from training.pictures.workers import from_workers

RUN = Path("runs/pavement")
Data = Annotated[Path, typer.Argument(exists=True, help="Holds pavement/ and road-images/.")]
Minutes = Annotated[float, typer.Option(min=0, help="How long to train.")]

app = typer.Typer(rich_markup_mode=None, pretty_exceptions_enable=False, add_completion=False)


@app.command()
def train(data: Data, minutes: Minutes = 22, run: Path = RUN) -> None:
    """Train the segmentation network, or go on from RUN's checkpoint, and export it to RUN."""
    sets = read_sets(data)
    complete_labels(sets)
    schedule = Schedule(minutes, learning_rate=3e-3)
    mixed = from_workers(partial(batches, sets))
    export_network(fit(PavementNet(), mixed, loss_of, schedule, run / "checkpoint.pt"), run / MODEL)
    print(run / MODEL)


@app.command()
def score(data: Data, model: Path | None = None) -> None:
    """Print every figure of the model card, for the shipped model or another."""
    pipeline = Pipeline(model=model)
    for table in (
        evaluate.segmentation_scores(pipeline, data),
        evaluate.graded_examples(pipeline, data),
        geometry.rendered_widths(pipeline),
        geometry.kitti_widths(pipeline, data),
        geometry.cast_sizes(pipeline, data),
    ):
        rows = list(table)
        print_table(rows, list(rows[0]))
        print()


@app.command("condition")
def train_condition(
    grades: Annotated[Path, typer.Argument(exists=True, help="CSV of file, label and split.")],
    minutes: Minutes = 10,
    run: Path = Path("runs/condition"),
) -> None:
    """Train the paper's condition classifier on your own grades, and export it to RUN."""
    graded = condition.read_grades(grades)
    schedule = Schedule(minutes, learning_rate=1e-3)
    mixed = condition.graded_batches(graded)
    network = fit(
        condition.ConditionNet(), mixed, condition.graded_loss, schedule, run / "checkpoint.pt"
    )
    if held_out := [one for one in graded if one.held_out]:
        with torch.no_grad():
            inputs = (as_input(torch.tensor(one.pavement[None])) for one in held_out)
            found = [int(network(one).argmax()) for one in inputs]
        right = sum(grade == one.grade for grade, one in zip(found, held_out, strict=True))
        print(f"{right} of {len(held_out)} held-out pictures graded right")
    condition.export_classifier(network, run / CLASSIFIER)
    print(run / CLASSIFIER)


if __name__ == "__main__":
    try:
        app()
    except (RoadwatchError, OSError) as error:
        sys.exit(str(error))
