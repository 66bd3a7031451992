"""Who is calling: operator keys, invites and device tokens."""

import hashlib
import secrets
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Annotated, Any, Literal

from pydantic import BaseModel, StringConstraints, computed_field

from roadwatch.errors import Conflict, NotFound, RateLimited, Unauthenticated
from roadwatch.store import access
from roadwatch.store.database import Connection
from roadwatch.times import DAY_MS, HOUR_MS, day_start_ms, now_ms, rfc3339
from roadwatch.town import Town

Role = Literal["public", "device", "operator"]
Name = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=128)]

INVITE_DAYS = 7
ENROLMENTS_PER_HOUR = 5_000  # for each invite
# A request costs 1, and 1 more for each 100 reports and fixes. A week of driving for ten hours a
# day, sent as a batch for each half minute, costs under 12,000.
DEVICE_COST_PER_HOUR = 30_000

# The prefix says which table to look in, and lets a secret scanner know a leaked one.
_KEY, _TOKEN, _INVITE = "rwk_", "rwd_", "rwi_"


@dataclass(frozen=True)
class Caller:
    role: Role
    name: str = ""
    device_id: int = 0

    @property
    def confined_to(self) -> int | None:
        """The device whose own data it may see. None for an operator, who sees everyone's."""
        return None if self.role == "operator" else self.device_id

    def told(self, row: Mapping[Any, Any]) -> Mapping[Any, Any]:
        """A site or a segment. The times of those along a road would join up into a trip."""
        if self.role == "operator":
            return row
        seen = (name for name in ("first_seen_ms", "last_seen_ms") if name in row)
        return {**row, **{name: day_start_ms(row[name]) for name in seen}}


PUBLIC = Caller("public")


class Key(BaseModel):
    name: str
    created: str
    revoked: str | None


class NewKey(Key):
    key: str


class Invite(BaseModel):
    id: int
    label: str | None
    created: str
    expires: str
    revoked: str | None

    @computed_field(description="Neither revoked nor expired")  # type: ignore[prop-decorator]
    @property
    def open(self) -> bool:
        return self.revoked is None and self.expires > rfc3339(now_ms())


class NewInvite(Invite):
    code: str


class Enrolment(BaseModel):
    device: str
    token: str


def authenticate(town: Town, token: str) -> Caller:
    is_device = token.startswith(_TOKEN)
    with town.database.glancing() as db:
        row = access.holder(db, access.devices if is_device else access.operator_keys, _hash(token))
    if row is None:
        hint = ": an invite is exchanged at POST /v1/devices" if token.startswith(_INVITE) else ""
        raise Unauthenticated(f"Authorization: this key or token is not known{hint}")
    if row["revoked_ms"] is not None or (is_device and row["distrusted"]):
        raise Unauthenticated("Authorization: this key or token was revoked")
    if is_device:
        return Caller("device", row["name"], row["id"])
    return Caller("operator", row["name"])


def add_key(town: Town, name: str) -> NewKey:
    key = _new_secret(_KEY)
    with town.database.writing() as db:
        if access.key_in_use(db, name):
            raise Conflict(
                f"there is already a key named {name!r}: revoke it, or pick another name"
            )
        row = access.add(db, access.operator_keys, name=name, token_hash=_hash(key))
    return NewKey(key=key, **shown(row))


def list_keys(town: Town) -> list[Key]:
    with town.database.reading() as db:
        return [Key(**shown(row)) for row in access.listed(db, access.operator_keys)]


def revoke_key(town: Town, name: str) -> None:
    with town.database.writing() as db:
        if not access.key_in_use(db, name):
            raise NotFound(f"there is no key in use named {name!r}")
        while row := access.key_in_use(db, name):  # a restore may have brought its namesake
            access.update(db, access.operator_keys, row["id"], revoked_ms=now_ms())


def add_invite(town: Town, label: str | None = None, days: float = INVITE_DAYS) -> NewInvite:
    code, expires_ms = _new_secret(_INVITE), now_ms() + round(days * DAY_MS)
    with town.database.writing() as db:
        row = access.add(
            db, access.invites, label=label, token_hash=_hash(code), expires_ms=expires_ms
        )
    return NewInvite(code=code, **shown(row))


def list_invites(town: Town) -> list[Invite]:
    with town.database.reading() as db:
        return [Invite(**shown(row)) for row in access.listed(db, access.invites)]


def revoke_invite(town: Town, invite_id: int) -> None:
    """Phones that have already joined keep their tokens."""
    with town.database.writing() as db:
        if not access.update(db, access.invites, invite_id, revoked_ms=now_ms()):
            raise NotFound(f"there is no invite {invite_id}")


def enrol(town: Town, code: str, label: str | None = None) -> Enrolment:
    name, token = f"phone-{secrets.token_hex(6)}", _new_secret(_TOKEN)

    def join(db: Connection) -> None:
        invite = access.holder(db, access.invites, _hash(code.strip()))
        if invite is None:
            raise Unauthenticated("invite: this code is not known")
        if invite["revoked_ms"] is not None:
            raise Unauthenticated("invite: this code was revoked")
        if invite["expires_ms"] <= now_ms():
            raise Unauthenticated(f"invite: this code expired at {rfc3339(invite['expires_ms'])}")
        if not access.spend(db, access.invites, invite["id"], 1, ENROLMENTS_PER_HOUR):
            raise _wait_for_next_hour(
                f"invite: over the limit of {ENROLMENTS_PER_HOUR} phones an hour"
            )
        device = {"name": name, "label": label or invite["label"], "invite_id": invite["id"]}
        access.add(db, access.devices, kind="phone", token_hash=_hash(token), **device)

    town.database.write(join)
    return Enrolment(device=name, token=token)


def charge_device(db: Connection, device_id: int, items: int = 0) -> None:
    """Count a request against the device's rate limit, and note that it was seen.

    Call it first in the transaction: it also makes one device's requests take turns.
    """
    if not access.spend(db, access.devices, device_id, 1 + items // 100, DEVICE_COST_PER_HOUR):
        raise _wait_for_next_hour(
            f"this device is over its limit of {DEVICE_COST_PER_HOUR} requests, "
            f"or {DEVICE_COST_PER_HOUR * 100} reports and fixes, in an hour"
        )


def shown(row: Mapping[Any, Any]) -> dict[str, Any]:
    """A stored row with each `*_ms` column as an RFC 3339 time."""
    return {
        name.removesuffix("_ms"): rfc3339(value) if name.endswith("_ms") else value
        for name, value in row.items()
    }


def _wait_for_next_hour(message: str) -> RateLimited:
    return RateLimited(message, (HOUR_MS - now_ms() % HOUR_MS) // 1000 + 1)


def _new_secret(prefix: str) -> str:
    return prefix + secrets.token_hex(20)


def _hash(secret: str) -> str:
    # 160 random bits cannot be guessed, so a slow password hash would add nothing.
    return hashlib.sha256(secret.encode()).hexdigest()
