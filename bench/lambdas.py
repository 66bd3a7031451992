"""The built functions in AWS's runtime client: cold starts, and the work of one trip."""

import json
import os
import random
import statistics
import tempfile
import time
from datetime import UTC, datetime, timedelta
from functools import partial
from pathlib import Path

from bench.timing import data_folder, paired, table
from roadwatch.api.events import http_event
from roadwatch.demo.fleet import Phone, drive
from roadwatch.demo.streets import build_streets
from tests.support import drives
from tests.support.aws.account import Account
from tests.support.aws.runtime import Sandbox
from tests.support.aws.template import Template, synthesise
from tests.support.pictures import encoded, exif, road_picture

EMPTY_HANDLER = """
import os

import boto3
import pymysql
from aws_lambda_powertools import Logger, Metrics
from aws_lambda_powertools.event_handler import APIGatewayHttpResolver
from pydantic import BaseModel


def handler(event, context):
    boto3.client("secretsmanager").get_secret_value(SecretId=os.environ["DATABASE_SECRET"])
    return {"statusCode": 200}
"""
TRIPS = 200


def cold_starts(account: Account, folder: Path, token: str) -> dict[str, object]:
    """From the start of the process to the reply to a first report."""
    (folder / "empty.py").write_text(EMPTY_HANDLER)
    code, *layers = account.template.folders_of("ingest")
    report = {"lat": 40, "lon": 10, "type": "pothole", "confidence": 0.9}
    body = json.dumps({"reports": [report]}).encode()
    event = http_event("POST", "/v1/reports", {"authorization": f"Bearer {token}"}, body)
    started = []

    def start(handler: str, code: Path) -> None:
        started.append(Sandbox(handler, [code, *layers], account.environment("ingest")))
        if started[-1].invoke(event)["statusCode"] != 200:
            raise SystemExit(started[-1].log)

    seconds = paired(
        9,
        ours=partial(start, "ingest.handler", code),
        empty=partial(start, "empty.handler", folder),
    )
    for sandbox in started:
        sandbox.stop()
    times = {"ingest's cold start, ms": 1000 * seconds["ours"], "empty": 1000 * seconds["empty"]}
    return {**times, "ratio": seconds["ours"] / seconds["empty"]}


def work_rows(account: Account, invite: str, folder: Path) -> list[dict[str, object]]:
    """Wall time of warm functions, which is what Lambda bills."""
    rng, start = random.Random(1), datetime(2026, 9, 1, tzinfo=UTC)
    streets, phone = build_streets(rng, 30), account.client()
    phone.enrol(invite)
    trips = [
        drive(rng, streets, Phone("", True, 0.03), start + timedelta(hours=hour), 0)
        for hour in range(TRIPS)
    ]
    fixes = statistics.mean(len(trip["track"]) for trip in trips)
    spent: dict[str, list[float]] = {}

    def timed(name: str, function: str) -> None:
        messages, began = account.receive(function), time.perf_counter()
        if not messages or account.deliver(function, messages):
            raise SystemExit(account.warm[function].log)
        spent.setdefault(name, []).append(time.perf_counter() - began)

    for number, trip in enumerate(trips):
        began = time.perf_counter()
        phone.call("POST", "/v1/reports", trip)
        spent.setdefault("ingest: a trip", []).append(time.perf_counter() - began)
        if number >= TRIPS - 10:
            account.tick()
            timed("clustering: one more trip", "clustering")
    for seed in range(7):
        clip = drives.drive(seconds=10, holes_s=[5], seed=seed, start_s=drives.START_S + 99 * seed)
        phone.start_job("recording", drives.write_csv(folder / "clip.csv", clip))
        timed("inference: 10 s of signal", "inference")
        (folder / "road.jpg").write_bytes(encoded(road_picture(), exif=exif(40, 10 + seed)))
        phone.start_job("picture", folder / "road.jpg")
        timed("inference: a picture", "inference")
    print(f"A simulated trip has {fixes:.0f} fixes.")
    return [{"work": name, "ms": 1000 * statistics.median(each)} for name, each in spent.items()]


def main() -> None:
    data_folder()
    os.environ["AWS_EC2_METADATA_DISABLED"] = "true"
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        synthesise(folder / "out", {}).check_returncode()
        account = Account(Template(folder / "out"), folder)
        try:
            account.deploy()
            engineer = account.client(account.invoke("migrate", {"add_key": "me"})["key"])
            invite, phone = engineer.call("POST", "/v1/invites", {})["code"], account.client()
            phone.enrol(invite)
            table([cold_starts(account, folder, phone.key or "")])
            table(work_rows(account, invite, folder))
        finally:
            account.remove()


if __name__ == "__main__":
    main()
