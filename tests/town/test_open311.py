import json
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from datetime import timedelta

import pytest

from roadwatch.errors import BadInput, Conflict
from roadwatch.formats.reports.options import ImportOptions
from roadwatch.local.direct import DirectClient
from roadwatch.outside import http
from roadwatch.outside.courier import deliver
from roadwatch.service.backups import BackupOptions, RestoreOptions, back_up, restore
from roadwatch.service.fuse import refresh_all
from roadwatch.service.imports import import_reports
from roadwatch.service.outbox import claim_calls, run_outbox, settle_calls
from roadwatch.settings import Settings
from roadwatch.store import sites
from roadwatch.times import from_ms, now_ms
from tests.support.outside import HANG_UP, GeoReport, listening
from tests.support.sites import add_site

# The town, with a neighbour's enclave in it.
OUTLINE = [[4, 52], [5, 52], [5, 53], [4, 53], [4, 52]]
ENCLAVE = [[4.6, 52.6], [4.7, 52.6], [4.7, 52.7], [4.6, 52.7], [4.6, 52.6]]

only_sqlite = pytest.mark.parametrize("town", ["sqlite"], indirect=True)


class Desk:
    """A town that is set up to file with `city`."""

    def __init__(self, town, city, later):
        self.town, self.city, self.later, self.client = town, city, later, DirectClient(town)

    def set(self, **settings):
        self.town = replace(self.town, settings=self.town.settings.model_copy(update=settings))

    def run(self, times=1, **step):
        for _ in range(times):
            self.later(**step)
            run_outbox(self.town)

    def tickets(self):
        return self.client.call("GET", "/v1/tickets")["tickets"]

    def states(self):
        return [ticket["state"] for ticket in self.tickets()]

    def site(self, site_id):
        return self.client.call("GET", f"/v1/sites/{site_id}")["properties"]

    def change(self, site_id, **values):
        self.town.database.write(lambda db: sites.update(db, site_id, **values))

    def decide(self, **decision):
        return self.client.call(
            "POST", f"/v1/tickets/{self.tickets()[-1]['id']}/decision", decision
        )


@pytest.fixture
def city():
    return GeoReport()


@pytest.fixture
def desk(town, city, later, tmp_path):
    boundary = tmp_path / "boundary.geojson"
    shape = {"type": "Polygon", "coordinates": [OUTLINE, ENCLAVE]}
    boundary.write_text(json.dumps({"features": [{"geometry": shape}]}))
    with listening(city) as url:
        settings = Settings.from_environment(
            open311_url=f"{url}/v2/",
            open311_key=city.KEY,
            open311_service_code="001",
            open311_boundary=boundary,
        )
        yield Desk(replace(town, settings=settings), city, later)


def test_nothing_goes_out_until_it_is_set_up(sqlite_town):
    add_site(sqlite_town)
    assert claim_calls(sqlite_town) == []


@pytest.mark.parametrize(
    ("settings", "named"),
    [
        ({"open311_service_code": "1"}, "ROADWATCH_OPEN311_BOUNDARY"),
        ({"open311_boundary": "b.json"}, "ROADWATCH_OPEN311_SERVICE_CODE"),
        ({"open311_boundary": "b.json", "open311_service_code": "hole=1"}, "'hole' is not a type"),
    ],
)
def test_half_a_set_up_is_refused_by_name(settings, named):
    with pytest.raises(BadInput, match=named):
        Settings.from_environment(open311_url="http://127.0.0.1", **settings)


def test_each_confirmed_site_inside_the_boundary_is_filed_once(desk, city):
    site = add_site(desk.town, address="5 Rue d'Été & Co")
    add_site(desk.town, lat=53.1)
    add_site(desk.town, lat=52.65, lon=4.65)
    add_site(desk.town, lat=52.2, type_1="bump")
    for status in ("candidate", "repaired", "dismissed"):
        add_site(desk.town, lat=52.3, status=status)
    desk.run(3, hours=2)
    [request] = city.requests
    assert (float(request["lat"]), float(request["long"])) == (52.1, 4.3)
    assert request["description"].startswith("Pothole near 5 Rue d'Été & Co. Severity 3 of 5.")
    filed, *others = desk.tickets()
    assert (filed["site"], filed["state"], filed["request_id"]) == (site, "open", "600000")
    assert [ticket["note"] for ticket in others] == ["outside the boundary"] * 2


def test_a_restored_town_follows_the_request_that_it_had_forgotten(desk, city, tmp_path):
    add_site(desk.town)
    later_site = add_site(desk.town, lat=52.2, status="candidate")
    with (backup := tmp_path / "town.zip").open("wb") as target:
        back_up(desk.town, BackupOptions(), target)
    desk.run()
    city.add(f"A neighbour's. Ref roadwatch-{later_site}-0a1b2c3d", lat=52.9, long=4.3)

    restore(desk.town, backup, RestoreOptions(replace=True))
    desk.change(later_site, status="confirmed")
    desk.run(hours=1)
    assert [ticket["request_id"] for ticket in desk.tickets()] == ["600000", "600002"]
    assert len(city.requests) == 3


def test_an_open_imported_case_holds_a_site_back_until_it_is_closed(desk, city, tmp_path):
    def import_case(status):
        (path := tmp_path / "cases.csv").write_text(
            f"case,lat,lon,status,created\nC7,52.1001,4.3,{status},2025-12-01T00:00:00Z"
        )
        import_reports(desk.town, path, ImportOptions(type="pothole", confidence=0.8))

    add_site(desk.town)
    import_case("Open")
    desk.run()
    assert not city.requests and desk.tickets()[0]["note"] == "the imported case C7 is open"
    import_case("Closed")
    desk.run(hours=2)
    assert len(city.requests) == 1


def test_traffic_that_still_finds_the_hole_files_once_more_and_no_more(desk, city, new_phone):
    phones = [new_phone() for _ in range(5)]

    def drive_over_it():
        for phone in phones:
            desk.later(minutes=10)
            start = from_ms(now_ms()) - timedelta(seconds=20)
            track = [
                {"time": start + timedelta(seconds=s), "lat": 52.1 + s * 1e-4, "lon": 4.3}
                for s in range(20)
            ]
            hit = {"type": "pothole", "confidence": 0.9, "source": "motion", "heading_deg": 0}
            phone.post_reports([track[10] | hit], track)
        refresh_all(desk.town)

    drive_over_it()
    desk.run()
    site = desk.tickets()[0]["site"]
    desk.later(hours=1)
    city.close(0, "Filled")
    desk.run(hours=1)
    refresh_all(desk.town)
    assert (desk.site(site)["status"], desk.site(site)["work"]) == (
        "repaired",
        "awaiting_verification",
    )
    desk.run(2, hours=24)
    assert len(city.requests) == 1

    drive_over_it()
    desk.run(2, hours=1)
    assert len(city.requests) == 2
    assert "after request 600000 was closed" in city.requests[1]["description"]

    city.close(1)
    desk.run(hours=2)
    drive_over_it()
    desk.run(3, hours=24)
    assert len(city.requests) == 2 and desk.states() == ["closed", "needs_operator"]
    assert desk.client.call("GET", "/v1/status")["tickets_stuck"] == 1

    assert desk.decide(action="file")["earlier_request_id"] == "600001"
    desk.run()
    assert len(city.requests) == 3


@only_sqlite
def test_hits_from_before_the_closing_file_nothing(desk, city):
    site = add_site(desk.town)
    desk.run()
    city.close(0)
    desk.run(hours=2)
    desk.client.act(site, "confirm")
    desk.run(2, hours=2)
    assert len(city.requests) == 1


@only_sqlite
def test_a_closing_does_not_undo_a_dismissal(desk, city):
    site = add_site(desk.town)
    desk.run()
    desk.client.act(site, "dismiss", reason="will_not_fix")
    city.close(0)
    desk.run(hours=2)
    assert desk.site(site)["status"] == "dismissed" and desk.states() == ["closed"]


@only_sqlite
@pytest.mark.parametrize(
    "ending",
    [
        {"status": "closed", "status_notes": "Duplicate request."},  # the standard's own example
        {"status": "Cancelled"},
        # The same id on another server, as after a move from the town's test endpoint.
        {"status": "closed", "lat": 52.9, "long": 4.9, "status_notes": "Graffiti removed"},
    ],
)
def test_a_request_ended_with_no_repair_leaves_the_site_open_and_asks(desk, city, ending):
    site = add_site(desk.town)
    desk.run()
    city.requests[0] |= ending
    desk.run(2, hours=2)
    assert desk.site(site)["status"] == "confirmed" and desk.states() == ["needs_operator"]
    assert [*ending.values()][-1] in desk.tickets()[0]["note"] and len(city.requests) == 1

    desk.decide(action="link", request_id=str(city.add()["service_request_id"]))
    city.close(1, "Filled")
    desk.run(hours=2)
    assert desk.site(site)["status"] == "repaired"


@only_sqlite
@pytest.mark.parametrize(
    ("status", "outcome"),
    [("Completed", "repaired"), ("CLOSED", "repaired"), ("To be repaired", "confirmed")],
)
def test_a_status_outside_the_standard_means_what_it_does_in_a_list(desk, city, status, outcome):
    site = add_site(desk.town)
    desk.run()
    city.requests[0] |= {"status": status, "lat": 0, "long": 0}
    desk.run(hours=2)
    assert desk.site(site)["status"] == outcome


def test_a_hole_that_is_back_after_its_second_request_is_not_forgotten(desk, city):
    site = add_site(desk.town)
    for index in range(2):
        desk.run(hours=1)
        desk.client.act(site, "repair")  # the crew tells the map before the 311 desk
        city.close(index)
        desk.run(hours=2)
        desk.change(site, status="confirmed", last_seen_ms=now_ms())
    desk.run(2, hours=2)
    assert len(city.requests) == 2 and desk.states() == ["closed", "needs_operator"]
    assert desk.decide(action="file")["earlier_request_id"] == "600001"
    desk.run(2, hours=2)
    assert desk.states() == ["closed", "ended", "open"]


def test_a_site_that_takes_in_a_filed_one_is_not_filed_again(desk, city):
    first = add_site(desk.town)
    desk.run()
    second = add_site(desk.town)
    desk.change(first, merged_into=second)
    desk.run(hours=2)
    city.close(0)
    desk.run(hours=2)
    assert len(city.requests) == 1 and desk.site(second)["work"] == "awaiting_verification"


@only_sqlite
@pytest.mark.parametrize("only", ["json", "xml"])
def test_a_token_is_followed_to_its_request_in_either_format(desk, city, only):
    city.kind, city.formats = "batch", {only}
    site = add_site(desk.town)
    desk.run(3, minutes=5)
    assert desk.states() == ["pending"]
    city.tokens["t/600000"] = 600000
    city.close(0)
    desk.run(2, hours=2)
    assert len(city.requests) == 1 and desk.site(site)["status"] == "repaired"


@only_sqlite
def test_a_black_box_is_told_once_and_never_asked(desk, city):
    city.kind = "blackbox"
    add_site(desk.town)
    desk.run(3, hours=2)
    assert desk.states() == ["untracked"] and len(city.calls) == 2


@only_sqlite
def test_codes_by_type_attributes_and_the_jurisdiction_are_sent(desk, city):
    city.required = ["attribute[LANE]", "jurisdiction_id"]
    desk.set(
        open311_service_code="pothole=001, bump=002",
        open311_attributes="LANE=not%20known",
        open311_jurisdiction="town.example",
    )
    add_site(desk.town, type_1="bump")
    add_site(desk.town, type_1="crack")
    desk.run()
    [request] = city.requests
    assert (request["service_code"], request["attribute[LANE]"]) == ("002", "not known")


@only_sqlite
@pytest.mark.parametrize(
    "fault", ["slow", HANG_UP, (504, b"gateway"), (200, b"<html>hello"), (200, {"code": 200})]
)
def test_a_request_whose_reply_was_lost_is_found_and_not_sent_again(desk, city, fault, monkeypatch):
    def spoil():
        if fault != "slow":
            return fault
        time.sleep(1.2)
        return HANG_UP

    monkeypatch.setattr(http, "READ_S", 1.0 if fault == "slow" else 20)
    city.afterwards = spoil
    add_site(desk.town)
    desk.run()
    assert desk.states() == ["sent"]
    desk.run(2, minutes=5)
    assert len(city.requests) == 1 and desk.tickets()[0]["request_id"] == "600000"


@only_sqlite
def test_a_request_that_was_made_despite_a_400_is_not_sent_again(desk, city):
    city.afterwards = lambda: (400, [{"code": 400, "description": "the e-mail was not sent"}])
    add_site(desk.town)
    desk.run(3, hours=1)
    assert len(city.requests) == 1 and desk.states() == ["open"]


@only_sqlite
@pytest.mark.parametrize(
    "error",
    [
        [{"code": 400, "description": "no lane", "field": "LANE"}],
        [{"code": 400, "description": None}],
        {"code": 400, "description": "no lane"},
    ],
)
def test_an_error_with_status_200_is_not_taken_for_a_filing(desk, city, error):
    city.instead = (200, error)
    add_site(desk.town)
    desk.run()
    assert desk.states() == ["queued"]


@only_sqlite
@pytest.mark.parametrize(
    "shaped", [lambda one: one, lambda one: {"service_requests": {"request": one}}]
)
def test_a_lone_request_need_not_come_in_a_list(desk, city, shaped):
    def server(method, path, fields):
        status, entries = city(method, path, fields)
        return status, shaped(entries[0]) if "/requests" in path else entries

    site = add_site(desk.town)
    with listening(server) as url:
        desk.set(open311_url=f"{url}/v2")
        desk.run()
        assert desk.states() == ["open"]
        city.close(0)
        desk.run(hours=2)
    assert desk.site(site)["status"] == "repaired"


@only_sqlite
@pytest.mark.parametrize(("page_size", "crowd"), [(50, 170), (0, 1100)])
def test_a_search_reads_past_the_first_page_and_past_the_cap(desk, city, page_size, crowd):
    city.afterwards, city.page_size = lambda: HANG_UP, page_size
    add_site(desk.town)
    desk.run()
    for number in range(crowd):
        city.add("someone else's", now_ms() + 500 * number)
    desk.run(minutes=20)
    assert desk.tickets()[0]["request_id"] == "600000"


def test_an_outcome_that_cannot_be_found_out_goes_to_the_operator(desk, city):
    city.instead = HANG_UP
    add_site(desk.town)
    desk.run(12, hours=2)
    [ticket] = desk.tickets()
    assert ticket["state"] == "needs_operator" and ticket["reference"] in ticket["note"]
    assert [method for method, _ in city.calls].count("POST") == 1

    city.add()
    assert desk.decide(action="link", request_id="600000")["state"] == "open"
    with pytest.raises(Conflict, match="needs no decision"):
        desk.decide(action="file")
    city.close(0)
    desk.run(hours=2)
    assert desk.states() == ["closed"]


def test_a_worker_that_dies_before_it_settles_files_nothing_twice(desk, city):
    add_site(desk.town)
    lost = []
    deliver(desk.town.settings, lambda: json.loads(json.dumps(claim_calls(desk.town))), lost.extend)
    desk.run(minutes=5)
    assert desk.states() == ["sent"]
    desk.run(minutes=15)
    settle_calls(desk.town, [lost[0] | {"status": "refused"}])  # it answers a claim that is over
    desk.run(hours=2)
    assert len(city.requests) == 1 and desk.states() == ["open"]


def test_workers_side_by_side_file_each_site_once(desk, city):
    for number in range(25):
        add_site(desk.town, lat=52.1 + number / 1000)
    with ThreadPoolExecutor(3) as pool:
        list(pool.map(run_outbox, [desk.town] * 3))
    assert len({request["lat"] for request in city.requests}) == len(city.requests) == 25

    city.calls.clear()
    city.page_size = 20
    for index in range(25):
        city.close(index)
    desk.run(hours=2)
    assert desk.states() == ["closed"] * 25
    assert len(city.calls) == 2 + 5  # the services, one list, and the five that it left out


@only_sqlite
def test_a_refusal_is_tried_again_for_a_day_and_then_shown(desk, city):
    city.instead = (400, [{"code": 400, "description": f"backend down for {city.KEY}"}])
    add_site(desk.town)
    desk.run(10, minutes=1)
    assert city.calls.count(("POST", "/v2/requests.json")) == 4
    desk.run(10, hours=6)
    assert desk.tickets()[0]["note"].endswith("400: backend down for (the key)")
    city.instead = None
    desk.run(hours=24)
    assert not city.requests
    desk.decide(action="file")
    desk.run()
    assert desk.states() == ["open"]


@only_sqlite
@pytest.mark.parametrize(
    ("wrong", "cause"),
    [
        ({"open311_key": "old"}, "403: Invalid api_key"),
        ({"open311_service_code": "999"}, "lists no service '999'"),
        ({"open311_boundary": None}, "ROADWATCH_OPEN311_BOUNDARY"),
    ],
)
def test_a_wrong_setting_pauses_all_filing_says_why_and_loses_nothing(desk, city, wrong, cause):
    right = desk.town.settings
    if "open311_boundary" in wrong:
        wrong = {"open311_boundary": right.open311_boundary.with_name("missing")}
    for number in range(3):
        add_site(desk.town, lat=52.1 + number / 1000)
    desk.set(**wrong)
    desk.run(15, hours=2)
    assert cause in desk.client.call("GET", "/v1/status")["outages"][0]
    desk.set(**dict(right))
    desk.run(hours=2)
    assert len(city.requests) == 3 and desk.client.call("GET", "/v1/status")["outages"] == []


@only_sqlite
def test_a_request_made_private_holds_up_no_other(desk, city):
    def server(method, path, fields):
        hidden = "600000" in path + fields.get("service_request_id", "")
        return (403, b"private") if hidden else city(method, path, fields)

    add_site(desk.town)
    with listening(server) as url:
        desk.set(open311_url=f"{url}/v2")
        desk.run(2, hours=2)
        add_site(desk.town, lat=52.2)
        desk.run(12, hours=6)
    assert desk.states() == ["needs_operator", "open"]


def test_a_wrong_code_for_one_type_does_not_stop_the_others_for_good(desk, city):
    desk.set(open311_service_code="crack=999,pothole=001")
    add_site(desk.town, type_1="crack")
    add_site(desk.town, lat=52.2)
    desk.run(3, hours=1)
    assert desk.states() == ["queued", "open"]


@only_sqlite
def test_retry_after_is_obeyed(desk, city):
    city.instead = (429, b"", {"Retry-After": "7200"})
    add_site(desk.town)
    desk.run()
    city.instead = None
    desk.run(minutes=110)
    assert not city.requests
    desk.run(minutes=11)
    assert len(city.requests) == 1


@only_sqlite
def test_the_command_line_lists_and_drops_tickets(desk, city, cli):
    add_site(desk.town, lat=53.5)
    desk.run()
    assert "outside the boundary" in cli("ticket", "list", "--state", "held").out
    assert "ended" in cli("ticket", "drop", 1).out
    assert "no ticket 9" in cli("ticket", "file", 9).err
