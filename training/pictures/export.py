"""Writes a PyTorch module as one ONNX file that onnxruntime runs in Python and in a browser."""

import io
import warnings
from collections.abc import Mapping
from pathlib import Path

import numpy as np
import onnx
import torch
from torch import Tensor, nn

OPSET = 18
_HALF = ".float16"
Axes = Mapping[str, Mapping[int, str]]  # for each input or output, the axes whose length varies


def to_onnx(
    module: nn.Module,
    examples: tuple[Tensor, ...],
    inputs: Axes,
    outputs: Axes,
    trainable: bool = False,
) -> onnx.ModelProto:
    """Traced, which takes a second and leaves no source paths in the file.

    A `trainable` model keeps its weights' names and its batch norms, so that `read_weights` can
    read it back, and stores its kernels as float16. onnxruntime folds all that away as it loads.
    """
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
            do_constant_folding=not trainable,
            dynamo=False,
        )
    model = onnx.load_from_string(buffer.getvalue())
    if trainable:
        _halve_kernels(model.graph)
    return model


def save_onnx(model: onnx.ModelProto, path: Path, metadata: Mapping[str, str]) -> None:
    onnx.helper.set_model_props(model, dict(metadata))
    onnx.checker.check_model(model)
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_suffix(".partial")  # a running server never opens half a model
    partial.write_bytes(model.SerializeToString())
    partial.replace(path)


def read_metadata(path: Path) -> dict[str, str]:
    return {entry.key: entry.value for entry in onnx.load(path).metadata_props}


def read_weights(path: Path) -> dict[str, Tensor]:
    """The tensors of a `trainable` export, by their names in the module."""
    graph = onnx.load(path).graph
    stored = {
        tensor.name.removesuffix(_HALF): torch.tensor(onnx.numpy_helper.to_array(tensor))
        for tensor in graph.initializer
    }
    for node in graph.node:  # equal tensors are stored once
        if node.op_type == "Identity" and node.input[0] in stored:
            stored[node.output[0]] = stored[node.input[0]]
    return stored


def load_weights(module: nn.Module, stored: Mapping[str, Tensor]) -> None:
    state = module.state_dict()
    module.load_state_dict(
        {name: stored[name] if own.is_floating_point() else own for name, own in state.items()}
    )


def _halve_kernels(graph: onnx.GraphProto) -> None:
    for tensor in graph.initializer:
        values, name = onnx.numpy_helper.to_array(tensor), tensor.name
        if values.ndim == 4 and values.size > 1000:
            tensor.CopyFrom(onnx.numpy_helper.from_array(values.astype(np.float16), name + _HALF))
            widen = onnx.helper.make_node("Cast", [tensor.name], [name], to=onnx.TensorProto.FLOAT)
            graph.node.insert(0, widen)
