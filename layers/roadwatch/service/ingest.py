"""Accepts a phone's batch."""

from typing import Any, NotRequired

from typing_extensions import TypedDict

from roadwatch.batches import Rejection, check_batch
from roadwatch.service.access import charge_device
from roadwatch.service.segments import add_stretches
from roadwatch.store import evidence
from roadwatch.store.database import Connection
from roadwatch.store.evidence_rows import pack
from roadwatch.town import Town


class Receipt(TypedDict):
    accepted: int
    duplicates: int
    rejected: list[Rejection]
    rejected_fixes: NotRequired[list[Rejection]]
    rejected_roughness: NotRequired[list[Rejection]]


def accept_batch(town: Town, device_id: int, document: Any) -> Receipt:
    """Store what is valid in parsed JSON. It returns only after the commit."""
    checked = check_batch(document)
    batch, packed = checked.batch, pack(checked.batch)
    items = (
        len(batch.reports) + len(batch.track) + len(checked.rejected) + len(checked.rejected_fixes)
    )

    def store(db: Connection) -> evidence.Stored:
        # A stretch costs about as much as ten reports.
        charge_device(db, device_id, items + 10 * len(checked.roughness))
        # First, since it locks its cells: two phones on a new road must not both lay segments.
        stored = evidence.add_batches(db, [(device_id, packed)])
        if checked.roughness:
            add_stretches(db, "roughness", device_id, checked.roughness)
        return stored

    accepted, duplicates = town.database.write(store)
    receipt = Receipt(accepted=accepted, duplicates=duplicates, rejected=checked.rejected)
    if checked.rejected_fixes:
        receipt["rejected_fixes"] = checked.rejected_fixes
    if checked.rejected_roughness:
        receipt["rejected_roughness"] = checked.rejected_roughness
    return receipt
