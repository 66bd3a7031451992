"""A pipe can be read only once, and a file is looked over before it is read."""

import shutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path
from tempfile import TemporaryDirectory


@contextmanager
def on_disk(path: Path) -> Iterator[Path]:
    """A copy of a pipe, or of standard input for `-`. Any other path is itself."""
    is_input = str(path) == "-"
    if not is_input and (path.is_file() or path.is_dir() or not path.exists()):
        yield path
        return
    with TemporaryDirectory() as folder:
        piped = nullcontext(sys.stdin.buffer) if is_input else path.open("rb")
        with piped as source, (copy := Path(folder, path.name)).open("wb") as target:
            shutil.copyfileobj(source, target)
        yield copy
