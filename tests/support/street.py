"""One straight street, trips along it, and the map that fusion makes of them."""

import math
import random
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta

from roadwatch.cells import cell_of, centre_of, moved
from roadwatch.geo import distance_m
from roadwatch.service.fuse import refresh_all
from roadwatch.service.ingest import accept_batch
from roadwatch.sites import site_feature
from roadwatch.store import access, sites

START = datetime(2014, 1, 1, 8, tzinfo=UTC)
SPEED_MPS = 10.0
LAG_S = 0.4


def on_day(day):
    return START + timedelta(days=day)


@dataclass
class Street:
    """It runs east through this point, which is 0 m along it: by default the middle of a cell."""

    middle: tuple[float, float] = centre_of(cell_of(52.1, 4.3))
    half_m: int = 150
    rng: random.Random = field(default_factory=lambda: random.Random(1))

    def at(self, along_m, north_m=0.0):
        lat, lon = moved(*moved(*self.middle, 90, along_m), 0, north_m)
        return {"lat": round(lat, 7), "lon": round(lon, 7)}

    def along_m(self, lat, lon):
        east = (lon - self.middle[1] + 180) % 360 - 180
        return math.copysign(distance_m(lat, self.middle[1], lat, lon), east)

    def trip(self, day, felt=(), seen=(), west=False, track=True, batch=None, **stated):
        """A batch that feels and sees damage that far along. `stated` goes in each report."""
        way, error = -1 if west else 1, (self.rng.gauss(0, 2), self.rng.gauss(0, 2))

        def fix(along_m):
            time = on_day(day) + timedelta(seconds=(self.half_m + way * along_m) / SPEED_MPS)
            place = self.at(along_m - way * LAG_S * SPEED_MPS + error[0], error[1] - 2 * way)
            moving = {"heading_deg": 270 if west else 90, "speed_mps": SPEED_MPS, "accuracy_m": 4}
            return {"time": time.isoformat(), **place, **moving}

        hole = {"type": "pothole", "confidence": 0.8}
        reports = [fix(m) | hole | {"source": "motion", "peak_accel_mps2": 7} for m in felt]
        reports += [
            fix(m - way * ahead_m) | hole | {"source": "vision", "ahead_m": ahead_m}
            for m in seen
            for ahead_m in (18, 12, 6)
        ]
        driven = [fix(way * m) for m in range(-self.half_m, self.half_m + 1, 30)] if track else []
        sent = {"reports": [report | stated for report in reports], "track": driven}
        return sent | {"sensors": ["vision" if seen else "motion"]} | (batch or {})


class Office:
    """Takes a street's batches into a town, and reads its map."""

    def __init__(self, town, street=None):
        self.town, self.street = town, street or Street()

    def send(self, device, batch):
        device_id = self.town.database.write(lambda db: access.device_id_for_import(db, device))
        return accept_batch(self.town, device_id, batch)

    def drive(self, days, device=None, **trip):
        """A trip on each day: by six phones in turn, unless one is named."""
        for day in days:
            self.send(device or f"phone {int(day) % 6}", self.street.trip(day, **trip))

    def sites(self, status=None):
        """As stored, from west to east, with `along_m`."""
        with self.town.database.reading() as db:
            rows = list(sites.every(db, sites.SiteFilter(statuses=[status] if status else ())))
        found = [
            site_feature(row)["properties"]
            | {"along_m": round(self.street.along_m(row["lat"], row["lon"]), 2)}
            for row in rows
        ]
        return sorted(found, key=lambda site: (site["along_m"], site["heading_deg"] or 0))

    def fuse(self, status=None):
        refresh_all(self.town)
        return self.sites(status)

    def only_site(self):
        (site,) = self.fuse()
        return site

    def events(self, site_id):
        with self.town.database.reading() as db:
            return [entry["event"] for entry in sites.history(db, site_id)]
