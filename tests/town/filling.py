from roadwatch.segments import Stretch
from roadwatch.service.segments import add_stretches
from roadwatch.store import access
from roadwatch.store.tables.sites import sites
from tests.support.sites import SEEN_MS, site_row


def add_sites(town, count):
    """In a row to the north, 0.001 degrees apart, with each severity in turn."""
    rows = [
        site_row(lat=52.1 + n / 1000, severity=n % 5 + 1, address=f"{n} Élan St" if n % 2 else None)
        for n in range(count)
    ]
    town.database.write(lambda db: db.execute(sites.insert(), rows))


def add_roads(town, count):
    layers = {
        "roughness": {"iri_m_per_km": 3.5},
        "pavement": {"surface": "asphalt", "condition": "good", "speed_factor": 0.9},
    }
    with town.database.writing() as db:
        van = access.device_id_for_import(db, "van")
        for layer, values in layers.items():
            for n in range(count):
                start_ms, lon = SEEN_MS + n * 60_000, round(4.3 + n / 100, 2)
                stretch = Stretch(start_ms, start_ms + 9000, [(lon, 52.1), (lon, 52.1009)], values)
                add_stretches(db, layer, van, [stretch])
