import numpy as np
import pytest
import torch
from PIL import Image
from typer.testing import CliRunner

from roadwatch.models import model_path, open_model
from roadwatch.pavement import Pipeline
from roadwatch.pavement.segmentation import MODEL
from tests.support.pictures import road_picture
from training.pavement.__main__ import app
from training.pavement.loss import loss_of
from training.pavement.network import PavementNet, Shipped
from training.pavement.sets import UNKNOWN
from training.pictures.export import load_weights, read_weights


def test_the_shipped_file_agrees_with_pytorch():
    network = Shipped(PavementNet(pretrained=False)).eval()
    load_weights(network, read_weights(model_path(MODEL)))
    pixels = np.array(road_picture().resize((384, 256)))

    exported = open_model(model_path(MODEL)).run(None, {"image": pixels})

    with torch.no_grad():
        for ours, theirs in zip(exported, network(torch.from_numpy(pixels)), strict=True):
            assert ours == pytest.approx(theirs.numpy(), abs=0.01)


def test_an_output_learns_nothing_where_its_set_does_not_label_it():
    outputs = tuple(torch.zeros(1, n, 4, 4, requires_grad=True) for n in (1, 4, 4))
    labels = torch.tensor([1, 2, UNKNOWN]).expand(1, 4, 4, 3)

    loss_of(outputs, labels).backward()

    assert [bool(output.grad.any()) for output in outputs] == [True, True, False]


def test_a_users_own_grades_train_a_classifier_that_the_pipeline_uses(tmp_path):
    rows = ["file,label,split"]
    for number, (grade, light) in enumerate([("good", 1), ("moderate", 0.8), ("bad", 0.6)] * 2):
        pixels = np.asarray(road_picture(pothole=False)) * light
        Image.fromarray(pixels.astype(np.uint8)).save(tmp_path / f"{number}.jpg")
        rows.append(f"{number}.jpg,{grade},{'train' if number < 3 else 'val'}")
    (grades := tmp_path / "grades.csv").write_text("\n".join(rows))

    arguments = ["condition", str(grades), "--minutes", "0.01", "--run", str(tmp_path)]
    ran = CliRunner().invoke(app, arguments, catch_exceptions=False)

    assert "of 3 held-out pictures graded right" in ran.output
    own = Pipeline(condition_model=tmp_path / "condition.onnx").assess(road_picture())
    assert own.condition != Pipeline().assess(road_picture()).condition
