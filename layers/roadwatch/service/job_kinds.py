"""Every kind of job. The API functions read this, so the code that runs a job is only named."""

from dataclasses import dataclass

MB = 1_000_000


@dataclass(frozen=True)
class JobKind:
    run: str  # "module:function", called with the town and a `Task`, giving an `Outcome`
    options: str | None = None  # "module:Model" to check them with; it must load no numpy
    max_bytes: int = 0  # of the upload; 0 where the job takes no file
    # "module:function" that checks and names the current model. Phones may send such a kind, its
    # results are credited to a device, and `reinfer` runs it again.
    model_version: str | None = None


KINDS: dict[str, JobKind] = {
    "picture": JobKind(
        "roadwatch.service.pictures:run_picture",
        "roadwatch.shots:Shot",
        max_bytes=100 * MB,
        model_version="roadwatch.service.pictures:current_version",
    ),
    "import": JobKind(
        "roadwatch.service.imports:run_import",
        "roadwatch.formats.reports.options:ImportOptions",
        max_bytes=1000 * MB,
    ),
    "export": JobKind(
        "roadwatch.service.exports:run_export", "roadwatch.service.exports:ExportOptions"
    ),
    "backup": JobKind(
        "roadwatch.service.backups:run_backup", "roadwatch.service.backups:BackupOptions"
    ),
    "restore": JobKind(
        "roadwatch.service.backups:run_restore",
        "roadwatch.service.backups:RestoreOptions",
        max_bytes=5000 * MB,  # the most that S3 takes in one POST
    ),
    "recording": JobKind(
        "roadwatch.service.recordings:run_recording",
        "roadwatch.formats.recordings.options:RecordingOptions",
        max_bytes=1000 * MB,
        model_version="roadwatch.service.recordings:current_model",
    ),
    "withdrawal": JobKind(
        "roadwatch.service.withdrawals:run_withdrawal", "roadwatch.service.withdrawals:Withdrawal"
    ),
    "reinfer": JobKind("roadwatch.service.job_runner:reinfer"),
}
