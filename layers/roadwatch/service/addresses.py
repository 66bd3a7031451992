"""Gives each site its address, with one look-up."""

from roadwatch.calls import Call, Result, Service, Turn
from roadwatch.store import outbox, sites
from roadwatch.store.database import Connection
from roadwatch.store.sites import SiteFilter

MAX_ADDRESS_CHARS = 300
CALLS_PER_ROUND = 50
SITES_PER_READING = 5000  # of an address file, which is read whole each round


def calls_due(db: Connection, service: Service, now_ms: int) -> list[Call]:
    most = SITES_PER_READING if service == "openaddresses" else CALLS_PER_ROUND
    if not (due := outbox.due(db, service, now_ms, most)):
        # A candidate may be one person's one trip: no other company is told of it, or paid for it.
        wanted = SiteFilter(statuses=["confirmed"] if service == "amazon" else [])
        outbox.add(db, service, outbox.sites_to_look_up(db, service, wanted, 5000), now_ms)
        due = outbox.due(db, service, now_ms, most)
    positions = outbox.positions(db, due)
    outbox.update(db, service, [site for site in due if site not in positions], due_ms=None)
    return [
        Call(service=service, subject=site, step="look_up", lat=round(lat, 6), lon=round(lon, 6))
        for site, (lat, lon) in positions.items()
    ]


def settle(db: Connection, result: Result) -> Turn:
    if result.status != "done":
        return "wait" if result.status in ("outage", "skipped") else "retry"
    if address := " ".join((result.answer.address or "").split()):
        sites.update(db, result.subject, address=address[:MAX_ADDRESS_CHARS])
    return None
