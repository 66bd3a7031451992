"""What a 311 case's status means, in a town's list or in its server's reply."""

import re
from typing import Literal

State = Literal["open", "reopened", "closed", "void"]

_CLOSED = re.compile(r"\b(closed|completed?|resolved|repaired|fixed|done|archived)\b")
_OPEN = re.compile(r"open|incomplete|un(resolved|repaired|fixed)|.*\bnot (yet )?(repaired|fixed)")
_UNDER_WAY = re.compile(r"\b(new|progress|assigned|scheduled|hold|deferred|referred|transferred)\b")
_NOT_YET = re.compile(r"\b(not|be|being|needs?|partial|partially|inspection|pending|awaiting)\b")
_REOPENED = re.compile(r"re-?open")
_VOID = re.compile(r"cancel|duplicate|invalid|rejected", re.IGNORECASE)


def is_void(words: str) -> bool:
    """Whether a status or its notes say that a case ended with no repair."""
    return bool(_VOID.search(words))


def state_of(status: str, *, has_closing_date: bool = False) -> State:
    status = status.lower().replace("_", " ")
    if _REOPENED.match(status):
        return "reopened"
    if _OPEN.match(status):  # a reopened case keeps its old closing date
        return "reopened" if has_closing_date else "open"
    if is_void(status):
        return "void"
    done = _CLOSED.search(status)
    if done and not _NOT_YET.search(status[: done.start()]):
        return "closed"
    unfinished = done or _UNDER_WAY.search(status)
    return "closed" if has_closing_date and not unfinished else "open"
