"""A page of sites as the store grows, the same work through each interface, and start-up times."""

import os
import random
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path
from typing import Any

from bench.ingest import made_up_batch
from bench.timing import data_folder, paired, table
from roadwatch.client import Client
from roadwatch.local import open_town
from roadwatch.local.direct import DirectClient
from roadwatch.service import access
from roadwatch.service.ingest import accept_batch
from roadwatch.settings import Settings
from roadwatch.store.tables.sites import sites
from roadwatch.town import Town
from tests.support.mysql import MysqlServer, run_sql
from tests.support.processes import ROADWATCH, ServerProcess
from tests.support.sites import site_row

PAGE = 1000


def town_of(count: int, folder: Path, database_url: str | None = None) -> Town:
    """Sites at 100 to a square kilometre, spreading out from one place."""
    town = open_town(Settings(data=folder, database_url=database_url))
    rng, reach = random.Random(1), 0.045 * (count / 10_000) ** 0.5
    places = [
        (52 + rng.uniform(-reach, reach), 4 + 1.6 * rng.uniform(-reach, reach))
        for _ in range(count)
    ]
    places.sort(key=lambda place: (round(place[0], 2), place[1]))  # as fusion writes them, by cell
    for first in range(0, count, 20_000):
        with town.database.writing() as db:
            db.execute(
                sites.insert(), [site_row(*place) for place in places[first : first + 20_000]]
            )
    return town


def page_rows(name: str, small: Town, large: Town) -> list[dict[str, object]]:
    rows: list[dict[str, object]] = []
    for case, query in {
        "anywhere": {},
        "in a district": {"bbox": "3.96,51.975,4.04,52.025"},
        "in a street": {"bbox": "4,52,4.004,52.002"},
        "with a filter that few match": {"status": "dismissed"},
    }.items():
        asked: dict[str, Any] = {"limit": PAGE, **query}
        calls: dict[str, Any] = {
            size: partial(DirectClient(town).call, "GET", "/v1/sites", **asked)
            for size, town in (("small", small), ("large", large))
        }
        seconds = paired(9, **calls)
        times = {"10,000 stored, ms": 1000 * seconds["small"], "1,000,000": 1000 * seconds["large"]}
        rows.append(
            {
                "a page of sites": f"{name}, {case}",
                **times,
                "ratio": seconds["large"] / seconds["small"],
            }
        )
    return rows


def posting_rows(town: Town, url: str) -> list[dict[str, object]]:
    phone, rng, rows = Client(url), random.Random(1), []
    phone.enrol(access.add_invite(town).code)
    device_id = access.authenticate(town, phone.key or "").device_id
    for size in (10, 100, 1000):
        batches = [made_up_batch(rng, size) for _ in range(30)]
        seconds = paired(
            15,
            python=lambda: accept_batch(town, device_id, {"reports": batches.pop()}),  # noqa: B023
            http=lambda: phone.post_reports(batches.pop()),  # noqa: B023
        )
        rows.append(
            {"reports posted to SQLite": size}
            | {f"{way}, ms": 1000 * s for way, s in seconds.items()}
        )
    return rows  # type: ignore[return-value]


def start_up_rows(town: Town) -> list[dict[str, object]]:
    environment = {**os.environ, "ROADWATCH_DATA": str(town.settings.data)}
    run = partial(subprocess.run, env=environment, check=True, capture_output=True)
    commands = {
        "python, doing nothing": [sys.executable, "-c", ""],
        "roadwatch --help": [*ROADWATCH, "--help"],
        "roadwatch status": [*ROADWATCH, "status"],
        "roadwatch site show 1": [*ROADWATCH, "site", "show", "1"],
    }
    seconds = paired(5, **{name: partial(run, command) for name, command in commands.items()})  # type: ignore[arg-type]
    return [{"command": name, "ms": 1000 * spent} for name, spent in seconds.items()]


def main() -> None:
    data_folder()
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        small, large = (town_of(count, folder / str(count)) for count in (10**4, 10**6))
        rows = page_rows("SQLite", small, large)
        mysql = MysqlServer(folder)
        try:
            towns = []
            for count in (10**4, 10**6):
                run_sql(mysql.url, f"CREATE DATABASE town{count}")
                towns.append(town_of(count, folder, f"{mysql.url}/town{count}"))
            table(rows + page_rows("MySQL", *towns))
        finally:
            mysql.kill()
        table(start_up_rows(small))
        with ServerProcess(
            ROADWATCH_DATA=str(small.settings.data), ROADWATCH_REFRESH_EVERY_S="3600"
        ) as server:
            table(posting_rows(small, server.url))


if __name__ == "__main__":
    main()
