"""What an operator decides about a site. Fusion works around it, and never undoes it silently."""

from collections.abc import Mapping, Sequence
from typing import Any, Self

from pydantic import BaseModel, Field, model_validator

from roadwatch.errors import Conflict
from roadwatch.reports import IN_THE_FUTURE, Time, latest_believable_ms
from roadwatch.service.sites import on_map
from roadwatch.sites import ActionName, DismissReason, SiteFeature, site_feature
from roadwatch.store import news, repairs, sites
from roadwatch.store.database import Connection
from roadwatch.times import now_ms, rfc3339, to_ms
from roadwatch.town import Town

# The event that each action puts in the history, and what it sets.
_EFFECTS: dict[ActionName, tuple[str, dict[str, str | None]]] = {
    "confirm": ("confirmed", {"status": "confirmed", "decision": "confirmed"}),
    "dismiss": ("dismissed", {"status": "dismissed", "decision": "dismissed", "work": None}),
    "schedule": ("scheduled", {"work": "scheduled"}),
    "unschedule": ("unscheduled", {"work": None}),
    "repair": (
        "repaired",
        {"status": "repaired", "decision": "repaired", "work": "awaiting_verification"},
    ),
    "reopen": ("reopened", {"decision": None}),
    "note": ("note", {}),
}


class Action(BaseModel, extra="forbid"):
    action: ActionName = Field(description="`reopen` withdraws a decision: the evidence then rules")
    reason: DismissReason | None = Field(None, description="Required to dismiss")
    note: str | None = Field(None, max_length=2000)
    time: Time | None = Field(None, description="When a repair was made; default: now")

    @model_validator(mode="after")
    def _is_complete(self) -> Self:
        if (self.action == "dismiss") != (self.reason is not None):
            raise ValueError("reason: give one to dismiss a site, and for no other action")
        if self.action == "note" and not (self.note or "").strip():
            raise ValueError("note: give its text")
        if self.time is not None and self.action != "repair":
            raise ValueError("time: only a repair has one")
        if self.time is not None and to_ms(self.time) > latest_believable_ms():
            raise ValueError(IN_THE_FUTURE)
        return self


def act_on_sites(
    town: Town, actor: str, site_ids: Sequence[int], action: Action
) -> list[SiteFeature]:
    """On all of them, or, if one does not allow it, on none."""

    def apply(db: Connection) -> list[SiteFeature]:
        rows = [on_map(sites.resolve(db, site_id)) for site_id in site_ids]
        for row in rows:
            if action.time and to_ms(action.time) < row["first_seen_ms"]:
                found = rfc3339(row["first_seen_ms"])
                raise Conflict(f"time: site {row['id']} was first seen later, at {found}")
        standing = sorted({row["id"] for row in rows})
        return [act_on_site(db, actor, site_id, action) for site_id in standing]

    return town.database.write(apply)


def act_on_site(db: Connection, actor: str, site_id: int, action: Action) -> SiteFeature:
    if action.action != "note":
        news.mark_site(db, site_id)  # first: a refresh also locks the cell before its sites
    row = sites.resolve(db, site_id, lock=True)
    time_ms = to_ms(action.time) if action.time else now_ms()
    event, effect = _EFFECTS[action.action]
    values: dict[str, Any] = effect | _by_state(row, action.action)
    if action.action == "reopen":
        values |= _restored(db, row)
    if "decision" in values:
        values.setdefault("decided_ms", time_ms)
    if values.get("decision") and row["decision"] == "repaired" and row["status"] != "repaired":
        values["failed_repair_ms"] = row["decided_ms"]  # counts still start from it
    if values:
        sites.update(db, row["id"], **values)
    reason = action.reason and action.reason.replace("_", " ")
    note = ": ".join(filter(None, [reason, action.note])) or None
    sites.add_history(db, row["id"], time_ms, event, actor, note)
    return site_feature({**row, **values})


def _by_state(row: Mapping[Any, Any], action: ActionName) -> dict[str, str | None]:
    closed = row["status"] in ("repaired", "dismissed")
    if action == "schedule" and closed:
        raise Conflict(f"site {row['id']} is {row['status']}: confirm it before you schedule it")
    if action == "unschedule" and row["work"] != "scheduled":
        raise Conflict(f"site {row['id']} is not scheduled")
    if action == "reopen" and row["decision"] is None:
        raise Conflict(f"site {row['id']} has no decision to withdraw: confirm it to open it")
    if action == "reopen" and closed:
        return {"status": "candidate", "work": None}  # until the next refresh has weighed it
    return {"work": None} if action == "confirm" and closed else {}


def _restored(db: Connection, row: Mapping[Any, Any]) -> dict[str, Any]:
    """What the decision that is being undone took away, and the evidence cannot bring back."""
    match repairs.of_site(db, row["id"]):
        case [*_, last] if last.overruled:
            decision = "repaired" if last.recorded else None
            return _EFFECTS["repair"][1] | {"decision": decision, "decided_ms": last.repaired_ms}
        case [*_, last] if last.outcome != "failed" and last.was_scheduled:
            return {"work": "scheduled"}
    return {}
