"""Tickets in the town's 311 system, as the operator sees them and decides about them."""

import secrets
from collections.abc import Mapping
from typing import Any, Final, Literal, Self

from pydantic import BaseModel, Field, model_validator

from roadwatch.errors import Conflict
from roadwatch.reports import Identifier
from roadwatch.store import outbox, sites, tickets
from roadwatch.store.database import Connection
from roadwatch.times import now_ms, rfc3339
from roadwatch.town import Town

SERVICE: Final = "open311"
ACTOR = "open311"

State = Literal[
    "queued", "held", "sent", "pending", "open", "closed", "untracked", "needs_operator", "ended"
]


class Ticket(BaseModel):
    id: int
    site: int
    state: State
    request_id: str | None = Field(description="The 311 system's own number")
    earlier_request_id: str | None
    reference: str = Field(description="Ends the request's description")
    sent: str | None
    closed: str | None
    note: str | None = Field(description="Why it waits")


class Decision(BaseModel, extra="forbid"):
    action: Literal["file", "link", "drop"]
    request_id: Identifier | None = Field(None, description="To link: the request to follow")

    @model_validator(mode="after")
    def _is_complete(self) -> Self:
        if (self.action == "link") != (self.request_id is not None):
            raise ValueError("request_id: give one to link a ticket, and for no other action")
        return self


def list_tickets(
    town: Town, state: State | None, site_id: int | None, after_id: int, most: int
) -> list[Ticket]:
    with town.database.reading() as db:
        standing = site_id and sites.resolve(db, site_id)["id"]
        rows = tickets.listed(db, state, standing, after_id, most)
        calls = outbox.some(db, SERVICE, [row["id"] for row in rows])
    return [_ticket(row, calls[row["id"]]["cause"]) for row in rows]


def decide(town: Town, actor: str, ticket_id: int, decision: Decision) -> Ticket:
    """File it (again), follow a request that exists already, or leave the site out of 311."""

    def apply(db: Connection) -> Ticket:
        outbox.lock_service(db, SERVICE)
        ticket, shown_id = tickets.get(db, ticket_id), ticket_id
        if ticket["state"] not in ("needs_operator", "ended", "queued", "held", "untracked"):
            raise Conflict(f"ticket {ticket_id} is {ticket['state']}: it needs no decision")
        if decision.action != "drop" and tickets.listed(db, None, ticket["site_id"], ticket_id, 1):
            raise Conflict(f"ticket {ticket_id}: its site has a later ticket")
        if decision.action == "link":
            linked = {"request_id": decision.request_id, "sent_ms": ticket["sent_ms"] or now_ms()}
            _move(db, ticket_id, "open", now_ms(), closed_ms=None, **linked)
        elif decision.action == "file" and ticket["closed_ms"] is None:
            _move(db, ticket_id, "queued", now_ms(), request_id=None, token=None)
        else:
            _move(db, ticket_id, "ended", None)
            if decision.action == "file":
                shown_id = queue_ticket(db, ticket["site_id"], ticket)
        note = f"{decision.action} {decision.request_id or ''}".strip()
        sites.add_history(db, ticket["site_id"], now_ms(), "ticket_decided", actor, note)
        return _ticket(tickets.get(db, shown_id), None)

    return town.database.write(apply)


def queue_ticket(db: Connection, site_id: int, earlier: Mapping[Any, Any] | None = None) -> int:
    ticket_id = tickets.add(
        db,
        site_id=site_id,
        state="queued",
        is_repeat=earlier is not None,
        earlier_request_id=earlier and earlier["request_id"],
        reference=f"roadwatch-{site_id}-{secrets.token_hex(4)}",  # `outside.open311` reads it
    )
    outbox.schedule(db, SERVICE, ticket_id, now_ms())
    return ticket_id


def hand_to_operator(db: Connection, ticket: Mapping[Any, Any], why: str) -> None:
    tickets.update(db, ticket["id"], state="needs_operator", note=why)
    record(db, ticket, "needs_operator", f"ticket {ticket['id']}: {why}")


def record(db: Connection, ticket: Mapping[Any, Any], event: str, note: str) -> None:
    sites.add_history(db, ticket["site_id"], now_ms(), event, ACTOR, note)


def _move(db: Connection, ticket_id: int, state: State, due_ms: int | None, **values: Any) -> None:
    tickets.update(db, ticket_id, state=state, note=None, **values)
    outbox.schedule(db, SERVICE, ticket_id, due_ms)


def _ticket(row: Mapping[Any, Any], last_failure: str | None) -> Ticket:
    return Ticket(
        **{name: row[name] for name in ("id", "state", "request_id", "earlier_request_id")},
        site=row["site_id"],
        reference=row["reference"],
        sent=rfc3339(row["sent_ms"]),
        closed=rfc3339(row["closed_ms"]),
        note=row["note"] or last_failure,
    )
