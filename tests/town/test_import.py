import gzip
import json
from datetime import UTC, datetime

import pytest

from roadwatch.formats import text_files
from roadwatch.formats.reports import json_stream
from roadwatch.local import open_town
from roadwatch.service import imports
from roadwatch.service.access import add_key
from roadwatch.store import access, evidence_views
from roadwatch.times import now_ms, rfc3339

HOLE = {"lat": 52.1, "lon": 4.3, "type": "pothole", "confidence": 0.9}
TIME = "2026-03-04T10:00:00Z"
CASES = """case,created,closed,status,channel,lat,lon
11,2026-01-01 13:20:10,2026-01-02 09:00:00,Closed,WEB,29.70,-95.33
12,2026-01-03 08:00:00,,Open,Voice In,29.75,-95.39
13,2026-01-03 09:00:00,2026-01-04 09:00:00,Closed,WEB,,
"""
CASE_OPTIONS = ("--type", "pothole", "--confidence", "0.8", "--timezone", "America/Chicago")
CASE_FACTS = ("case_number", "lat", "closed_ms")


@pytest.fixture
def load(cli, tmp_path):
    """Imports this content from a file whose name says nothing. `.result` is its JSON."""

    def run(content, *options):
        path = tmp_path / "data"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        ran = cli("import", path, "--json", *options)
        ran.result = json.loads(ran.out or "{}")
        ran.counts = tuple(ran.result.get(name) for name in ("stored", "duplicates", "refused"))
        return ran

    return run


def stored(*names):
    town = open_town()
    with town.database.reading() as db:
        devices = {row["id"]: row for row in access.listed(db, access.devices)}
        rows = [row | dict(devices[row["device_id"]]) for row in evidence_views.every_report(db)]
    town.database.close()
    return sorted((tuple(row[name] for name in names) for row in rows), key=str)


def ms(text):
    return int(datetime.fromisoformat(text).astimezone(UTC).timestamp() * 1000)


def lines(*documents):
    return "".join(json.dumps(document) + "\n" for document in documents)


def feature(**properties):
    point = {"type": "Point", "coordinates": [4.3, 52.1, 7]}
    return {"type": "Feature", "geometry": point, "properties": properties}


FEATURE = feature(type="pothole", confidence=0.9, time=TIME, note='a "features": [ b')
SPELLINGS = {
    "bare": lines(HOLE | {"time": TIME}),
    "list": json.dumps([HOLE | {"time": TIME}]),
    "text numbers": lines(
        {"Lat": "52.1", "Long": "4.3", "Class": "D40", "score": ".9", "time": TIME}
    ),
    "geojson": json.dumps({"type": "FeatureCollection", "features": [FEATURE]}),
    "indented geojson": json.dumps({"features": [FEATURE], "type": "FeatureCollection"}, indent=2),
    "geojson lines": "\x1e" + lines(FEATURE),
    "csv": f"lat,lon,type,confidence,time\n52.1,4.3,pothole,0.9,{TIME}\n",
    "spreadsheet": "\ufeffHoles of March;;\r\n\r\nDate;Time;Longitude;LATITUDE;Damage Type;Conf\r\n"
    "4 Mar 2026;11:00 +01:00;4,3;52,1;Pot Hole;90%\r\n;;;;;\r\n",
    "wkt": f'WKT\ttype\tconfidence\tcreatedAt\n"POINT (4.3 52.1)"\tSpall\t0.9\t{ms(TIME)}\n',
    "gzip": gzip.compress(f"y,x,type,confidence,time\n52.1,4.3,pothole,0.9,{TIME}".encode()),
}


def test_one_report_however_it_is_spelled_is_one_report(load):
    for number, (name, content) in enumerate(SPELLINGS.items()):
        assert load(content).counts == ((0, 1, 0) if number else (1, 0, 0)), name
    assert stored(*HOLE, "time_ms") == [(*HOLE.values(), ms(TIME))]


def test_a_fleet_s_lines_are_the_same_as_posting_them(load, operator, new_phone):
    phone = new_phone()
    track = [
        {"time": f"2026-03-04T10:00:0{s}Z", "lat": 52.1 + s / 1e4, "lon": 4.3} for s in range(9)
    ]
    reports = [HOLE | {"id": "a", "time": TIME}, HOLE | {"id": "b", "lat": 91}]
    phone.post_reports(reports, track)
    rough = {"time": TIME, "duration_s": 9, "path": [[4.3, 52.1], [4.3, 52.101]], "iri_m_per_km": 2}
    content = lines(
        {"device": phone.name, "reports": reports, "track": track},
        {"device": "van", "reports": reports[:1], "track": track, "roughness": [rough]},
    )
    first = load(content)
    assert first.counts == (1, 1, 1) and first.result["reasons"][0]["first"] == "line 1, report 1"
    assert load(content).counts == (0, 2, 1)
    assert len(operator.call("GET", "/v1/ogc/collections/roughness/items")["features"]) == 1


def test_a_closed_case_makes_a_repaired_site_and_a_newer_list_closes_the_rest(load, cli, town):
    def statuses():
        cli("fuse")
        found = json.loads(cli("export").out)["features"]
        return [
            f["properties"]["status"]
            for f in sorted(found, key=lambda f: f["geometry"]["coordinates"][1])
        ]

    ran = load(CASES, *CASE_OPTIONS)
    assert (ran.status, ran.counts) == (0, (2, 0, 1))
    assert ran.result["reasons"] == [{"reason": "no position", "count": 1, "first": "line 4"}]
    assert stored("case_number", "time_ms", "closed_ms", "source", "kind")[0] == (
        "11", ms("2026-01-01T19:20:10Z"), ms("2026-01-02T15:00:00Z"), "person", "list",
    )  # fmt: skip
    assert statuses() == ["repaired", "candidate"]
    newer = CASES.replace(",,Open", ",2026-01-09 10:00:00,Closed")
    assert load(newer, *CASE_OPTIONS).counts == (0, 2, 1)
    assert statuses() == ["repaired", "repaired"]


def test_a_closing_ends_a_confirmation_that_came_before_it(load, cli, later):
    def status_once_closed_at(time):
        load(f"case,created,closed,lat,lon\n1,2026-01-01,{time},29.7,-95.3\n", *CASE_OPTIONS)
        cli("fuse")
        return json.loads(cli("export").out)["features"][0]["properties"]["status"]

    assert status_once_closed_at("") == "candidate"
    cli("site", "confirm", 1)
    assert status_once_closed_at("2026-01-02") == "confirmed"
    later(hours=2)
    assert status_once_closed_at(rfc3339(now_ms())) == "repaired"


def test_a_status_says_whether_a_case_is_closed(load):
    rows = ["a,Reopened,2026-02-01", "b,Completed - Dup,", "c,In Progress,", "d,,2026-02-01"]
    content = "ticket,status,closed,lat,lon\n" + "".join(f"{row},29.7,-95.3\n" for row in rows)
    load(content, *CASE_OPTIONS, "--time", "2026-01-01")
    assert [closed is not None for _, closed in stored("case_number", "closed_ms")] == [0, 1, 0, 1]


@pytest.mark.parametrize(
    ("statuses", "closed"),
    [
        ("To be repaired/Unrepaired/Work not completed/Inspection complete/Abandoned", False),
        ("Auto-closed/WORK_COMPLETED/Case closed - not our road/Problem fixed", True),
    ],
)
def test_a_word_for_done_closes_a_case_only_where_it_means_that(load, statuses, closed):
    rows = "".join(f"{status},29.7,-95.3\n" for status in statuses.split("/"))
    load(f"status,lat,lon\n{rows}", *CASE_OPTIONS, "--time", "2026-01-01")
    assert [ms is not None for (ms,) in stored("closed_ms")] == [closed] * rows.count("\n")


@pytest.mark.usefixtures("town")
def test_a_newer_list_reopens_cancels_and_moves_cases_and_keeps_one_of_each(load):
    before = "a,Closed,29.7 b,Open,29.71 c,Open,29.72 d,Open,29.731234567891 e,Open,29.74"
    after = "a,Reopened,29.7 b,Cancelled,29.71 c,Closed,29.7205 d,Open,29.73123457 e,Open,29.74"
    for rows in (before, f"{after} e,Open,29.741"):
        content = "case,status,lat,lon\n" + "".join(f"{row},-95.3\n" for row in rows.split())
        load(content, *CASE_OPTIONS, "--time", "2026-01-01")
    assert [(case, round(lat, 4), bool(ms)) for case, lat, ms in stored(*CASE_FACTS)] == [
        ("a", 29.7, False), ("c", 29.7205, True), ("d", 29.7312, False), ("e", 29.74, False),
        ("e", 29.741, False),
    ]  # fmt: skip
    assert load(content, *CASE_OPTIONS, "--time", "2026-01-01").counts == (0, 5, 1)


def test_a_case_is_known_by_its_number_and_opening_and_an_older_list_undoes_no_closing(load):
    for row in ("01-05,Open,29.7", "03-01,Open,29.704", "01-05,Closed,29.8", "01-05,Open,29.7"):
        load(f"case,created,status,lat,lon\n1,2026-{row},-95.3\n", *CASE_OPTIONS)
    assert [(lat, bool(ms)) for _, lat, ms in stored(*CASE_FACTS)] == [
        (29.704, False),
        (29.8, True),
    ]


def test_a_stray_quote_is_named_and_a_note_may_still_have_lines(load):
    ran = load('lat,lon,note\n52.1,4.3,"12 inch\n52.2,4.3,x\n52.3,4.3,y\n', *CASE_OPTIONS)
    assert ran.status == 1 and "line 2: a quote" in ran.err
    whole = load('lat,lon,note\n52.1,4.3,"deep\nwide, wet, 0.5 m"\n52.2,4.3,x\n', *CASE_OPTIONS)
    assert whole.counts == (2, 0, 0)


def test_all_that_a_file_lacks_is_named_at_once_and_nothing_is_stored(load):
    ran = load("lat,lon,date\n52.1,4.3,03/04/2026\n")
    assert ran.status == 1 and ran.err.count("\n") == 1 and stored("lat") == []
    for option in ("--type", "--confidence", "--timezone", "--date-order"):
        assert option in ran.err


def test_case_numbers_that_a_spreadsheet_has_rounded_are_refused(load):
    saved = CASES.replace("\n11,", "\n1.01003E+11,").replace("\n12,", "\n1.01003E+11,")
    ran = load(saved, *CASE_OPTIONS)
    assert ran.status == 1 and "'1.01003E+11'" in ran.err and stored("lat") == []
    assert load(saved, *CASE_OPTIONS, "--column", "case=").counts == (2, 0, 1)


def test_one_late_date_settles_the_order_of_all(load):
    content = "lat,lon,date\n" + "52.1,4.3,03/04/2026\n" * 1001 + "52.1,4.3,25/04/2026\n"
    assert load(content, *CASE_OPTIONS).counts == (1002, 0, 0)
    assert stored("time_ms")[0] == (ms("2026-04-03T05:00:00Z"),)


def test_rows_that_are_alike_are_all_kept_and_only_once(load, monkeypatch):
    monkeypatch.setattr(imports, "ROWS_PER_COMMIT", 3)
    assert load(lines(*[HOLE] * 10)).counts == (10, 0, 0)
    assert load(lines(HOLE | {"lat": 53}, *[HOLE] * 11)).counts == (2, 10, 0)


@pytest.mark.parametrize("options", [(), ("--device", "van")])
def test_two_lists_that_both_count_from_1_do_not_hide_each_other(load, options):
    for lat in (52.1, 52.2):
        assert load(lines(HOLE | {"id": 1, "lat": lat}), *options).counts == (1, 0, 0)


def test_a_devices_id_is_stored_once_and_an_undo_spares_a_far_namesake(load):
    near, far = (lines(HOLE | {"id": 1, "lat": lat}) for lat in (52.10001, 53))
    load(lines(HOLE | {"id": 1}), "--device", "van")
    assert load(near, "--device", "van").counts == (0, 1, 0)
    load(far, "--device", "van")
    assert load(far, "--device", "van", "--undo").status == 0
    assert stored("lat") == [(52.1,)]


def test_an_undo_says_how_to_bring_back_the_rows_that_an_earlier_list_had(load):
    load(CASES, *CASE_OPTIONS)
    before, longer = stored(*CASE_FACTS), f"{CASES}14,2026-01-05 08:00:00,,Open,WEB,29.8,-95.4\n"
    load(longer, *CASE_OPTIONS)
    (note,) = load(longer, *CASE_OPTIONS, "--undo").result["notes"]
    assert "import that file again" in note
    load(CASES, *CASE_OPTIONS)
    assert stored(*CASE_FACTS) == before


def test_an_import_says_when_its_device_is_distrusted(load, cli):
    assert load(lines(HOLE)).result["notes"] == []
    cli("device", "distrust", "imported list")
    (note,) = load(lines(HOLE | {"lat": 53})).result["notes"]
    assert "'imported list' is distrusted" in note


def test_a_sensor_s_rows_are_one_witness_and_people_s_are_many(load):
    load(lines(HOLE, HOLE | {"source": "vision"}, HOLE | {"device": "bus 4"}))
    assert stored("name", "kind") == [
        ("bus 4", "phone"), ("imported list", "list"), ("imported", "phone"),
    ]  # fmt: skip


def test_columns_can_be_named_or_skipped(load):
    content = "N,E,type,Speed (km/h),heading\n52.1,4.3,Request,36,-1\n"
    assert "--column lat=HEADER" in load(content).err
    chosen = ("--column", "lat=N", "--column", "lon=E", "--column", "type=", *CASE_OPTIONS)
    assert "no column 'When'" in load(content, *chosen, "--column", "time=When").err
    assert load(content, *chosen).status == 0
    assert stored("lat", "type", "speed_mps", "heading_deg") == [(52.1, "pothole", 10, None)]


def test_each_bad_row_is_counted_under_its_cause_and_the_rest_are_stored(load):
    faults = [
        ({"lat": float("nan")}, "lat"), ({"lon": True}, "lon"), ({"lat": 0, "lon": 0}, "position"),
        ({"type": "graffiti"}, "type"), ({"confidence": 90}, "confidence"), ({"id": []}, "id"),
        ({"time": "2999-01-01T00:00:00Z"}, "time"), ({"severity": 9}, "severity"),
    ]  # fmt: skip
    content = '{"lat": 5\n' + lines(*(HOLE | fault for fault, _ in faults), 7, HOLE)
    ran = load(content + "[" * 500)
    assert (ran.status, ran.counts) == (0, (1, 0, 11))
    causes = [reason["reason"].split(":")[0] for reason in ran.result["reasons"]]
    assert causes[1:9] == [cause for _, cause in faults] and "200 levels" in causes[-1]
    assert load(lines(HOLE | {"lat": 99})).status == 1


def test_a_stray_separator_does_not_shift_values_unseen(load):
    ran = load("type,confidence,lat,lon\npothole,1,52,1,4,3\npothole,1,52.1,4.3,,\n")
    assert ran.counts == (1, 0, 1) and "more cells" in ran.result["reasons"][0]["reason"]


@pytest.mark.parametrize("kind", ["gzip", "geojson"])
def test_a_file_that_is_cut_off_keeps_what_came_before_and_says_so(load, kind):
    whole = [feature(type="pothole", confidence=1, id=f"{n * 7919**5:x}") for n in range(4000)]
    content = (
        json.dumps({"features": whole})
        if kind == "geojson"
        else gzip.compress(lines(*whole).encode())
    )
    ran = load(content[:-3000])
    kept = len(stored("lat"))
    assert ran.status == 1 and "cut off" in ran.err and f"the {kept} reports before" in ran.err
    assert kept > 3000 and load(content).counts == (4000 - kept, kept, 0)


def test_input_past_a_limit_is_refused_by_name(load, monkeypatch):
    monkeypatch.setattr(text_files, "ALWAYS_UNZIPPED_BYTES", 100_000)
    assert "200 times its size" in load(gzip.compress(b'{"a":1}' + b" " * 3_000_000)).err
    for module in (text_files, json_stream):
        monkeypatch.setattr(module, "MAX_RECORD_CHARS", 1000)
    for content in ("lat,lon\n" + "1," * 999, '{"a":"' + "x" * 2000, '[{"a":"' + "x" * 2_000_000):
        assert "limit of 1000 characters" in load(content).err
    assert "nested deeper" in load("[{}," + "[" * 100_000).err


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "empty"),
        (b"PK\x03\x04xl", "workbook"),
        ("a,b".encode("utf-16"), "UTF-8"),
        ("a,b", "a, b"),
    ],
)
def test_what_is_not_a_list_of_reports_is_named(load, content, cause):
    ran = load(content)
    assert ran.status == 1 and cause in ran.err


def test_a_server_gives_the_same_counts(load, server, sqlite_town):
    remote = ("--url", server, "--key", add_key(sqlite_town, "me").key)
    assert "--type" in load(CASES, *remote).err
    assert [load(CASES, *CASE_OPTIONS, *remote).counts for _ in range(2)] == [(2, 0, 1), (0, 2, 1)]


@pytest.mark.parametrize(
    ("status", "closed", "is_repair"),
    [
        ("Work finished", "2026-12-05", True),
        ("Not repaired", "2026-12-05", False),
        ("Closed - not repaired", "2026-12-05", False),
        ("Transferred", "2026-12-05", False),
        ("", "1900-01-01", False),
        ("", "0000-00-00 00:00:00", False),
        ("Received", "1/1/1970", False),
    ],
)
def test_a_closing_date_is_no_repair_if_it_is_a_blank_or_the_status_denies_it(
    load, status, closed, is_repair
):
    load(
        f"case,created,closed,status,lat,lon\n4,2026-12-01,{closed},{status},40,-80", *CASE_OPTIONS
    )
    assert [closed_ms is not None for (closed_ms,) in stored("closed_ms")] == [is_repair]
