"""Walks a JSON document that may be larger than memory, an element of its main list at a time."""

import json
import re
from collections.abc import Iterator
from typing import Any, TextIO

from roadwatch.errors import BadInput, TooLarge
from roadwatch.formats.text_files import MAX_RECORD_CHARS

TOO_DEEP = "JSON nested deeper than the limit of 200 levels"

_CHUNK_CHARS = 1 << 20
_SPACE = re.compile(r"\s*")
_DECODER = json.JSONDecoder()


def elements(stream: TextIO) -> Iterator[Any]:
    """Each element of a list or of an object's `features`. Any other object is given whole."""
    text = _Cursor(stream)
    while first := text.peek():
        yield from _list(text) if first == "[" else _object(text)


def _list(text: _Cursor) -> Iterator[Any]:
    for _ in text.items("[", "]"):
        yield text.value()


def _object(text: _Cursor) -> Iterator[Any]:
    members, streamed, start = {}, False, text.offset
    for _ in text.items("{", "}"):
        name = str(text.value())
        text.take(":")
        if name == "features" and text.peek() == "[":
            yield from _list(text)
            streamed, start = True, text.offset
        else:
            members[name] = text.value()
        if text.offset - start > MAX_RECORD_CHARS:
            raise _too_long()
    if not streamed:
        yield members


class _Cursor:
    def __init__(self, stream: TextIO) -> None:
        self._stream, self._text, self._at = stream, "", 0
        self._lines_passed = self._chars_passed = 0

    @property
    def offset(self) -> int:
        return self._chars_passed + self._at

    def peek(self) -> str:
        """The next character that is not a space; none at the end."""
        while True:
            self._at = _SPACE.match(self._text, self._at).end()  # type: ignore[union-attr]
            if self._at < len(self._text) or not self._read_more():
                return self._text[self._at : self._at + 1]

    def take(self, allowed: str) -> str:
        if not (mark := self.peek()) or mark not in allowed:
            raise self._broken(f"expected {' or '.join(allowed)}", self._at)
        self._at += 1
        return mark

    def items(self, opening: str, closing: str) -> Iterator[None]:
        """Stops before each item between the brackets, for the caller to read it."""
        self.take(opening)
        if self.peek() == closing:
            self.take(closing)
            return
        yield
        while self.take("," + closing) == ",":
            yield

    def value(self) -> Any:
        self.peek()
        while True:
            try:
                value, end = _DECODER.raw_decode(self._text, self._at)
            except RecursionError:
                raise TooLarge(TOO_DEEP) from None
            except ValueError as error:
                # A fault well before the end of what has been read is no effect of the cut.
                ahead = getattr(error, "pos", self._at) - self._at
                cut = len(self._text) - self._at - ahead < 16 or "Unterminated" in str(error)
                if not (cut and self._read_more()):
                    cause = getattr(error, "msg", "a number is too long")
                    raise self._broken(cause, self._at + ahead) from None
            else:
                # "1." or "1e" at the end of a chunk reads as a whole number.
                length = end - self._at
                if len(self._text) - end > 2 or not self._read_more():
                    self._at += length
                    return value

    def _read_more(self) -> bool:
        kept = self._text[self._at :]
        if len(kept) > MAX_RECORD_CHARS:
            raise _too_long()
        more = self._stream.read(max(_CHUNK_CHARS, len(kept)))
        self._lines_passed += self._text.count("\n", 0, self._at)
        self._text, self._chars_passed, self._at = kept + more, self.offset, 0
        return bool(more)

    def _broken(self, cause: str, at: int) -> BadInput:
        line = self._lines_passed + self._text.count("\n", 0, at) + 1
        return BadInput(f"line {line}: not valid JSON, or cut off: {cause}")


def _too_long() -> TooLarge:
    return TooLarge(f"one JSON value is over the limit of {MAX_RECORD_CHARS} characters")
