"""Stores a file of reports. Each part is committed as it is read, and a repeat adds nothing."""

import re
from collections import defaultdict
from pathlib import Path

from pydantic import BaseModel, Field

from roadwatch.errors import BadInput
from roadwatch.formats.recordings.kinds import is_recording
from roadwatch.formats.reports.options import ImportOptions
from roadwatch.formats.reports.read import Posted, Refusal, read_reports
from roadwatch.formats.reports.rows import Listed
from roadwatch.formats.text_files import Progress
from roadwatch.reports import Batch
from roadwatch.segments import Stretch
from roadwatch.service.access import Caller
from roadwatch.service.earlier_lists import Cases, overruled, part_reused_ids
from roadwatch.service.job_runner import Outcome, Task
from roadwatch.service.jobs import DEFAULT_DEVICE, JobRequest, submit_file
from roadwatch.service.segments import add_stretches, remove_stretches
from roadwatch.store import access, evidence, listed
from roadwatch.store.database import Connection
from roadwatch.store.evidence_rows import Packed, pack
from roadwatch.town import Town

DEFAULT_LIST = "imported list"
MAX_REASONS = 20
# Few enough that phones hardly wait for SQLite's one writer.
ROWS_PER_COMMIT = 20_000

_SHARED_ROWS = "rows that another file had too went with it: import that file again to restore them"
_QUOTED_VALUE = re.compile(r"(['\"]).*\1")

Witness = tuple[str, str]  # a device's name and kind


class Reason(BaseModel):
    reason: str
    count: int
    first: str = Field(description='Where it first occurs, as "line 12"')


class Imported(BaseModel):
    stored: int = 0
    duplicates: int = 0
    refused: int = 0
    reasons: list[Reason] = []
    fixes: int = Field(0, description="Valid points of tracks, whether new or not")
    withdrawn: int = Field(0, description="Reports and pieces of track that an undo took back")
    notes: list[str] = []


def import_reports(
    town: Town, path: Path, options: ImportOptions, progress: Progress | None = None
) -> Imported:
    loader = _Loader(town, options.undo)
    try:
        for item in read_reports(path, options, progress):
            loader.add(item)
    except BadInput as fault:
        done = loader.finish()
        if done.withdrawn:
            raise type(fault)(f"{fault}; what came before that is taken back") from None
        if not done.stored + done.duplicates:
            raise
        kept = f"the {done.stored + done.duplicates} reports before that are stored"
        raise type(fault)(f"{fault}; {kept}") from None
    return loader.finish()


def run_import(town: Town, task: Task) -> Outcome:
    options = ImportOptions.model_validate(task.options)
    if not options.undo and is_recording(task.upload):  # to the map, it looks like a list
        request = JobRequest(
            kind="recording",
            name=task.name,
            device=options.device,
            options=options.for_recordings().model_dump(exclude_none=True),
        )
        job = submit_file(town, Caller("operator"), request, task.upload)
        return Outcome({"next_job": job.id})
    return Outcome(import_reports(town, task.upload, options).model_dump())


class _Loader:
    def __init__(self, town: Town, undo: bool) -> None:
        self._town, self._undo, self._done = town, undo, Imported()
        self._reasons: dict[str, Reason] = {}
        self._device_ids: dict[Witness, int] = {}
        self._batches: list[tuple[Witness, Packed]] = []
        self._lists: dict[tuple[Witness, str | None], Batch] = {}
        self._roughness: list[tuple[Witness, list[Stretch]]] = []
        self._cases: dict[Witness, Cases] = {}
        self._overruling: dict[Witness, list[Listed]] = defaultdict(list)
        self._items = 0

    def add(self, item: Listed | Posted | Refusal) -> None:
        if isinstance(item, Listed):
            self._add_row(item)
        elif isinstance(item, Posted):
            self._add_batch(item)
        else:
            self._refuse(*item)
        if self._items >= ROWS_PER_COMMIT:
            self._commit()

    def finish(self) -> Imported:
        self._commit()
        self._done.reasons = sorted(self._reasons.values(), key=lambda reason: -reason.count)
        with self._town.database.reading() as db:
            distrusted = access.distrusted_names(db) & {name for name, _ in self._device_ids}
        self._done.notes = [_SHARED_ROWS] * bool(self._done.withdrawn) + [
            f"the device {name!r} is distrusted: its reports stay off the map until you trust it"
            for name in sorted(distrusted)
        ]
        return self._done

    def _add_row(self, row: Listed) -> None:
        witness = _witness(row)
        batch = self._lists.get((witness, row.trip))
        if batch is None:
            batch = self._lists[witness, row.trip] = Batch(trip=row.trip)
        is_new = row.report.case is None or self._undo or self._cases_of(witness).take(row)
        if row.report.case is None and row.state in ("void", "reopened"):
            self._overruling[witness].append(row)
        if row.state != "void":
            batch.reports += [row.report] * is_new
            self._done.duplicates += not is_new
        self._items += 1

    def _cases_of(self, witness: Witness) -> Cases:
        if witness not in self._cases:
            with self._town.database.reading() as db:
                device_id = access.find_device_id(db, witness[0])
                self._cases[witness] = Cases(listed.cases_of(db, device_id) if device_id else [])
        return self._cases[witness]

    def _add_batch(self, posted: Posted) -> None:
        checked, batch = posted.checked, posted.checked.batch
        for rejection in checked.rejected:
            self._refuse(f"{posted.place}, report {rejection.index}", rejection.reason)
        for rejection in checked.rejected_fixes:
            self._refuse(f"{posted.place}, fix {rejection.index}", f"track: {rejection.reason}")
        for rejection in checked.rejected_roughness:
            place = f"{posted.place}, stretch {rejection.index}"
            self._refuse(place, f"roughness: {rejection.reason}")
        witness = (posted.device or DEFAULT_DEVICE, "phone")
        packed = pack(batch)  # at once: its fixes are still in the cache, and can then be freed
        self._batches.append((witness, packed))
        if checked.roughness:
            self._roughness.append((witness, checked.roughness))
        self._done.fixes += len(batch.track)
        self._items += 1 + len(packed.reports) + len(packed.pieces) + len(packed.warnings)
        self._items += 30 * len(checked.roughness)  # each is matched to the road's segments

    def _refuse(self, place: str, reason: str) -> None:
        self._done.refused += 1
        kind = _QUOTED_VALUE.sub("", reason)
        if kind not in self._reasons and len(self._reasons) >= MAX_REASONS:
            kind = reason = "other reasons"
        if kind not in self._reasons:
            self._reasons[kind] = Reason(reason=reason, count=0, first=place)
        self._reasons[kind].count += 1

    def _commit(self) -> None:
        with self._town.database.reading() as db:
            for (witness, _), rows in self._lists.items():
                if device_id := access.find_device_id(db, witness[0]):
                    part_reused_ids(db, device_id, rows.reports)
                self._batches.append((witness, pack(rows)))
        if not self._batches:
            return
        if self._undo:
            self._done.withdrawn += self._town.database.write(self._take_back)
        else:
            self._device_ids, counts = self._town.database.write(self._store)
            self._done.stored += counts.accepted
            self._done.duplicates += counts.duplicates
        self._batches, self._lists, self._roughness, self._items = [], {}, [], 0
        self._overruling.clear()
        for cases in self._cases.values():
            cases.outdated.clear()

    def _store(self, db: Connection) -> tuple[dict[Witness, int], evidence.Stored]:
        ids = dict(self._device_ids)  # a copy, since the transaction may be rolled back
        for witness in sorted({witness for witness, _ in self._batches} - ids.keys()):
            ids[witness] = access.device_id_for_import(db, *witness)
        for witness, cases in self._cases.items():
            evidence.delete_reports(db, ids[witness], cases.outdated)
        for witness, rows in self._overruling.items():
            evidence.delete_reports(db, ids[witness], overruled(db, ids[witness], rows))
        stored = evidence.add_batches(db, [(ids[who], batch) for who, batch in self._batches])
        for witness, stretches in self._roughness:
            add_stretches(db, "roughness", ids[witness], stretches)
        return ids, stored

    def _take_back(self, db: Connection) -> int:
        names = {name for (name, _), _ in self._batches}
        ids = {name: found for name in names if (found := access.find_device_id(db, name))}
        for (name, _), stretches in self._roughness:
            if name in ids:
                remove_stretches(db, "roughness", ids[name], stretches)
        known = [(ids[name], batch) for (name, _), batch in self._batches if name in ids]
        return evidence.delete_batches(db, known)


def _witness(row: Listed) -> Witness:
    """People's reports are each a witness of their own. A sensor's, however many, are one."""
    if row.report.case is not None:
        return row.device or DEFAULT_LIST, "list"
    if row.device is None and row.report.source not in ("motion", "vision"):
        return DEFAULT_LIST, "list"
    return row.device or DEFAULT_DEVICE, "phone"
