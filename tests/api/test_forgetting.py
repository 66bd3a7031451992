import pytest

from roadwatch.errors import NotFound
from roadwatch.service import pictures, recordings
from roadwatch.service.fuse import refresh_all
from roadwatch.service.job_runner import run_job
from tests.support import drives
from tests.support.pictures import encoded, road_picture


@pytest.mark.parametrize("kind", ["recording", "picture"])
def test_an_upload_that_is_being_analysed_is_forgotten_too(
    town, operator, new_phone, tmp_path, monkeypatch, kind
):
    phone, path = new_phone(), tmp_path / "upload.csv"
    if kind == "recording":
        drives.write_csv(path, drives.drive(holes_s=(15, 40)))
        module, step, options = recordings, "analyze_recording", {}
    else:
        path.write_bytes(encoded(road_picture()))
        module, step, options = pictures, "look_at", {"lat": 50, "lon": 8}
    analyse = getattr(module, step)

    def forget_meanwhile(*arguments):
        phone.call("DELETE", "/v1/me/data")
        return analyse(*arguments)

    monkeypatch.setattr(module, step, forget_meanwhile)
    run_job(town, phone.start_job(kind, path, options)["id"])
    assert operator.call("GET", "/v1/status")["reports"] == 0
    assert list(town.files.keys("")) == []


def test_a_site_that_rested_on_deleted_reports_cannot_be_read_by_its_id(town, operator, new_phone):
    phone = new_phone()
    phone.post_reports([{"lat": 50, "lon": 8, "type": "pothole", "confidence": 0.9}])
    refresh_all(town)
    (site,) = operator.sites()
    phone.call("DELETE", "/v1/me/data")
    refresh_all(town)
    for path in (f"/v1/sites/{site['id']}{part}" for part in ("", "/story", "/crop")):
        with pytest.raises(NotFound, match="has left the map"):
            operator.call("GET", path)
    for action, details in (("confirm", {}), ("repair", {"time": "2020-01-01T00:00:00Z"})):
        with pytest.raises(NotFound, match="has left the map"):
            operator.act(site["id"], action, **details)
