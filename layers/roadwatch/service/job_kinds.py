"""Every kind of job. The API functions read this, so the code that runs a job is only named."""

from dataclasses import dataclass

MB = 1_000_000


@dataclass(frozen=True)
class JobKind:
    run: str  # "module:function", called with the town and a `Task`, giving an `Outcome`
    options: str | None = None  # "module:Model" to check them with; it must load no numpy
    max_bytes: int = 0  # of the upload; 0 where the job takes no file
    # "module:function" that names the current model. Phones may send such a kind, its results are
    # credited to a device, and `reinfer` runs it again.
    model_version: str | None = None


KINDS: dict[str, JobKind] = {
    "import": JobKind(
        "roadwatch.service.imports:run_import",
        "roadwatch.formats.reports.options:ImportOptions",
        max_bytes=1000 * MB,
    ),
    "export": JobKind(
        "roadwatch.service.exports:run_export", "roadwatch.service.exports:ExportOptions"
    ),
    "reinfer": JobKind("roadwatch.service.job_runner:reinfer"),
}
