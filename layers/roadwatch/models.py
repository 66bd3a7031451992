"""Finds and opens the ONNX models."""

import hashlib
import os
from functools import cache
from pathlib import Path
from typing import Any

from roadwatch.errors import BadInput

_PACKAGE = Path(__file__).parent
# Where the shipped models lie in a wheel, and in a checkout or a Lambda layer.
_SHIPPED = (_PACKAGE / "onnx_models", _PACKAGE.parents[1] / "onnx_models")


def model_path(name: str) -> Path:
    """The file `name` in $ROADWATCH_MODELS if it is there, or else the one that is shipped."""
    folders = list(_SHIPPED)
    if own := os.environ.get("ROADWATCH_MODELS"):
        if not Path(own).is_dir():
            raise BadInput(f"ROADWATCH_MODELS: {own} is not a folder")
        folders.insert(0, Path(own))
    for folder in folders:
        if (folder / name).is_file():
            return folder / name
    raise BadInput(f"the model {name} is missing: set ROADWATCH_MODELS to a folder that holds it")


@cache
def model_version(path: Path) -> str:
    """Names the exact weights, so that a result can tell which model made it."""
    return f"{path.stem}-{hashlib.sha256(path.read_bytes()).hexdigest()[:12]}"


@cache
def open_model(path: Path, threads: int = 0) -> Any:
    """An onnxruntime session, opened once in a process. With 0 threads it uses every core."""
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    # Idle threads would otherwise spin, and starve the decoding that runs between calls.
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    try:
        return onnxruntime.InferenceSession(path, options, providers=["CPUExecutionProvider"])
    except Exception as error:  # onnxruntime's errors share no narrower base
        raise BadInput(f"{path} cannot be opened as an ONNX model: {error}") from None
