"""A site's failed repair, the picture behind a pass, and 311 cases known by their number."""

from collections import Counter
from hashlib import blake2b

from alembic import op
from sqlalchemy import BigInteger, Column, Connection, String, inspect, text

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
    added = (("sites", "failed_repair_ms", BigInteger()), ("segment_passes", "picture", String(32)))
    for table, name, kind in added:
        # MySQL keeps the columns that a run added before it was killed.
        if name not in {column["name"] for column in inspect(op.get_bind()).get_columns(table)}:
            op.add_column(table, Column(name, kind))
    _rekey_cases(op.get_bind())


def _rekey_cases(db: Connection) -> None:
    """A case's digest took in its exact position, and now only its neighbourhood."""
    cases = text(
        "SELECT device_id, digest, case_number, lat, lon FROM reports "
        "WHERE case_number IS NOT NULL ORDER BY lat, lon"
    )
    before = Counter[tuple[int, str]]()
    changes = []
    for device_id, old, number, lat, lon in db.execute(cases).all():
        case = f"case {number} {round(lat, 2)} {round(lon, 2)}"
        own = blake2b(f"{case} {before[device_id, case]}".encode(), digest_size=12).hexdigest()
        new = int.from_bytes(blake2b(f"0 id {own}".encode(), digest_size=8).digest()) >> 1
        changes.append({"device_id": device_id, "old": old, "new": new})
        before[device_id, case] += 1
    if changes:
        rekey = "UPDATE reports SET digest = :new WHERE device_id = :device_id AND digest = :old"
        db.execute(text(rekey), changes)
