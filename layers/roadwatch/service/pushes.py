"""Sensor Logger's live push: a message a second comes in, and a recording job goes out."""

import gzip

from pydantic_core import to_json

from roadwatch.errors import RateLimited
from roadwatch.formats.recordings.pushes import Push
from roadwatch.service.access import Caller, charge_device
from roadwatch.service.jobs import JobRequest, submit_file
from roadwatch.store import pushes
from roadwatch.store.database import Connection
from roadwatch.times import MINUTE_MS, now_ms
from roadwatch.town import Town

PIECE_MS = 5 * MINUTE_MS
QUIET_MS = 30_000  # the app sends no sign that a recording has ended
PIECE_BYTES = 20_000_000
NEEDS_GRAVITY = "roadwatch needs to know which way is up: switch on Gravity, and record again"


def accept_push(town: Town, device_id: int, push: Push) -> str | None:
    """Keep the readings that bear on the road. Gives advice if they will not be enough."""
    readings = [used for reading in push.payload if (used := reading.used())]
    content = gzip.compress(to_json({"payload": readings}, inf_nan_mode="null"), 3, mtime=0)
    key = {"device_id": device_id, "session": push.session, "message": push.message}

    def store(db: Connection) -> None:
        charge_device(db, device_id, len(readings) // 10)  # a reading is far less than a report
        if readings:
            pushes.add(db, **key, received_ms=now_ms(), content=content)

    town.database.write(store)
    names = [reading["name"] for reading in readings]
    blind = names.count("accelerometer") >= 10 and not {"gravity", "totalacceleration"} & set(names)
    return NEEDS_GRAVITY if blind else None


def queue_pushes(town: Town) -> None:
    """Make a job of each session's waiting messages. Safe to repeat, and to run twice at once."""
    with town.database.reading() as db:
        ripe = pushes.ripe(db, now_ms() - PIECE_MS, now_ms() - QUIET_MS)
    for device_id, session in ripe:
        try:
            _queue(town, device_id, session)
        except RateLimited:
            continue  # its messages wait for the next hour; other phones' do not


def _queue(town: Town, device_id: int, session: str) -> None:
    with town.database.reading() as db:
        rows = pushes.oldest(db, device_id, session, PIECE_BYTES)
    if not rows:
        return
    name = f"sensor-logger-{rows[0].message}-{rows[-1].message}.json.gz"
    content = b"".join(row.content for row in rows)
    caller = Caller("device", device_id=device_id)
    submit_file(town, caller, JobRequest(kind="recording", name=name), content)
    messages = [row.message for row in rows]
    town.database.write(lambda db: pushes.delete(db, device_id, session, messages))
