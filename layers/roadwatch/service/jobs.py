"""Makes jobs, and tells their senders how they went."""

import hashlib
import json
import secrets
from collections.abc import Iterable, Mapping, Sequence
from itertools import count, takewhile
from pathlib import Path
from pkgutil import resolve_name
from typing import Any, Literal

from pydantic import BaseModel, Field, ValidationError
from pydantic_core import to_json

from roadwatch.errors import BadInput, Conflict, Forbidden, NotFound, TooLarge, invalid
from roadwatch.files import LINK_LIFE_S, UPLOADS, UploadForm, content_id
from roadwatch.reports import Identifier
from roadwatch.service.access import Caller, Name, charge_device, shown
from roadwatch.service.job_kinds import KINDS, JobKind
from roadwatch.store import access, evidence, evidence_views, jobs
from roadwatch.store.database import Connection
from roadwatch.times import DAY_MS, MINUTE_MS, now_ms
from roadwatch.town import Town

JobStatus = Literal["waiting", "running", "done", "failed"]

DEFAULT_DEVICE = "imported"
MAX_OPTIONS_BYTES = 1_000_000
UPLOAD_COST_IN_ITEMS = 400  # so that a phone may send 6,000 files an hour


class JobRequest(BaseModel, extra="forbid"):
    kind: str = Field(description=f"One of: {', '.join(KINDS)}")
    name: str = Field("", max_length=255, description="The file's name, for messages")
    id: Identifier | None = Field(
        None,
        description="Unique for its sender: a repeat is the same job, and other options redo it",
    )
    size: int | None = Field(None, ge=0, description="In bytes, to hear at once if it is too big")
    device: Name | None = Field(None, description="Operators only: which device recorded it")
    options: dict[str, Any] = {}
    redo: bool = Field(True, description="If false, other options for a job that is done get a 409")


class Job(BaseModel):
    id: str
    kind: str
    name: str
    status: JobStatus
    error: str | None
    result: dict[str, Any] | None
    model_version: str | None
    created: str
    finished: str | None
    upload: UploadForm | None = Field(None, description="Where to send the file, if it is awaited")
    download: str | None = Field(None, description="A link, good for an hour, to what the job made")
    original: str | None = Field(
        None, description="For operators: a link to the file that was sent"
    )


def job_id_of(kind: str, device_id: int, repeat_key: str) -> str:
    """Evidence is kept under the id, so a file that comes again long after replaces its own."""
    identity = {"kind": kind, "device_id": device_id, "repeat_key": repeat_key}
    return hashlib.sha256(to_json(identity)).hexdigest()[:32]


def span_key(job_id: str, index: int) -> str:
    """What the evidence of one span of a recording is kept under."""
    return f"{job_id}/{index}"


def analysed_spans(db: Connection, job_id: str) -> list[evidence.Analysed]:
    """A recording has one for each span without a gap."""
    found = (evidence.find_analysis(db, span_key(job_id, index)) for index in count())
    return list(filter(None, takewhile(bool, found)))


def requeue_recordings(
    db: Connection, device_id: int, spans: Iterable[tuple[int, int]]
) -> list[str]:
    """Those that the device made at these times, whose roughness another had taken the place of."""
    uploads = {u for span in spans for u in evidence_views.analysed_uploads(db, device_id, *span)}
    if not uploads:
        return []
    overlapping = [
        job_id
        for job_id in jobs.done_for(db, device_id, "recording")
        if any(span.upload in uploads for span in analysed_spans(db, job_id))
    ]
    jobs.requeue(db, overlapping, now_ms())
    return overlapping


def upload_key(job_id: str) -> str:
    return UPLOADS + job_id


def output_key(job_id: str) -> str:
    return f"outputs/{job_id}"


def request_job(town: Town, caller: Caller, request: JobRequest) -> Job:
    """Make the job. If its kind takes a file that has not come, the reply has the form for it."""
    row = _add(town, caller, request)
    job, kind = _job(town, caller, row), KINDS[request.kind]
    if job.status == "waiting" and kind.max_bytes:
        job.upload = town.files.upload_form(upload_key(job.id), kind.max_bytes)
    elif job.status == "waiting":
        town.files.put(upload_key(job.id), b"")  # its arrival is what starts the job
    return job


def submit_file(town: Town, caller: Caller, request: JobRequest, content: bytes | Path) -> Job:
    """Make a job of a file that is already here. The same file is the same job."""
    size = len(content) if isinstance(content, bytes) else content.stat().st_size
    known = {"size": size, "id": request.id or content_id(content)}
    job = _job(town, caller, _add(town, caller, request.model_copy(update=known)))
    if job.status == "waiting":
        town.files.put(upload_key(job.id), content)
    return job


def read_job(town: Town, caller: Caller, job_id: str) -> Job:
    with town.database.reading() as db:
        row = jobs.get(db, job_id)
    if row is None or not (caller.role == "operator" or row["device_id"] == caller.device_id):
        raise NotFound("there is no such job")
    return _job(town, caller, row)


def list_jobs(
    town: Town,
    caller: Caller,
    status: JobStatus | None,
    before: str | None,
    most: int,
    imported: bool,
) -> list[Job]:
    """Newest first. A device sees only its own."""
    with town.database.reading() as db:
        rows = jobs.newest(db, caller.confined_to, status, before, most, imported)
    return [Job(**shown(row)) for row in rows]


def awaits_file(town: Town, key: str) -> bool:
    with town.database.reading() as db:
        row = jobs.get(db, key.removeprefix(UPLOADS))
    return row is not None and row["status"] == "waiting" and row["model_version"] is None


def expire_jobs(town: Town) -> None:
    """Delete originals, outputs and their rows once they are past the time to keep them."""
    oldest_ms = now_ms() - town.settings.keep_originals_days * DAY_MS
    while True:
        with town.database.reading() as db:
            expired = jobs.made_before(db, oldest_ms, 500)
            # Each holds the whole town: nightly ones would fill the disk.
            expired += jobs.made_before(db, now_ms() - DAY_MS, 500, ["backup", "restore"])
        if not expired:
            return
        delete_jobs(town, expired)


def delete_jobs(town: Town, job_ids: Sequence[str]) -> None:
    # Files first: while a row remains, a later run can finish the work.
    town.files.delete(*map(upload_key, job_ids), *map(output_key, job_ids))
    town.database.write(lambda db: jobs.delete(db, job_ids))


def _add(town: Town, caller: Caller, request: JobRequest) -> Mapping[Any, Any]:
    kind = _allowed_kind(caller, request)
    options = _checked_options(kind, request.options)

    def add(db: Connection) -> Mapping[Any, Any]:
        device_id, now = caller.device_id, now_ms()
        if caller.role == "device":
            charge_device(db, device_id, UPLOAD_COST_IN_ITEMS)
        elif kind.model_version:
            device_id = access.device_id_for_import(db, request.device or DEFAULT_DEVICE)
        fresh = {
            "name": request.name or request.kind,
            "options": options,
            "status": "waiting",
            "error": None,
            "model_version": None,
            "attempts": 0,
            "due_ms": now + MINUTE_MS,  # in case the news of the file's arrival is lost
            "upload_by_ms": now + 2 * LINK_LIFE_S * 1000,
            "finished_ms": None,
        }
        identity: dict[str, Any] = {
            "kind": request.kind,
            "device_id": device_id,
            "repeat_key": request.id or secrets.token_hex(16),
        }
        row = jobs.add(db, id=job_id_of(**identity), created_ms=now, **identity, **fresh)
        corrected = _rounded(row["options"]) != _rounded(options)
        if row["status"] == "running" and corrected:
            raise Conflict("id: that job is running with other options: try again when it ends")
        if row["status"] == "done" and corrected and not request.redo:
            raise Conflict("id: that job was done with other options")
        if not corrected and (row["status"] in ("running", "done") or row["created_ms"] == now):
            return row
        # A second try at an upload that failed, never came, or had the wrong options.
        if row["status"] == "failed" or corrected:
            town.files.delete(upload_key(row["id"]))
        jobs.update(db, row["id"], **fresh)
        return {**row, **fresh}

    return town.database.write(add)


def _rounded(options: Mapping[str, Any]) -> Any:
    """MySQL's JSON may give a number back with its last digit changed."""
    return json.loads(to_json(options), parse_float=lambda text: f"{float(text):.12g}")


def _allowed_kind(caller: Caller, request: JobRequest) -> JobKind:
    if (kind := KINDS.get(request.kind)) is None:
        raise BadInput(f"kind: must be one of {', '.join(KINDS)}")
    if caller.role != "operator" and (request.device or not kind.model_version):
        raise Forbidden(f"{'device' if request.device else 'kind'}: this needs an operator's key")
    if (request.size or 0) > kind.max_bytes:
        raise TooLarge(
            f"size: {request.size} bytes is over the limit of {kind.max_bytes} for a {request.kind}"
        )
    return kind


def _checked_options(kind: JobKind, options: dict[str, Any]) -> dict[str, Any]:
    if len(to_json(options)) > MAX_OPTIONS_BYTES:
        raise TooLarge(f"options: over the limit of {MAX_OPTIONS_BYTES} bytes")
    if kind.options is None:
        return {}
    try:
        checked: BaseModel = resolve_name(kind.options).model_validate(options)
    except ValidationError as error:
        raise BadInput(f"options: {invalid(error)}") from None
    return checked.model_dump(mode="json", exclude_unset=True)


def _job(town: Town, caller: Caller, row: Mapping[Any, Any]) -> Job:
    job = Job(**shown(row))
    if job.status == "done" and caller.role == "operator":
        if row["output_name"]:
            job.download = town.files.download_url(output_key(job.id), row["output_name"])
        if KINDS[job.kind].model_version:
            job.original = town.files.download_url(upload_key(job.id), job.name)
    return job
