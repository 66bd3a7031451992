"""What hits and silence amount to."""

import random

import pytest

from roadwatch.cells import box_of, cell_of, moved
from roadwatch.reports import DAMAGE_TYPES
from roadwatch.service.devices import list_devices
from roadwatch.sites import explain
from tests.support.street import Office, Street, on_day


def places(sites):
    return [site["along_m"] for site in sites]


def near(*along_m):
    return pytest.approx(list(along_m), abs=4)


def test_five_hits_confirm_a_site_on_a_quiet_road(office):
    office.drive([0, 1, 3, 5, 7], felt=[0])
    office.drive([2, 4, 6])

    site = office.only_site()

    assert (site["status"], explain(site)) == ("confirmed", "5 of 8 passes, 4 phones")
    assert site["probability"] > 0.95 and site["heading_deg"] == 90


def test_five_hits_among_a_hundred_passes_are_false_alarms(office):
    for day in range(100):
        office.drive([day], felt=[0] if day % 20 == 7 else [])

    assert office.fuse("confirmed") == []


def test_a_report_is_moved_by_the_lag_of_its_fix_and_the_range_of_its_camera(office):
    office.drive(range(6), felt=[-80], seen=[0])
    office.drive(range(6, 12), felt=[-80], seen=[0], batch={"sensors": ["motion", "vision"]})

    assert places(office.fuse()) == pytest.approx([-80, 0], abs=2.5)


def test_a_pass_counts_once_however_many_frames_saw_the_damage(office):
    office.drive(range(4), seen=[0])

    site = office.only_site()

    assert (site["reports"], site["hits"], site["passes"]) == (12, 4, 4)


@pytest.mark.parametrize("track", [True, False])
def test_holes_25_m_apart_stay_apart(office, track):
    holes = range(-125, 126, 25)
    office.drive(range(5), felt=holes, track=track)

    assert places(office.fuse("confirmed")) == near(*holes)


def test_each_direction_has_its_own_sites(office):
    office.drive(range(6), felt=[0, 80])
    office.drive(range(6, 12), felt=[0], west=True)
    office.drive(range(12, 60), felt=[0], west=True)

    found = sorted((site["heading_deg"], site["along_m"]) for site in office.fuse("confirmed"))

    assert [heading for heading, _ in found] == [90, 90, 270]
    assert [along_m for _, along_m in found] == near(0, 80, 0)


def test_one_hole_seen_by_camera_from_both_lanes_is_one_site(office):
    office.drive(range(0, 16, 2), seen=[0])
    office.drive(range(1, 8, 2), seen=[0], west=True)

    assert office.only_site()["heading_deg"] == 90


def test_one_trip_confirms_nothing(office):
    for lap in range(6):
        office.drive([lap / 200], "van", felt=[0], seen=[0], batch={"trip": "circling"})

    assert office.only_site()["status"] == "candidate"


def test_a_single_van_confirms_by_repeated_trips(office):
    office.drive(range(3), "van", felt=[-60, 40])

    assert places(office.fuse("confirmed")) == near(-60, 40)


def test_a_frozen_fix_confirms_nothing(office):
    fixes = [{"time": on_day(day / 4).isoformat(), **office.street.at(0)} for day in range(40)]
    reports = [fix | {"type": "pothole", "confidence": 0.95} for fix in fixes]
    office.send("frozen", {"reports": reports})

    assert office.fuse("confirmed") == []


def test_one_device_that_repeats_itself_while_others_are_silent_confirms_nothing(office):
    office.drive(range(0, 40, 2), "liar", felt=[0], confidence=0.99)
    office.drive(range(1, 40, 2))

    assert office.fuse("confirmed") == []


def test_rattling_phones_count_for_little(office, sqlite_town):
    rng = random.Random(2)
    for day in range(30):
        rattles = [rng.uniform(-150, 150) for _ in range(8)]
        office.drive([day + 0.5], f"rattle {day % 2}", felt=rattles)
        office.drive([day], felt=[0])

    assert places(office.fuse("confirmed")) == near(0)
    believed = {device.name: device.reliability for device in list_devices(sqlite_town, 0, 99)}
    assert believed["rattle 0"] < 0.2 and believed["phone 0"] > 0.8


@pytest.mark.parametrize("why", ["no sensor", "other sensor", "other lane", "warned"])
def test_a_miss_counts_only_where_detection_was_possible(office, why):
    office.drive(range(6), felt=[0], type="bump")
    silence = {
        "no sensor": {"batch": {"sensors": []}},
        "other sensor": {"batch": {"sensors": ["vision"]}},
        "other lane": {"west": True},
        "warned": {"batch": {"warned": [office.only_site()["id"]]}},
    }[why]
    office.drive(range(6, 30), **silence)
    assert office.only_site()["status"] == "confirmed"

    office.drive(range(30, 54))
    assert office.only_site()["status"] == "repaired"


def test_unstated_sensors_are_judged_from_what_the_device_has_reported(town):
    office = Office(town)
    office.drive(range(6), felt=[0])
    office.drive(range(6, 40), "logger", batch={"sensors": None})
    assert office.only_site()["status"] == "confirmed"

    office.send("logger", Street(middle=(10, 10)).trip(41, felt=[0]))
    assert [site["hits"] for site in office.fuse("repaired")] == [6]


def test_independent_witnesses_confirm_reports_that_have_no_track(office):
    def witness(number):
        place = office.street.at(3 * number, number)
        office.send(f"walker {number}", {"reports": [place | {"type": "D40", "confidence": 0.8}]})
        return office.only_site()

    first, _, third = map(witness, range(3))

    assert (first["status"], third["status"]) == ("candidate", "confirmed")
    assert (third["id"], explain(third)) == (first["id"], "3 reports, no tracked pass")


def test_without_tracks_strays_along_a_road_show_that_it_is_busy(office):
    rng = random.Random(3)
    for day in range(150):
        phone, stray = f"phone {day % 40}", [rng.uniform(-150, 150)] * (rng.random() < 0.3)
        office.drive([day], phone, felt=[0] * (rng.random() < 0.4), track=False)
        office.drive([day], phone, felt=stray, track=False, type=rng.choice(DAMAGE_TYPES))

    hole, *chance = sorted(places(office.fuse("confirmed")), key=abs)
    assert abs(hole) < 4 and len(chance) <= 2  # of some 45 strays on 300 m


def test_a_poor_fix_beside_a_busy_road_is_weighed_against_its_traffic(office):
    office.drive(range(30))
    astray = office.street.trip(-1, felt=[0], accuracy_m=25, **office.street.at(0, 28))
    office.send("phone 0", astray)

    assert office.fuse() == []


_WEST, _SOUTH, _, _ = box_of(cell_of(52.1, 4.3))


@pytest.mark.parametrize(
    "middle",
    [(_SOUTH, _WEST), (-16.8, 180), (0.0002, 0.0003), (78.2, 15.6), (-89.9, 20)],
    ids=["the corner of a cell", "the date line", "the equator", "Svalbard", "by the pole"],
)
def test_a_site_appears_once_and_keeps_its_id_at(sqlite_town, middle):
    office, ids = Office(sqlite_town, Street(middle)), set()
    for day in range(0, 12, 3):
        office.drive(range(day, day + 3), felt=[0])
        ids.add(office.only_site()["id"])

    site = office.only_site()
    assert (len(ids), site["status"], site["hits"]) == (1, "confirmed", 12)
    assert [site["along_m"]] == near(0)


def test_severity_follows_the_upper_jolts_and_not_one_knocked_phone(office):
    for day, jolt in enumerate([2, 3, 5, 5, 4.5, 3, 5, 2, 38, 4.8]):
        office.drive([day], f"phone {day}", felt=[-60], peak_accel_mps2=jolt)
        office.drive([day + 0.5], f"phone {day}", felt=[60], peak_accel_mps2=14)

    by_place = {site["along_m"] > 0: site["severity"] for site in office.fuse("confirmed")}

    assert by_place == {False: 2, True: 5}


def test_wheels_that_never_felt_a_crack_do_not_show_it_repaired(office):
    office.drive(range(4), seen=[0], type="alligator_crack")
    office.drive(range(4, 44))
    assert office.only_site()["status"] == "confirmed"


def test_one_surveys_own_reports_are_not_held_against_it(office):
    bare = {"speed_mps": None, "peak_accel_mps2": None}
    for number in range(20):
        street = Street(moved(*office.street.middle, 0, 200 * number), half_m=500)
        trip = street.trip(number / 500, felt=range(-500, 500, 100), track=False, **bare)
        office.send("van", trip)
    assert len(office.fuse("candidate")) == 200


@pytest.mark.parametrize("track", [True, False])
def test_a_first_drive_along_a_bad_road_gives_a_candidate_for_each_hole(office, track):
    holes = range(-980, 1000, 40)
    office.send("van", Street(half_m=1000).trip(0, felt=holes, track=track))
    assert places(office.fuse("candidate")) == near(*holes)
