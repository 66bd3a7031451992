"""Builds folders for Lambda without Docker.

Each is kept under a digest of what went into it, so a later build does only what has changed.
"""

import hashlib
import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path

from uv import find_uv_bin

PYTHON = "3.14"
PLATFORM = "x86_64-manylinux_2_34"  # Amazon Linux 2023
CERTIFICATES = "rds-roots.pem"  # in the API layer

ROOT = Path(__file__).parents[1]
_CERTIFICATES_IN_WHEEL = "awslabs/mysql_mcp_server/connection/rds_global_bundle.pem"

Contents = Mapping[str, Path | bytes]  # by their paths inside a bundle


@dataclass(frozen=True)
class Bundle:
    folder: Path
    lack: str | None = None  # why it is only a stand-in, which must not be deployed

    @cached_property
    def size_bytes(self) -> int:
        return sum(path.stat().st_size for path in self.folder.rglob("*") if path.is_file())


def copied(name: str, contents: Contents) -> Bundle:
    read = {
        path: content if isinstance(content, bytes) else content.read_bytes()
        for path, content in sorted(contents.items())
    }

    def fill(folder: Path) -> None:
        for path, content in read.items():
            (folder / path).parent.mkdir(parents=True, exist_ok=True)
            (folder / path).write_bytes(content)

    return _built(name, [part for path in read for part in (path.encode(), read[path])], fill)


def install(name: str, requirements: bytes) -> Bundle:
    """A layer of pinned packages, as Lambda's Python and Linux need them."""

    def fill(folder: Path) -> None:
        print(f"Building the {name} layer, once for these versions...", file=sys.stderr)
        target = folder / "python"
        options = ["--quiet", "--no-deps", "--require-hashes", "--only-binary=:all:"]
        options += [f"--python-version={PYTHON}", f"--python-platform={PLATFORM}"]
        # The files are copied: with links, a change to one would reach uv's cache.
        options += [f"--python={sys.executable}", f"--target={target}", "--link-mode=copy"]
        uv("pip", "install", *options, "--requirements=-", given=requirements)
        if (target / _CERTIFICATES_IN_WHEEL).exists():
            (target / _CERTIFICATES_IN_WHEEL).rename(folder / CERTIFICATES)
        for unused in [target / "bin", *target.glob("awslabs*"), *target.glob("*/**/tests")]:
            shutil.rmtree(unused, ignore_errors=True)

    return _built(name, [requirements], fill)


def uv(*arguments: str, given: bytes = b"") -> bytes:
    # pyenv hides the versions that it has installed until one is asked for.
    environment = os.environ | {"PYENV_VERSION": PYTHON}
    command = [find_uv_bin(), *arguments]
    return subprocess.run(
        command, input=given, env=environment, cwd=ROOT, capture_output=True, check=True
    ).stdout


@cache
def lambda_python() -> str | None:
    """An interpreter of Lambda's version. Where the machine has none, uv fetches one."""
    run = ["run", "--no-project", "--isolated", f"--python={PYTHON}", "python", "-c"]
    try:
        return uv(*run, "import os, sys; print(os.path.realpath(sys.executable))").decode().strip()
    except subprocess.CalledProcessError:
        print(
            f"Python {PYTHON} was neither found nor fetched, so the layers are not compiled, "
            "and each cold start will take some seconds longer.",
            file=sys.stderr,
        )
        return None


def _built(name: str, inputs: Iterable[bytes], fill: Callable[[Path], None]) -> Bundle:
    digest = hashlib.sha256(Path(__file__).read_bytes() + bytes([lambda_python() is None]))
    for part in inputs:
        digest.update(hashlib.sha256(part).digest())
    store = Path(os.environ.get("ROADWATCH_BUNDLES", ROOT / "build/bundles"))
    folder = store / f"{name}-{digest.hexdigest()[:24]}"
    if not folder.exists():
        store.mkdir(parents=True, exist_ok=True)
        # It appears whole or not at all, so that an interrupted build is never deployed.
        with tempfile.TemporaryDirectory(dir=store) as scratch:
            (partial := Path(scratch, name)).mkdir()
            fill(partial)
            _compile(partial)
            _make_readable(partial)
            if not folder.exists():
                partial.rename(folder)
    return Bundle(folder)


def _compile(folder: Path) -> None:
    # Lambda cannot write .pyc files, and zipping loses the times that the usual kind relies on.
    if (python := lambda_python()) and any(folder.rglob("*.py")):
        options = ["-q", "--invalidation-mode=unchecked-hash", f"-s{folder}"]
        subprocess.run([python, "-I", "-m", "compileall", *options, folder], check=True)


def _make_readable(folder: Path) -> None:
    """A function runs as another user than the one who owns its files, whatever our umask."""
    for path in [folder, *folder.rglob("*")]:
        path.chmod(0o755 if path.is_dir() else 0o644)
