"""Lists devices, and revokes, distrusts or forgets them."""

from collections.abc import Mapping
from typing import Any, Literal

from pydantic import BaseModel, Field

from roadwatch.service import segments
from roadwatch.service.access import Name, shown
from roadwatch.service.jobs import delete_jobs
from roadwatch.store import access, evidence, jobs, news, pushes
from roadwatch.store.database import Connection
from roadwatch.times import now_ms
from roadwatch.town import Town


class Device(BaseModel):
    id: int
    name: str
    label: str | None
    kind: Literal["phone", "list"]
    invite_id: int | None = Field(description="It can join anew while this invite is open")
    created: str
    last_seen: str | None
    revoked: str | None
    distrusted: bool
    reliability: float | None = Field(description="The share of its reports that fusion believes")


class DeviceChange(BaseModel, extra="forbid", strict=True):
    label: Name | None = None
    revoked: bool | None = Field(None, description="Stops its uploads")
    distrusted: bool | None = Field(None, description="Also takes its evidence out of the map")


def list_devices(town: Town, after_id: int, most: int) -> list[Device]:
    with town.database.reading() as db:
        return [Device(**shown(row)) for row in access.listed(db, access.devices, after_id, most)]


def change_device(town: Town, name: str, change: DeviceChange) -> Device:
    """Each change can be undone: distrusted evidence is kept, and only left out."""

    def apply(db: Connection) -> Mapping[Any, Any]:
        row = access.device_by_name(db, name)
        values: dict[str, Any] = {"label": change.label or row["label"]}
        if change.revoked is not None:
            values["revoked_ms"] = (row["revoked_ms"] or now_ms()) if change.revoked else None
        if change.distrusted is not None:
            values["distrusted"] = change.distrusted
        access.update(db, access.devices, row["id"], **values)
        if "distrusted" in values:
            weigh_again(db, row["id"])
        return {**row, **values}

    return Device(**shown(town.database.write(apply)))


def weigh_again(db: Connection, device_id: int) -> None:
    """Has the map follow a change of trust in the device."""
    news.mark_device(db, device_id)
    segments.refresh_device(db, device_id)


def forget_device(town: Town, name: str) -> None:
    """Delete all that the device has sent. It stays enrolled."""
    with town.database.reading() as db:
        device_id = access.device_by_name(db, name)["id"]
    town.database.write(lambda db: pushes.delete_device(db, device_id))
    # Uploads go first, so that none is analysed into new evidence afterwards.
    while True:
        with town.database.reading() as db:
            uploads = jobs.newest(db, device_id, status=None, before=None, most=500)
        if not uploads:
            break
        delete_jobs(town, [row["id"] for row in uploads])

    def delete(db: Connection) -> None:
        # Before the commit: after it, nothing would name a crop that had been left behind.
        town.files.delete(*evidence.delete_device(db, device_id))
        segments.forget_device(db, device_id)

    town.database.write(delete)
