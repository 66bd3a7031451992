"""Writes a PyTorch module as one ONNX file that onnxruntime runs in Python and in a browser."""

import io
import warnings
from collections.abc import Mapping
from pathlib import Path

import onnx
import torch
from torch import Tensor, nn

OPSET = 18
Axes = Mapping[str, Mapping[int, str]]  # for each input or output, the axes whose length varies


def to_onnx(
    module: nn.Module, examples: tuple[Tensor, ...], inputs: Axes, outputs: Axes
) -> onnx.ModelProto:
    """Traced, which takes a second and leaves no source paths in the file."""
    buffer = io.BytesIO()
    with warnings.catch_warnings(action="ignore"):
        torch.onnx.export(
            module.cpu().eval(),
            examples,
            buffer,  # type: ignore[arg-type]
            input_names=list(inputs),
            output_names=list(outputs),
            dynamic_axes={**inputs, **outputs},
            opset_version=OPSET,
            dynamo=False,
        )
    return onnx.load_from_string(buffer.getvalue())


def save_onnx(model: onnx.ModelProto, path: Path, metadata: Mapping[str, str]) -> None:
    onnx.helper.set_model_props(model, dict(metadata))
    onnx.checker.check_model(model)
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_suffix(".partial")  # a running server never opens half a model
    partial.write_bytes(model.SerializeToString())
    partial.replace(path)
