"""A cell at a time, in any order, gives the map that one run over everything gives."""

import random
from concurrent.futures import ThreadPoolExecutor

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from roadwatch.cells import box_of, cell_of
from roadwatch.fusion.cell import EDGE_M
from roadwatch.service import cell_refresh
from roadwatch.service.fuse import cells_waiting, refresh_all, refresh_cells
from roadwatch.service.site_actions import Action, act_on_sites
from roadwatch.store import rates
from roadwatch.store.tables import metadata
from tests.support.street import Office, Street

_WEST, _SOUTH, _, _NORTH = box_of(cell_of(52.1, 4.3))
ON_AN_EDGE = ((_SOUTH + _NORTH) / 2, _WEST)


def traffic(seed, all_tracked=False):
    """Trips both ways over four holes, one on a cell's edge and one filled, with false alarms."""
    rng = random.Random(seed)
    street, trips = Street(ON_AN_EDGE, rng=rng), []
    for day in range(24):
        west = rng.random() < 0.3
        holes = [70] if west else [-90, 0, *[30] * (day < 8)]
        found = [hole for hole in holes if rng.random() < 0.7]
        found += [rng.uniform(-150, 150)] * (rng.random() < 0.3)
        how = {"seen" if day % 5 == 0 else "felt": found, "track": all_tracked or day % 7 > 0}
        trips.append((f"phone {day % 5}", street.trip(day, west=west, **how)))
    return trips


def emptied(town):
    with town.database.writing() as db:
        for table in metadata.sorted_tables:
            db.execute(table.delete())
    return Office(town, Street(ON_AN_EDGE))


def without_ids(sites):
    return [site | {"id": None} for site in sites]


@settings(max_examples=5)
@given(seed=st.integers(0, 10**6), runs=st.integers(2, 6))
@pytest.mark.parametrize("all_tracked", [True, False])
def test_incremental_and_from_scratch_runs_give_the_same_map(town, all_tracked, seed, runs):
    trips, rng = traffic(seed, all_tracked), random.Random(seed)
    office = emptied(town)
    for trip in trips:
        office.send(*trip)
    refresh_cells(town, cells_waiting(town))
    from_scratch = office.sites()

    office = emptied(town)
    late_and_repeated = rng.sample(trips * 2, 2 * len(trips))
    for run in range(runs):
        for trip in late_and_repeated[run::runs]:
            office.send(*trip)
        waiting = cells_waiting(town)
        refresh_cells(town, rng.choices(waiting, k=len(waiting)))  # some lost, some repeated
    refresh_cells(town, cells_waiting(town))

    for site in from_scratch:
        # Either cell may keep a site on their edge, and each sees other strays along its road.
        if not all_tracked and abs(site["along_m"]) < EDGE_M:
            site["probability"] = pytest.approx(site["probability"], abs=0.02)
    assert without_ids(office.sites()) == without_ids(from_scratch)
    assert any(site["status"] == "confirmed" for site in from_scratch)


def test_only_cells_with_news_are_refreshed(office):
    office.drive(range(12), felt=[0])
    office.send("phone 0", Street((10.002, 10.002), half_m=30).trip(0, felt=[0]))
    assert refresh_all(office.town).cells >= 2
    assert refresh_all(office.town).cells == 0

    trip = office.street.trip(12, felt=[0])
    office.send("phone 0", trip)
    assert refresh_all(office.town) == (1, 1, 0)
    office.send("phone 0", trip)
    assert cells_waiting(office.town) == []


def test_rates_get_a_new_version_once_the_evidence_has_grown(office):
    office.drive(range(6), felt=[0])
    assert refresh_all(office.town).rates_version == 1
    office.drive(range(6, 12), felt=[0])

    assert refresh_all(office.town).rates_version == 2
    with office.town.database.reading() as db:
        assert rates.learned(db, 1) != rates.learned(db, 2)


@pytest.mark.parametrize(("mended", "least", "most"), [(True, 2, 6), (False, 0.3, 1)])
def test_how_soon_a_town_repairs_is_learned(office, mended, least, most):
    holes = range(-120, 121, 30)
    office.drive(range(12), felt=holes)
    office.drive(range(12, 30), felt=holes[:1] if mended else holes)

    version = refresh_all(office.town).rates_version

    with office.town.database.reading() as db:
        assert least < rates.learned(db, version)["changes_per_year"] < most


def test_a_cell_that_breaks_fusion_holds_back_no_other(office, monkeypatch):
    office.drive(range(3), felt=[0])
    office.send("phone 0", Street((10.002, 10.002), half_m=30).trip(0, felt=[0]))
    first, real = cells_waiting(office.town)[0], cell_refresh.fuse_cell
    monkeypatch.setattr(
        cell_refresh,
        "fuse_cell",
        lambda read, *rest: 1 / 0 if read.cell == first else real(read, *rest),
    )

    with pytest.raises(ZeroDivisionError):
        refresh_all(office.town)

    assert cells_waiting(office.town) == [first]


@pytest.fixture
def during_a_refresh(monkeypatch):
    """Runs something once, after a cell has been read and before it is written."""

    def arrange(happening):
        real, waiting = cell_refresh.fuse_cell, [happening]

        def interrupted(*arguments):
            while waiting:
                waiting.pop()()
            return real(*arguments)

        monkeypatch.setattr(cell_refresh, "fuse_cell", interrupted)

    return arrange


def test_a_report_that_arrives_during_a_refresh_is_not_lost(town, during_a_refresh):
    office = Office(town)
    office.drive(range(3), felt=[0])
    during_a_refresh(lambda: office.drive([3], felt=[0]))

    refresh_cells(town, cells_waiting(town))
    assert (office.sites()[0]["hits"], len(cells_waiting(town))) == (3, 1)
    assert office.only_site()["hits"] == 4


def test_a_decision_made_during_a_refresh_stands(town, during_a_refresh):
    office = Office(town)
    office.drive(range(3), felt=[0])
    site, dismissal = office.only_site(), Action(action="dismiss", reason="other")
    office.drive([3], felt=[0])
    during_a_refresh(lambda: act_on_sites(town, "engineer", [site["id"]], dismissal))

    refresh_cells(town, cells_waiting(town))

    assert [(site["status"], site["hits"]) for site in office.sites()] == [("dismissed", 4)]


def test_runs_at_once_make_each_site_once(town):
    office = Office(town, Street(ON_AN_EDGE))
    office.drive(range(6), felt=[-60, 0, 60])
    waiting = cells_waiting(town)

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda cells: refresh_cells(town, cells), [waiting, waiting[::-1]] * 2))

    assert [site["hits"] for site in office.sites()] == [6, 6, 6]
    assert cells_waiting(town) == []
