"""A site from its first report to its repair, and what operators decide about it."""

import json

import pytest
from sqlalchemy import func, select

from roadwatch.service.site_actions import Action, act_on_sites
from roadwatch.store.repairs import made_since
from roadwatch.store.sites import SiteFilter
from roadwatch.store.tables.evidence import reports, track_pieces
from roadwatch.times import to_ms
from tests.support.street import Office, on_day


def act(office, site, action, **details):
    act_on_sites(office.town, "engineer", [site["id"]], Action(action=action, **details))


def state(office):
    site = office.only_site()
    return site["status"], site["work"]


def import_case(office, cli, path, closed=""):
    place = "{lat},{lon}".format_map(office.street.at(0))
    path.write_text(f"case,created,closed,lat,lon\n7,2013-12-01,{closed},{place}\n")
    cli("import", path, "--type", "pothole", "--confidence", "0.8", "--timezone", "UTC")


@pytest.fixture
def site(office):
    office.drive(range(6), felt=[0])
    return office.only_site()


def test_a_site_is_found_confirmed_repaired_and_returns_under_one_id(town):
    office, seen = Office(town), []
    for days, felt, kind in [
        ([0], [0], "pothole"),
        (range(1, 8), [0], "pothole"),
        (range(8, 40), [], None),
        (range(40, 46), [0], "alligator_crack"),
    ]:
        office.drive(days, felt=felt, type=kind)
        seen.append(office.only_site())

    assert [site["status"] for site in seen] == ["candidate", "confirmed", "repaired", "confirmed"]
    assert len({site["id"] for site in seen}) == 1
    assert office.events(seen[0]["id"]) == ["found", "confirmed", "repaired", "reopened"]
    returned = seen[-1]
    assert (returned["type_1"], returned["type_2"], returned["count_1"]) == (kind, None, 6)
    assert returned["first_seen"] == seen[0]["first_seen"]


def test_new_damage_is_confirmed_on_a_road_that_was_long_sound(office):
    office.drive(range(60))
    office.drive(range(60, 64), felt=[0])

    assert state(office) == ("confirmed", None)


def test_a_repair_awaits_verification_until_traffic_agrees(office, site):
    act(office, site, "repair", time=on_day(6.5))
    assert state(office) == ("repaired", "awaiting_verification")
    office.drive([7])
    assert state(office) == ("repaired", "awaiting_verification")

    office.drive(range(8, 24))

    assert state(office) == ("repaired", None)
    assert office.events(site["id"])[-2:] == ["repaired", "repair_verified"]


def test_a_repair_that_traffic_still_finds_is_reopened(office, site):
    act(office, site, "repair", time=on_day(6.5))
    office.drive([7], felt=[0])
    assert state(office) == ("repaired", "awaiting_verification")

    office.drive([8, 9], felt=[0])

    assert state(office) == ("confirmed", None)
    assert (office.only_site()["reports"], office.events(site["id"])[-1]) == (3, "reopened")


def test_late_reports_from_before_a_repair_do_not_reopen_it(office, site):
    act(office, site, "repair", time=on_day(20))
    office.drive(range(10, 16), felt=[0])

    assert state(office) == ("repaired", "awaiting_verification")


def test_a_dismissal_stands_until_it_is_withdrawn(office, site):
    act(office, site, "dismiss", reason="will_not_fix")
    office.drive(range(6, 12), felt=[0])
    assert state(office) == ("dismissed", None)

    act(office, site, "reopen")
    assert state(office) == ("confirmed", None)


def test_a_confirmation_stands_against_silence_which_is_noted(office, site):
    act(office, site, "confirm")
    office.drive(range(6, 50))

    assert state(office) == ("confirmed", None)
    assert office.events(site["id"])[-1] == "doubted"


def test_scheduled_work_outlasts_refreshes_and_ends_with_a_note(office, site):
    act(office, site, "schedule")
    office.drive([6], felt=[0])
    assert state(office) == ("confirmed", "scheduled")

    office.drive(range(7, 50))
    assert state(office) == ("repaired", None)
    assert office.events(site["id"])[-2:] == ["scheduled", "repaired"]


def test_scheduled_work_outlasts_a_repair_that_was_entered_by_mistake(office, site):
    for action in ("schedule", "repair", "reopen"):
        act(office, site, action)
        office.fuse()
    assert state(office) == ("confirmed", "scheduled")


def test_the_id_of_a_merged_site_still_resolves(town, operator):
    office = Office(town)
    office.drive([0, 1], felt=[-8])
    office.drive([2, 3], felt=[8])
    first, second = (site["id"] for site in office.fuse())

    office.drive(range(4, 24), felt=[0])

    kept = office.only_site()["id"]
    assert {operator.call("GET", f"/v1/sites/{id_}")["id"] for id_ in (first, second)} == {kept}
    assert "merged" in office.events(kept)


def test_a_closed_case_is_an_unverified_repair_that_later_reports_reopen(office, cli, tmp_path):
    import_case(office, cli, tmp_path / "cases.csv", closed="2013-12-13")
    closed = office.only_site()
    assert (closed["status"], closed["work"]) == ("repaired", "awaiting_verification")

    office.drive(range(3), felt=[0])

    assert (office.only_site()["id"], state(office)) == (closed["id"], ("confirmed", None))


def test_distrust_takes_evidence_out_and_can_be_undone(town, operator):
    office = Office(town)
    office.drive(range(4), "van", felt=[0])
    before = office.only_site()

    operator.call("PATCH", "/v1/devices/van", {"revoked": True})
    assert office.fuse() == [before]
    operator.call("PATCH", "/v1/devices/van", {"distrusted": True})
    assert office.fuse() == []
    operator.call("PATCH", "/v1/devices/van", {"distrusted": False})
    assert office.fuse() == [before]
    operator.call("DELETE", "/v1/devices/van/data")
    assert office.fuse() == []


def test_old_evidence_is_dropped_but_status_and_history_stay(town):
    office = Office(town)

    def stored():
        with town.database.reading() as db:
            return [db.scalar(select(func.count()).select_from(t)) for t in (reports, track_pieces)]

    sizes = []
    for year in range(4):
        office.drive(range(366 * year, 366 * year + 360, 30), felt=[0] if year else [-80, 0])
        found = office.fuse()
        sizes.append(stored())

    assert sizes[1] == sizes[3] and sizes[3][0] <= 13
    filled, open_ = found
    assert (filled["status"], open_["status"]) == ("repaired", "confirmed")
    assert filled["first_seen"][:10] == open_["first_seen"][:10] == "2014-01-01"
    assert office.events(filled["id"]) == ["found", "confirmed", "repaired"]


def test_a_site_outlives_its_evidence_where_nobody_drives_any_more(office, site):
    office.drive([900], felt=[0], batch={"reports": [], "sensors": []})

    later = office.only_site()

    assert (later["id"], later["status"], later["type_1"]) == (site["id"], "confirmed", "pothole")


def test_an_operator_works_from_the_command_line(office, site, cli):
    for command in (["schedule"], ["repair"], ["dismiss", "--reason", "will_not_fix"]):
        assert cli("site", *command, site["id"]).status == 0
    assert "1 dismissed" in cli("fuse").err

    assert "6 of 6 passes, 6 phones" in cli("site", "show", site["id"]).out
    assert json.loads(cli("export").out)["features"][0]["id"] == site["id"]


def test_a_dismissed_site_that_traffic_goes_on_to_find_is_questioned(office):
    office.drive([0], felt=[0])
    act(office, site := office.only_site(), "dismiss", reason="false_alarm")
    office.drive(range(200, 210), felt=[0])

    assert state(office) == ("dismissed", None)
    assert office.events(site["id"])[-1] == "found_again"


def test_counts_start_from_a_failed_repair_whatever_is_decided_next(office, site):
    act(office, site, "repair", time=on_day(10))
    office.drive([11, 12], felt=[0])
    assert office.only_site()["reports"] == 2

    act(office, site, "confirm")
    assert office.only_site()["reports"] == 2
    act(office, site, "repair", time=on_day(20))
    assert office.only_site()["reports"] == 2


def test_undoing_a_confirmation_restores_the_repair_that_it_overruled(office, site):
    act(office, site, "repair", time=on_day(10))
    act(office, site, "confirm")
    assert state(office) == ("confirmed", None)

    act(office, site, "reopen")
    assert state(office) == ("repaired", "awaiting_verification")
    office.drive([11, 12, 13], felt=[0])
    assert state(office) == ("confirmed", None)


def test_a_repair_that_traffic_noticed_counts_once_after_an_undone_confirmation(office, site):
    office.drive(range(6, 50))
    assert state(office) == ("repaired", None)
    act(office, site, "confirm")
    act(office, site, "reopen")

    assert state(office) == ("repaired", None)
    assert office.events(site["id"]).count("repaired") == 1


def test_a_failed_repair_does_not_rank_below_a_hole_that_was_never_patched(town, operator):
    office = Office(town)
    office.drive(range(30), felt=[-60, 60])
    untouched, patched = office.fuse()
    act(office, patched, "repair", time=on_day(29.5))
    office.fuse()
    office.drive(range(30, 35), felt=[-60, 60])
    office.fuse()

    ranked = operator.call("GET", "/v1/work-list")["sites"]
    assert [entry["site"]["id"] for entry in ranked] == [patched["id"], untouched["id"]]


def test_a_hole_that_grows_takes_the_severity_of_its_latest_jolts(office):
    office.drive(range(40), felt=[0], peak_accel_mps2=3)
    office.drive(range(180, 190), felt=[0], peak_accel_mps2=15)
    assert office.only_site()["severity"] == 5


def test_an_open_case_stays_on_the_map_though_no_wheel_meets_it(office, cli, tmp_path):
    import_case(office, cli, tmp_path / "cases.csv")
    office.drive(range(40))
    assert state(office) == ("candidate", None) and office.only_site()["probability"] < 0.05


def test_a_repair_is_dated_when_it_was_made(office, cli, tmp_path):
    def repairs():
        with office.town.database.reading() as db:
            return [each.repaired_ms for each in made_since(db, SiteFilter(), 0)]

    import_case(office, cli, tmp_path / "cases.csv", closed=on_day(0).isoformat())
    site = office.only_site()
    assert repairs() == [to_ms(on_day(0))]
    act(office, site, "repair", time=on_day(5))
    assert repairs() == [to_ms(on_day(5))]


def test_a_later_repair_is_not_dated_at_an_old_cases_closing(office, cli, tmp_path):
    import_case(office, cli, tmp_path / "cases.csv", closed="2013-12-13")
    office.drive(range(6), felt=[0])
    office.fuse()
    office.drive(range(6, 60))
    assert state(office) == ("repaired", None)
    with office.town.database.reading() as db:
        assert len(list(made_since(db, SiteFilter(), to_ms(on_day(6))))) == 1


def test_fuse_says_how_many_reports_it_deletes(office, cli):
    office.drive(range(3), felt=[0])
    assert "deleted" not in cli("fuse").err
    office.drive([400], felt=[0])

    assert "deleted, since their area has evidence a year newer: 3." in cli("fuse").err
