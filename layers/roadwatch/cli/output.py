"""Where a command puts the file that it makes."""

import errno
import os
import secrets
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO


@contextmanager
def output_to(path: Path | None, mode: int = 0o666) -> Iterator[BinaryIO]:
    """Standard output, or a file that takes the place of the old one only once it is whole."""
    if path is None or str(path) == "-":
        yield sys.stdout.buffer
    elif path.exists() and not path.is_file():  # a pipe or a device
        with path.open("wb") as target:
            yield target
    else:
        final = path.resolve()
        if not final.parent.is_dir():
            raise FileNotFoundError(errno.ENOENT, "no such folder", str(path.parent))
        partial = final.with_name(f".{final.name}.{secrets.token_hex(4)}.partial")
        try:
            partial.touch(mode)
            with partial.open("wb") as target:
                yield target
                target.flush()
                os.fsync(target.fileno())
            partial.replace(final)
        finally:
            partial.unlink(missing_ok=True)
