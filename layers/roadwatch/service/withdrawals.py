"""The job that takes back an upload, or a video's frames, with all that was found in them."""

from collections.abc import Iterator
from functools import partial
from itertools import count, takewhile
from typing import Literal

from pydantic import BaseModel, Field

from roadwatch.errors import Conflict
from roadwatch.files import frame_id
from roadwatch.reports import Identifier
from roadwatch.service.access import Name
from roadwatch.service.job_runner import Outcome, Task, run_job
from roadwatch.service.jobs import (
    DEFAULT_DEVICE,
    analysed_spans,
    job_id_of,
    requeue_recordings,
    upload_key,
)
from roadwatch.service.segments import replace_stretches
from roadwatch.store import access, evidence, jobs
from roadwatch.store.database import Connection
from roadwatch.town import Town


class Withdrawal(BaseModel, extra="forbid"):
    kind: Literal["recording", "picture"]
    id: Identifier = Field(description="The id that the upload was sent with")
    device: Name | None = None
    from_frame: int | None = Field(None, ge=0, description="Takes ID-N for each N from this one")


def run_withdrawal(town: Town, task: Task) -> Outcome:
    asked = Withdrawal.model_validate(task.options)
    with town.database.reading() as db:
        sender_id = access.device_by_name(db, asked.device or DEFAULT_DEVICE)["id"]
        named = (job_id_of(asked.kind, sender_id, key) for key in _keys(asked))
        stored = list(takewhile(partial(_is_stored, db, asked.kind), named))
    # The last first, so that a run which is cut short leaves no gap to hide the rest behind.
    for job_id in reversed(stored):
        for other_id in town.database.write(partial(_withdraw, town, asked.kind, job_id)):
            run_job(town, other_id)
    return Outcome({"withdrawn": len(stored)})


def _keys(asked: Withdrawal) -> Iterator[str]:
    if asked.from_frame is None:
        return iter([asked.id])
    return (frame_id(asked.id, number) for number in count(asked.from_frame))


def _is_stored(db: Connection, kind: str, job_id: str) -> bool:
    """A job expires, and its evidence stays."""
    return bool(jobs.get(db, job_id) or _analyses(db, kind, job_id))


def _analyses(db: Connection, kind: str, job_id: str) -> list[evidence.Analysed]:
    if kind == "recording":
        return analysed_spans(db, job_id)
    return [found] if (found := evidence.find_analysis(db, job_id)) else []


def _withdraw(town: Town, kind: str, job_id: str, db: Connection) -> list[str]:
    """Gives the recordings that it has queued again, since their roughness went with this one's."""
    row = jobs.get(db, job_id, lock=True)
    if row and row["status"] == "running":
        raise Conflict(f"{row['name']} is being analysed: try again when that ends")
    files, analyses = [upload_key(job_id)], _analyses(db, kind, job_id)
    for each in analyses:
        files += evidence.delete_analysis(db, each)
        if kind == "picture":
            taken_ms = (each.start_ms + each.end_ms) // 2
            replace_stretches(db, "pavement", each.device_id, [], [(taken_ms, taken_ms)], job_id)
    jobs.delete(db, [job_id])
    others, is_clip = [], row and row["options"].get("check")  # a clip gave no roughness
    if kind == "recording" and analyses and not is_clip:
        spans = [(each.start_ms, each.end_ms) for each in analyses]
        replace_stretches(db, "roughness", analyses[0].device_id, [], spans)
        others = requeue_recordings(db, analyses[0].device_id, spans)
    # Before the commit: after it, nothing would name a file that had been left behind.
    town.files.delete(*files)
    return others
