"""The checks behind `roadwatch doctor`."""

import shutil
from collections.abc import Callable, Iterator
from importlib.util import find_spec
from typing import Any, NamedTuple

import urllib3

from roadwatch import __version__
from roadwatch.client import Client
from roadwatch.errors import RoadwatchError
from roadwatch.models import model_path, model_version, open_model
from roadwatch.settings import Settings
from roadwatch.web import PAGES

MODELS = ("motion.onnx", "detector.onnx", "pavement.onnx")
LEAST_FREE_GB = 1
LONGEST_LAG_S = 900


class Finding(NamedTuple):
    subject: str
    healthy: bool
    detail: str


def check_install() -> Iterator[Finding]:
    for name in MODELS:
        try:
            open_model(path := model_path(name))
            yield Finding("model", True, model_version(path))
        except RoadwatchError as error:
            yield Finding("model", False, str(error))
    built = (PAGES / "index.html").is_file() and (PAGES / "drive/index.html").is_file()
    yield Finding("pages", built, "built" if built else "missing: install roadwatch again")
    yield Finding("video", True, "readable" if find_spec("av") else "off: it needs the video extra")
    data = Settings.from_environment().data.expanduser().absolute()
    free_gb = (
        shutil.disk_usage(next(filter(lambda at: at.exists(), [data, *data.parents]))).free / 1e9
    )
    advice = (
        "" if free_gb >= LEAST_FREE_GB else ": make room, or lower ROADWATCH_KEEP_ORIGINALS_DAYS"
    )
    yield Finding("disk", not advice, f"{free_gb:.1f} GB free for {data}{advice}")


def check_site(url: str) -> Iterator[Finding]:
    address = urllib3.util.parse_url(url)
    private = address.scheme == "https" or address.host in ("localhost", "127.0.0.1", "[::1]")
    advice = "serve it over HTTPS: keys travel in the clear, and phones withhold their sensors"
    yield Finding("transport", private, "private" if private else advice)
    for page in ("/", "/drive/"):
        try:
            status = urllib3.request(
                "GET", url.rstrip("/") + page, timeout=10, retries=False
            ).status
        except urllib3.exceptions.HTTPError:
            return  # the check of the API names the cause
        advice = f"answers {status}: give the address of the site, not that of the API behind it"
        yield Finding(f"page {page}", status == 200, "served" if status == 200 else advice)


def check_service(connect: Callable[[], Client]) -> Iterator[Finding]:
    try:
        client = connect()
        status, keys = client.call("GET", "/v1/status"), client.call("GET", "/v1/keys")["keys"]
    except RoadwatchError as error:
        yield Finding("database and API", False, str(error))
        return
    yield Finding("database and API", True, f"{status['reports']} reports, {status['sites']} sites")
    same = status["version"] == __version__
    advice = f"the server runs {status['version']} and this is {__version__}: upgrade the older"
    yield Finding("version", same, __version__ if same else advice)
    in_use = sum(not key["revoked"] for key in keys)
    yield Finding(
        "keys", True, f"{in_use} in use" if in_use else "none yet: roadwatch key add NAME"
    )
    yield from _check_work(status)


def _check_work(status: dict[str, Any]) -> Iterator[Finding]:
    late = status["fusion_lag_s"] > LONGEST_LAG_S
    advice = (
        f"{status['cells_waiting']} cells are up to {status['fusion_lag_s'] // 60} minutes late: "
        "run roadwatch serve or roadwatch fuse, or on AWS read the clustering function's log"
    )
    yield Finding("fusion", not late, advice if late else "keeping up")
    late = status["jobs_lag_s"] > LONGEST_LAG_S
    advice = (
        f"one has been due for {status['jobs_lag_s'] // 60} minutes: "
        "run roadwatch serve, or on AWS read the inference function's log"
    )
    failed = status["jobs_by_status"].get("failed", 0)
    aside = f"; {failed} failed, and roadwatch jobs --failed says why" if failed else ""
    yield Finding("jobs", not late, (advice if late else "keeping up") + aside)
    for outage in status["outages"]:
        yield Finding("outside service", False, outage)
    if stuck := status["tickets_stuck"]:
        advice = f"{stuck} wait for you: roadwatch ticket list --state needs_operator"
        yield Finding("311 tickets", False, advice)
