"""The ingest handler on MySQL, beside an insert and commit for each report, and a bare executemany.

All three write the same table of one durable server, and take turns.
"""

import json
import random
import tempfile
from collections.abc import Callable, Iterator
from itertools import count
from pathlib import Path
from typing import Any

import pymysql

from bench.timing import data_folder, paired, table
from roadwatch.api.app import Api
from roadwatch.api.events import http_event
from roadwatch.api.routes import INGEST, load_routes
from roadwatch.batches import check_batch
from roadwatch.local import open_town
from roadwatch.reports import Batch, Report
from roadwatch.service import access
from roadwatch.settings import Settings
from roadwatch.store.evidence_rows import Row, pack
from roadwatch.store.tables.evidence import reports
from roadwatch.times import rfc3339
from tests.support.mysql import MysqlServer, run_sql

ROUNDS = 31
_COLUMNS = [f"`{column.name}`" for column in reports.columns]
_COLUMNS = _COLUMNS[: _COLUMNS.index("`ahead_m`") + 1]  # those that a phone's report fills
INSERT = f"INSERT INTO reports ({', '.join(_COLUMNS)}) VALUES ({', '.join(['%s'] * len(_COLUMNS))})"
_ids = count()


def made_up_batch(rng: random.Random, size: int) -> list[dict[str, Any]]:
    """Reports from some five kilometres of one drive."""
    lat, lon = rng.uniform(52, 52.2), rng.uniform(4.2, 4.5)
    return [
        {
            "id": f"report-{(number := next(_ids))}",
            "time": rfc3339(1_780_000_000_000 + 4000 * number),
            "lat": round(lat + 0.03 * step / size, 6),
            "lon": round(lon + 0.05 * step / size, 6),
            "type": rng.choice(["pothole", "bump", "transverse_crack"]),
            "confidence": round(rng.random(), 2),
            "source": "motion",
            "accuracy_m": round(rng.uniform(3, 9), 1),
            "heading_deg": round(rng.uniform(0, 359), 1),
            "speed_mps": round(rng.uniform(5, 20), 1),
            "peak_accel_mps2": round(rng.uniform(2, 12), 2),
        }
        for step in range(size)
    ]


def rows_of(device_id: int, batch: Batch) -> list[Row]:
    return [(device_id, *row) for row in pack(batch).reports]


def compare(api: Api, token: str, bare: pymysql.Connection[Any], size: int) -> dict[str, object]:
    rng = random.Random(size)

    def prepared(convert: Callable[[list[dict[str, Any]]], Any]) -> Iterator[Any]:
        return iter([convert(made_up_batch(rng, size)) for _ in range(ROUNDS)])

    headers = {"authorization": f"Bearer {token}"}
    events = prepared(
        lambda batch: http_event(
            "POST", "/v1/reports", headers, json.dumps({"reports": batch}).encode()
        )
    )
    # A hundred of them are enough to know the rate of one at a time.
    bodies = prepared(lambda batch: [json.dumps(report) for report in batch[:100]])
    rows = prepared(lambda batch: rows_of(-1, check_batch({"reports": batch}).batch))

    def handler() -> None:
        if json.loads(api.handle(next(events))["body"]).get("accepted") != size:
            raise SystemExit("the handler did not store the whole batch")

    def one_by_one() -> None:
        for body in next(bodies):
            batch = Batch([Report.model_validate_json(body)])
            bare.cursor().execute(INSERT, rows_of(-2, batch)[0])
            bare.commit()

    def executemany() -> None:
        bare.cursor().executemany(INSERT, next(rows))
        bare.commit()

    seconds = paired(ROUNDS, handler=handler, one_by_one=one_by_one, executemany=executemany)
    ours, floor = size / seconds["handler"], size / seconds["executemany"]
    paper = min(size, 100) / seconds["one_by_one"]
    rates = {"handler, reports/s": ours, "one by one": paper, "bare executemany": floor}
    return {"batch": size, **rates, "over one by one": ours / paper, "over bare": ours / floor}


def main() -> None:
    data_folder()
    with tempfile.TemporaryDirectory() as scratch:
        server = MysqlServer(Path(scratch))
        try:
            run_sql(server.url, "CREATE DATABASE town")
            town = open_town(Settings(data=Path(scratch), database_url=f"{server.url}/town"))
            token = access.enrol(town, access.add_invite(town).code).token
            api = Api(town, load_routes(INGEST))
            bare = pymysql.connect(host="127.0.0.1", port=server.port, user="root", database="town")
            table([compare(api, token, bare, size) for size in (10, 100, 1000)])
        finally:
            server.kill()


if __name__ == "__main__":
    main()
