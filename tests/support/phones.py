"""The driver's app in Chromium, on a phone whose sensors replay a drive."""

import json
import time
from pathlib import Path

from playwright.sync_api import expect

from roadwatch.service import ingest
from tests.support import drives
from tests.support.waiting import eventually

PHONE = {"viewport": {"width": 390, "height": 780}, "device_scale_factor": 0.5, "locale": "en-IE"}
REPLAY = Path(__file__).with_name("replay.js")
MOTION = ("ax", "ay", "az", "gx", "gy", "gz")
START_S = int(time.time()) - 7200  # recent, since evidence fades

expect.set_options(timeout=60_000)


def fix_row(time_s, lat, lon, speed_mps=None, heading_deg=None, accuracy_m=4):
    coords = {"latitude": lat, "longitude": lon, "accuracy": accuracy_m, "altitude": None}
    return [time_s, {**coords, "speed": speed_mps, "heading": heading_deg}]


def lat_at(north_m):
    return drives.LAT + north_m / drives.METRES_PER_DEGREE


def north_of(lat):
    return (lat - drives.LAT) * drives.METRES_PER_DEGREE


def along_street(from_m, to_m, start_s=START_S, speed_mps=10):
    """A fix each second on the street of the synthetic drives, which runs due north."""
    step_m, heading_deg = (speed_mps, 0) if to_m > from_m else (-speed_mps, 180)
    return [
        fix_row(start_s + second, lat_at(north_m), drives.LON, speed_mps, heading_deg)
        for second, north_m in enumerate(range(from_m, to_m + step_m, step_m))
    ]


def with_motion(fixes, columns):
    samples = zip(*(columns[name].tolist() for name in ("time", *MOTION)), strict=True)
    return sorted([*fixes, *samples], key=lambda row: row[0])


def drive_north(seconds, holes_s, start_s=START_S, seed=0):
    """At 10 m/s and a browser's 60 Hz."""
    columns = drives.drive(seconds, holes_s, hz=60, start_s=start_s, seed=seed)
    return with_motion(along_street(0, seconds * 10, start_s), columns)


def between(rows, from_s, until_s):
    """The rows of a part of a drive, in seconds from its start."""
    return [row for row in rows if from_s <= row[0] - rows[0][0] < until_s]


def write_camera_file(path, picture):
    """What Chromium's fake camera plays in a loop: one frame, five times a second."""
    luma, *chroma = picture.convert("YCbCr").split()
    planes = b"".join(plane.tobytes() for plane in (luma, *(each.reduce(2) for each in chroma)))
    header = f"YUV4MPEG2 W{picture.width} H{picture.height} F5:1 Ip A1:1 C420jpeg\nFRAME\n"
    path.write_bytes(header.encode() + planes)
    return path


class Phone:
    def __init__(
        self, browser, url, invite, start_s=START_S, replayed=True, models=True, **options
    ):
        """Without `models` it cannot fetch their runtime, which saves a test that needs none."""
        self.context = browser.new_context(**PHONE | options)
        self.context.set_default_timeout(60_000)
        if not models:
            self.context.route("**/*.wasm", lambda route: route.abort())
        if replayed:
            self.context.add_init_script(f"START_MS = {start_s * 1000};{REPLAY.read_text()}")
        self.page = self.context.new_page()
        self.errors = []
        own = (url, "blob:", "data:")
        self.page.on("request", lambda to: to.url.startswith(own) or self.errors.append(to.url))
        self.page.on("pageerror", lambda error: self.errors.append(str(error)))
        self.page.on("console", self._note_violation)
        self.page.on("dialog", lambda dialog: dialog.accept())
        self.page.goto(f"{url}/drive/" + (f"#invite={invite}" if invite else ""))

    def tap(self, name):
        self.page.get_by_role("button", name=name).locator("visible=true").last.click()

    def switch_on(self, name):
        self.page.get_by_role("switch", name=name).check()

    def shows(self, text):
        expect(self.page.get_by_text(text).locator("visible=true").first).to_be_visible()

    def replay(self, rows):
        self.page.evaluate("rows => replay(rows)", json.dumps(rows))

    def set_hidden(self, hidden):
        self.page.evaluate("setHidden", hidden)

    def stop(self):
        """Taps Stop, and waits until the trip's last item is in the outbox or destroyed."""
        self.tap("Stop")
        eventually(lambda: not self.stored("trips"))

    def collect(self, option):
        """Switches collection mode on, with one of its options."""
        self.tap("Settings")
        self.tap("Collection mode")
        self.switch_on("Record each drive")
        self.switch_on(option)
        self.tap("Close")
        self.tap("Close")

    def film_more(self):
        """Waits for some frames: a replay is over before the camera has given any."""
        next_frame = "video => new Promise(shown => video.requestVideoFrameCallback(shown))"
        for _ in range(5):
            self.page.locator("video").evaluate(next_frame)

    def save_recordings(self, folder):
        self.tap("Collection mode is on")
        self.shows("Sensors, ")
        for button in self.page.get_by_role("button", name="Save").all():
            with self.page.expect_download() as saved:
                button.click()
            saved.value.save_as(folder / saved.value.suggested_filename)
        return list(folder.iterdir())

    def stored(self, store):
        """How many records one of the app's stores holds."""
        count = """store => new Promise(resolve => {
            indexedDB.open("roadwatch-drive").onsuccess = ({ target: { result: db } }) => {
                db.transaction(store).objectStore(store).count().onsuccess = ({ target }) =>
                    resolve(target.result);
                db.close();
            };
        })"""
        return self.page.evaluate(count, store)

    def wait_until_sent(self):
        eventually(lambda: not self.stored("outbox"))

    def wait_until_cached(self):
        eventually(lambda: self.page.evaluate("Boolean(navigator.serviceWorker.controller)"))

    def _note_violation(self, message):
        if "Content Security Policy" in message.text:
            self.errors.append(message.text)


def listen_to_batches(monkeypatch):
    """Gives the list of every batch that an in-process server is sent from now on."""
    heard, check = [], ingest.check_batch
    monkeypatch.setattr(ingest, "check_batch", lambda batch: heard.append(batch) or check(batch))
    return heard
