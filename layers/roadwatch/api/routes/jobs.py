"""Uploads and other jobs."""

from typing import Annotated

from pydantic import BaseModel, Field

from roadwatch.api.request import Request
from roadwatch.api.routing import KEY_HOLDERS, Query, Routes
from roadwatch.service import jobs
from roadwatch.service.jobs import Job, JobRequest, JobStatus

routes = Routes()

JobId = Annotated[str, Field(pattern="^[0-9a-f]{32}$")]


class JobQuery(Query):
    status: JobStatus | None = None
    imported: bool = Field(False, description="Only the files that operators have imported")
    before: JobId | None = Field(None, description="The last id of the page before")
    limit: int = Field(100, ge=1, le=500)


class JobList(BaseModel):
    jobs: list[Job]
    next: str | None


@routes.post("/v1/jobs", callers=KEY_HOLDERS, status=201)
def request_job(request: Request, body: JobRequest) -> Job:
    """Start a job, or ask to upload a file for one.

    Where the reply has `upload`, post the file to that form: the job starts when it arrives.
    """
    return jobs.request_job(request.town, request.caller, body)


@routes.get("/v1/jobs", callers=KEY_HOLDERS)
def list_jobs(request: Request, query: JobQuery) -> JobList:
    """Jobs, newest first. A device sees only its own."""
    page = jobs.list_jobs(
        request.town, request.caller, query.status, query.before, query.limit, query.imported
    )
    return JobList(jobs=page, next=request.next_url(page, query.limit, "before"))


@routes.get("/v1/jobs/{job_id}", callers=KEY_HOLDERS)
def read_job(request: Request, job_id: JobId) -> Job:
    """A job's status, and its result or the reason that it failed."""
    return jobs.read_job(request.town, request.caller, job_id)
