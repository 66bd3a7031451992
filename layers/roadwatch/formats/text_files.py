"""Opens a text file that may be gzipped, within limits."""

import gzip
import io
import zlib
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, TextIO

from roadwatch.errors import BadInput, TooLarge

MAX_RECORD_CHARS = 20_000_000  # what one request may unzip to
# Real reports unzip to 5 to 20 times their size.
MAX_UNZIP_RATIO = 200
ALWAYS_UNZIPPED_BYTES = 50_000_000

Progress = Callable[[int], object]  # told how many of the file's bytes have been read


def open_text(path: Path, progress: Progress | None = None) -> TextIO:
    content = io.BufferedReader(_Content(path.open("rb"), progress), 1 << 16)
    return io.TextIOWrapper(content, encoding="utf-8-sig", errors="replace", newline="")


def bounded_lines(stream: TextIO) -> Iterator[str]:
    while line := stream.readline(MAX_RECORD_CHARS + 1):
        if len(line) > MAX_RECORD_CHARS:
            raise TooLarge(f"a line is over the limit of {MAX_RECORD_CHARS} characters")
        yield line


class _Content(io.RawIOBase):
    """The file's bytes, unzipped if need be."""

    def __init__(self, file: io.BufferedReader, progress: Progress | None) -> None:
        self._file, self._progress, self._given = file, progress, 0
        zipped = file.peek(2).startswith(b"\x1f\x8b")
        self._source = gzip.GzipFile(fileobj=file) if zipped else file

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        try:
            count = self._source.readinto1(buffer)
        except gzip.BadGzipFile, EOFError, zlib.error:
            raise BadInput("the gzip file is damaged or cut off") from None
        self._given, read = self._given + count, self._file.tell()
        if self._given > max(ALWAYS_UNZIPPED_BYTES, MAX_UNZIP_RATIO * read):
            raise TooLarge(f"it unzips to over the limit of {MAX_UNZIP_RATIO} times its size")
        if self._progress:
            self._progress(read)
        return count

    def close(self) -> None:
        self._file.close()
        super().close()
