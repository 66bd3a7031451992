"""What is uploaded: the layers, the handlers and the pages."""

import gzip
import json
import ssl
import subprocess
from collections.abc import Iterable, Mapping
from pathlib import Path

from infra.building import CERTIFICATES, ROOT, Bundle, copied, install
from infra.deployment import Deployment, town_file
from roadwatch.errors import BadInput
from roadwatch.web import PAGES, page_config

_PACKAGE = ROOT / "layers/roadwatch"
_ONE_MACHINE_ONLY = {"cli", "local", "onnx_models", "pages"}


def build_bundles(deployment: Deployment) -> dict[str, Bundle]:
    models = _models(deployment.models)
    town_files = {town_file(name, path): path for name, path in deployment.town_files.items()}
    package = _files(_PACKAGE, "python/roadwatch/", without=_ONE_MACHINE_ONLY)
    bundles = {
        name: _requirements_layer(name, (ROOT / f"layers/{name}.txt").read_bytes())
        for name in ("api", "clustering", "inference")
    }
    bundles["handlers"] = copied("handlers", _files(ROOT / "lambdas"))
    bundles["package"] = copied("package", package | _certificates(deployment))
    bundles["models"] = _models_layer(models)
    bundles["pages"] = _pages(deployment, models)
    if town_files:
        bundles["town"] = copied("town", town_files)
    return bundles


def _requirements_layer(name: str, requirements: bytes) -> Bundle:
    try:
        return install(name, requirements)
    except subprocess.CalledProcessError as error:
        said = " ".join(error.stderr.decode().split())
        return _stand_in(f"the packages of the {name} layer could not be fetched. uv said: {said}")


def _certificates(deployment: Deployment) -> dict[str, Path]:
    """The package's layer comes after the API's, so an operator's file takes the place of AWS's."""
    if (own := deployment.database_certificates) is None:
        return {}
    try:
        ssl.create_default_context(cafile=own)
    except ssl.SSLError:
        raise BadInput(f"cdk.json: database_certificates: {own} holds no PEM certificate") from None
    return {CERTIFICATES: own}


def _models(own: Path | None) -> dict[str, Path]:
    shipped = {path.name: path for path in (ROOT / "onnx_models").glob("*.onnx")}
    if own is None:
        return shipped
    replaced = {name: own / name for name in shipped if (own / name).is_file()}
    if not replaced:
        raise BadInput(f"cdk.json: models: {own} holds none of {', '.join(sorted(shipped))}")
    return shipped | replaced


def _models_layer(models: Mapping[str, Path]) -> Bundle:
    if not models:
        return _stand_in("onnx_models holds no model")
    return copied("models", {f"onnx_models/{name}": path for name, path in models.items()})


def _pages(deployment: Deployment, models: Mapping[str, Path]) -> Bundle:
    if not (PAGES / "index.html").is_file():
        return _stand_in("the web pages have not been built: run make install")
    pages = _files(PAGES)
    # CloudFront compresses nothing over 10 MB, and phones may pay for each byte.
    packed = {
        name: gzip.compress(path.read_bytes(), 6, mtime=0)
        for name, path in pages.items()
        if name.endswith(".wasm")
    }
    return copied(
        "pages",
        {
            **pages,
            **packed,
            **{f"models/{name}": path for name, path in models.items()},
            "config.json": json.dumps(page_config(deployment.settings)).encode(),
        },
    )


def _stand_in(lack: str) -> Bundle:
    return Bundle(copied("missing", {"missing": b""}).folder, lack)


def _files(folder: Path, prefix: str = "", without: Iterable[str] = ()) -> dict[str, Path]:
    inside = (path.relative_to(folder) for path in folder.rglob("*") if path.is_file())
    return {
        prefix + path.as_posix(): folder / path
        for path in inside
        if path.parts[0] not in without and "__pycache__" not in path.parts
    }
