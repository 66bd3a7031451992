"""A page with a filter that few sites pass reads those few, and is the same page."""

import random
from dataclasses import replace

from roadwatch.geo import WORLD
from roadwatch.store import sites
from roadwatch.store.sites import SiteFilter
from roadwatch.store.tables.sites import sites as table
from tests.support.sites import SEEN_MS, site_row

ODD = {
    "status": "dismissed", "type_1": "bump", "work": "scheduled", "severity": 5,
    "first_seen_ms": SEEN_MS - 9, "last_seen_ms": SEEN_MS + 9,
}  # fmt: skip
RARE = [
    SiteFilter(statuses=["dismissed", "repaired"]),
    SiteFilter(types=["bump"]),
    SiteFilter(works=["scheduled"]),
    SiteFilter(min_severity=4),
    SiteFilter(seen_after_ms=SEEN_MS + 1),
    SiteFilter(seen_before_ms=SEEN_MS - 1),
    SiteFilter(statuses=["confirmed", "dismissed"], min_severity=5),
]


def effort(db, work):
    """The database's own count of its steps, which no other load disturbs."""
    if db.dialect.name == "sqlite":
        steps = []
        db.connection.set_progress_handler(lambda: steps.append(1), 10)
        work()
        db.connection.set_progress_handler(None, 0)
        return len(steps)
    db.exec_driver_sql("FLUSH STATUS")
    work()
    return sum(int(n) for _, n in db.exec_driver_sql("SHOW STATUS LIKE 'Handler_read%%'"))


def paged(db, wanted):
    found, page = [], None
    while page is None or page.next_cursor:
        page = sites.page(db, wanted, page and page.next_cursor, 2)
        found += [row["id"] for row in page.rows]
    return found


def test_rare_sites_are_found_without_reading_the_rest(town):
    rng = random.Random(1)
    rows = [site_row(rng.uniform(52, 53), rng.uniform(4, 5), work=None) for _ in range(3000)]
    rows += [site_row(lat, 4.5, **ODD) for lat in (52.9, 52.1, 52.5, 52.5, 52.5)]
    with town.database.writing() as db:
        db.execute(table.insert(), rows)
    with town.database.glancing() as db:
        for wanted in RARE:
            by_place = replace(wanted, box=WORLD)
            assert paged(db, wanted) == paged(db, by_place)
            assert len(paged(db, wanted)) == 5
            quick, slow = (effort(db, lambda f=f: paged(db, f)) for f in (wanted, by_place))
            assert quick < slow / 4, wanted
        common = effort(db, lambda: sites.page(db, SiteFilter(statuses=["confirmed"]), None, 2))
        assert common < slow / 4
