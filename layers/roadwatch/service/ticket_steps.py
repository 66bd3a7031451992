"""A ticket's way through the town's 311 system.

    queued -> sent -> (pending) -> open -> closed

Open311 cannot tell a repeated request from a new one. So a ticket becomes `sent` before its call
is made, and goes back to `queued` only when the call is known to have done nothing.
"""

from collections.abc import Mapping
from typing import Any

from roadwatch.calls import Answer, Call, Result, Step, Turn
from roadwatch.errors import BadInput
from roadwatch.formats.boundary import Boundary, read_boundary
from roadwatch.formats.case_status import is_void
from roadwatch.geo import distance_m
from roadwatch.service.site_actions import Action, act_on_site
from roadwatch.service.tickets import ACTOR, SERVICE, hand_to_operator, queue_ticket, record
from roadwatch.settings import Settings
from roadwatch.sites import describe_damage, site_feature
from roadwatch.store import outbox, sites, tickets
from roadwatch.store.database import Connection
from roadwatch.store.sites import SiteFilter
from roadwatch.telemetry import measure
from roadwatch.times import DAY_MS, HOUR_MS, MINUTE_MS, from_ms, now_ms

Row = Mapping[Any, Any]

CALLS_PER_ROUND = 50
FILINGS_PER_ROUND = 10  # the most that a crash can leave in doubt
FOLLOW_EVERY_MS = HOUR_MS
# Tries, a minute apart and then twice as long each time, before the operator is asked.
MAX_SEARCHES = 8  # two hours
MAX_REFUSALS = 12  # a day, since the standard answers 400 for an outage too
LONGEST_PENDING_MS = 14 * DAY_MS
# Further off than a move to the nearest address. After a change of server, an id is a stranger's.
ANOTHER_PLACE_M = 250

_STEPS: dict[str, Step] = {"sent": "search", "pending": "resolve", "open": "follow"}


def calls_due(db: Connection, settings: Settings) -> list[Call]:
    assert settings.open311_boundary is not None  # the settings see to it
    try:
        boundary = read_boundary(settings.open311_boundary)
    except BadInput as fault:
        raise BadInput(f"ROADWATCH_OPEN311_BOUNDARY: {fault}") from None
    codes = settings.open311_codes()
    _follow_merges(db)
    _queue_new(db, list(codes))
    measure("TicketsForOperator", tickets.count(db, "needs_operator"))
    calls: list[Call] = []
    now = now_ms()
    for ticket_id in outbox.due(db, SERVICE, now, 200):
        ticket = tickets.get(db, ticket_id)
        if step := _STEPS.get(ticket["state"]):
            facts = ("service_code", "reference", "sent_ms", "token", "request_id")
            known = {name: ticket[name] for name in facts if ticket[name] is not None}
            calls.append(Call(service=SERVICE, subject=ticket_id, step=step, **known))
        elif filing := _filing(db, ticket, codes, boundary, now):
            calls.append(filing)
        filings = sum(call.step == "file" for call in calls)
        if len(calls) == CALLS_PER_ROUND or filings == FILINGS_PER_ROUND:
            break
    return calls


def settle(db: Connection, result: Result, attempts: int, now: int) -> Turn:
    ticket, answer = tickets.get(db, result.subject), result.answer
    if result.step == "file":
        return _filed(db, ticket, result, attempts)
    if result.status in ("outage", "skipped"):
        return "wait"
    if result.step == "follow" and result.status == "done":
        return _closed(db, ticket, answer, now) if answer.closed else FOLLOW_EVERY_MS
    if answer.request_id or (answer.token and result.step == "search"):
        return _accepted(db, ticket, answer)
    if result.step == "search" and attempts + 1 >= MAX_SEARCHES:
        # Its absence proves nothing: a server may hold requests back, or hide their text.
        doubt = (
            f"it may or may not have been filed: look for {ticket['reference']} in the 311 system"
        )
        hand_to_operator(db, ticket, doubt)
    elif result.step == "resolve" and now - ticket["sent_ms"] > LONGEST_PENDING_MS:
        hand_to_operator(db, ticket, f"its token {ticket['token']} has not become a request")
    elif result.step == "follow" and result.status == "refused" and attempts + 1 >= MAX_REFUSALS:
        hand_to_operator(db, ticket, f"{ticket['request_id']} cannot be followed: {result.cause}")
    else:
        return "retry"
    return None


def _follow_merges(db: Connection) -> None:
    """A ticket goes with its site, so that the site which that one joined is not filed again."""
    for moved in tickets.of_merged_sites(db):
        site_id = sites.resolve(db, moved["site_id"])["id"]
        tickets.update(db, moved["id"], site_id=site_id)
        together = tickets.listed(db, site_id=site_id)
        unsent = [ticket for ticket in together if ticket["state"] in ("queued", "held")]
        others = [ticket for ticket in together if ticket not in unsent]
        covered = any(ticket["state"] not in ("closed", "ended") for ticket in others)
        kept = [t for t in unsent if not covered and (t["is_repeat"] or not others)][:1]
        for ticket in unsent:
            if ticket not in kept:
                tickets.delete(db, ticket["id"])
                outbox.schedule(db, SERVICE, ticket["id"], None)


def _queue_new(db: Connection, types: list[str]) -> None:
    wanted = SiteFilter(statuses=["confirmed"], types=types)
    for site_id in tickets.sites_with_none(db, wanted, 200):
        queue_ticket(db, site_id)
    for site_id, earlier in {t["site_id"]: t for t in tickets.closed_but_found_again(db)}.items():
        if earlier["is_repeat"]:
            hand_to_operator(db, earlier, f"found again after {earlier['request_id']} was closed")
        else:
            queue_ticket(db, site_id, earlier)


def _filing(
    db: Connection, ticket: Row, codes: dict[str, str], boundary: Boundary, now: int
) -> Call | None:
    site = sites.resolve(db, ticket["site_id"])
    if site["id"] != ticket["site_id"]:  # merged a moment ago: the next round sees to it
        return None
    if reason := _reason_to_hold(db, site, codes, boundary):
        tickets.update(db, ticket["id"], state="held", note=reason)
        outbox.schedule(db, SERVICE, ticket["id"], now + FOLLOW_EVERY_MS)
        return None
    code = codes[site["type_1"]]
    tickets.update(db, ticket["id"], state="sent", sent_ms=now, service_code=code, note=None)
    return Call(
        service=SERVICE,
        subject=ticket["id"],
        step="file",
        lat=site["lat"],
        lon=site["lon"],
        service_code=code,
        description=_description(site, ticket),
        reference=ticket["reference"],
        sent_ms=now,
    )


def _reason_to_hold(
    db: Connection, site: Row, codes: dict[str, str], boundary: Boundary
) -> str | None:
    if site["status"] != "confirmed":
        return f"the site is {site['status']}"
    if site["type_1"] not in codes:
        return f"no service code is set for {site['type_1']}"
    if not boundary.holds(site["lat"], site["lon"]):
        return "outside the boundary"
    case = tickets.open_case_at(db, site)
    return case and f"the imported case {case} is open"


def _description(site: Row, ticket: Row) -> str:
    kind = site["type_1"].replace("_", " ").capitalize()
    parts = [f"{kind} near {site['address']}." if site["address"] else f"{kind}."]
    if earlier := ticket["earlier_request_id"]:
        parts.append(f"Still there after request {earlier} was closed.")
    parts += [describe_damage(site_feature(site)["properties"]), f"Ref {ticket['reference']}"]
    return " ".join(parts)


def _filed(db: Connection, ticket: Row, result: Result, attempts: int) -> Turn:
    if result.status == "done":
        return _accepted(db, ticket, result.answer)
    if result.status == "unknown":
        return MINUTE_MS  # still `sent`, so the next call is a search
    if result.status == "refused" and attempts + 1 >= MAX_REFUSALS:
        hand_to_operator(db, ticket, f"it was not filed: {result.cause}")
        return None
    tickets.update(db, ticket["id"], state="queued", sent_ms=None)
    return "retry" if result.status == "refused" else "wait"


def _accepted(db: Connection, ticket: Row, answer: Answer) -> Turn:
    if answer.request_id:
        tickets.update(db, ticket["id"], state="open", request_id=answer.request_id)
        record(db, ticket, "filed", f"311 request {answer.request_id}")
        return FOLLOW_EVERY_MS
    if answer.token:
        tickets.update(db, ticket["id"], state="pending", token=answer.token)
        return MINUTE_MS
    tickets.update(db, ticket["id"], state="untracked")
    record(db, ticket, "filed", "the 311 system gives no id to follow")
    return None


def _closed(db: Connection, ticket: Row, answer: Answer, now: int) -> Turn:
    note = ": ".join(filter(None, [f"311 request {ticket['request_id']} closed", answer.notes]))
    site = sites.resolve(db, ticket["site_id"])
    settled = site["status"] in ("repaired", "dismissed")
    if not settled and is_void(answer.notes or ""):
        hand_to_operator(db, ticket, f"no repair: {note}")
        return None
    away_m = distance_m(site["lat"], site["lon"], *answer.position) if answer.position else 0
    if not settled and away_m > ANOTHER_PLACE_M:
        hand_to_operator(db, ticket, f"the request lies {away_m:,.0f} m from the site: {note}")
        return None
    stated_ms = answer.updated_ms or now
    closed_ms = stated_ms if ticket["sent_ms"] - 1000 <= stated_ms <= now else now
    tickets.update(db, ticket["id"], state="closed", closed_ms=closed_ms)
    if settled:
        record(db, ticket, "ticket_closed", note)
    elif ticket["is_repeat"]:
        hand_to_operator(db, ticket, f"a second closing: {note}")
    else:
        repair = Action(action="repair", time=from_ms(closed_ms), note=note)
        act_on_site(db, ACTOR, site["id"], repair)
    return None
