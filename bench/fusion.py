"""Fusion's accuracy on simulated towns, and its speed beside k-means on a simulated city.

The simulator and the scorer are `fleet.py` and `score_sites.py`, in `yardsticks` beside `--data`.
"""

import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

from sklearn.cluster import KMeans

from bench import fusion_towns as towns
from bench.timing import data_folder, table
from roadwatch.formats.reports.options import ImportOptions
from roadwatch.local import open_town
from roadwatch.service.fuse import refresh_all
from roadwatch.service.imports import import_reports
from roadwatch.settings import Settings

# With the F1 of the best of four clustering methods, each tuned on the town's truth.
FIVE = {
    "usual": ("--seed 1", 0.882),
    "poor GPS": ("--seed 2 --gps-m 6", 0.836),
    "many false alarms": ("--seed 3 --false-scale 4", 0.728),
    "little traffic": ("--seed 4 --trips 400", 0.849),
    "much traffic": ("--seed 5 --blocks 6", 0.936),
}
# Seeds on which no setting was chosen, with a factor on the hit rates.
OTHERS = {
    "70 north, on the date line": ("--seed 101 --centre 70 180", 1),
    "half the hit rate": ("--seed 102 --centre -34 151", 0.5),
    "20 sites a km": ("--seed 103 --sites-per-km 20", 1),
    "2 sites a km, twice the false alarms": ("--seed 104 --sites-per-km 2 --false-scale 2", 1),
    "no tracks": ("--seed 105", 1),
}
CITY = "--blocks 38 --trips 15000"
LATE_TRIPS = 20


def accuracy(scratch: Path) -> None:
    maps = [
        towns.fused(towns.simulate(scratch / name, options)) for name, (options, _) in FIVE.items()
    ]
    rows = [
        {"town": name, **each.scores(), "best peer's f1": peer}
        for each, (name, (_, peer)) in zip(maps, FIVE.items(), strict=True)
    ]
    table(rows)
    print(f"mean error: {statistics.mean(1 - row['f1'] for row in rows):.3f}\n")
    table(towns.calibration(maps))
    table(towns.severity(maps[0]))

    rows = []
    for name, (options, hit_scale) in OTHERS.items():
        uploads = towns.simulate(scratch / name, f"--blocks 8 --trips 700 {options}", hit_scale)
        if name == "no tracks":
            towns.drop_tracks(uploads)
        rows.append({"town": name, **towns.fused(uploads).scores()})
    table(rows)


def speed(city: Path, tenth: Path) -> None:
    uploads = towns.simulate(city, CITY)
    late = hold_back(uploads, LATE_TRIPS)
    loads_s = elapsed_s(lambda: parse_each_line(uploads))
    import_s, _ = command(city / "store", "import", uploads)
    fuse_s, fuse_mb = command(city / "store", "fuse")
    start_s, _ = command(city / "store", "fuse")
    command(tenth / "again", "import", tenth / "uploads.jsonl")
    tenth_s, _ = command(tenth / "again", "fuse")

    town, trips_s = open_town(Settings(data=city / "store")), []
    for trip in late:
        import_reports(town, trip, ImportOptions())
        trips_s.append(elapsed_s(lambda: refresh_all(town)))

    scored = towns.Map.stored_in(city)
    places = scored.truth.metres(towns.reports_in(uploads))
    kmeans = KMeans(int((scored.truth.state != "repaired").sum()), n_init=1, random_state=0)
    kmeans_s = elapsed_s(lambda: kmeans.fit(places))
    pairs = [
        ("k-means told k", kmeans_s, "roadwatch fuse", fuse_s),
        ("roadwatch import", import_s, "json.loads", loads_s),
        ("fuse, the city", fuse_s, "the usual town", tenth_s),
        ("fuse, less start-up", fuse_s - start_s, "one more trip", statistics.mean(trips_s)),
    ]
    table([{"a": a, "s": x, "b": b, "its s": y, "a / b": x / y} for a, x, b, y in pairs])
    stored_mb = (city / "store/roadwatch.db").stat().st_size / 1e6
    sizes = {"reports": len(places), "fuse, MB a process": fuse_mb, "stored MB": stored_mb}
    table([sizes | {"start-up s": start_s, **scored.scores()}])


def hold_back(uploads: Path, count: int) -> list[Path]:
    """Moves the last trips to a file each."""
    with uploads.open("r+b") as file:
        file.seek(-count * 100_000, os.SEEK_END)
        last = file.readlines()[-count:]
        file.truncate(file.tell() - sum(map(len, last)))
    paths = [uploads.with_name(f"late-{number}.jsonl") for number in range(count)]
    for path, line in zip(paths, last, strict=True):
        path.write_bytes(line)
    return paths


def parse_each_line(uploads: Path) -> None:
    with uploads.open() as lines:
        for line in lines:
            json.loads(line)


def elapsed_s(work: Callable[[], object]) -> float:
    started = time.perf_counter()
    work()
    return time.perf_counter() - started


def command(store: Path, *arguments: str | Path) -> tuple[float, float]:
    """The seconds that a whole command takes, and the peak megabytes of its largest process."""
    started = time.perf_counter()
    process = subprocess.Popen(
        [sys.executable, "-m", "roadwatch", *arguments],
        env=os.environ | {"ROADWATCH_DATA": str(store)},
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
    )
    _, status, used = os.wait4(process.pid, 0)
    if status:
        raise SystemExit(f"roadwatch {arguments[0]} failed")
    return time.perf_counter() - started, used.ru_maxrss / 1024


def main() -> None:
    data = data_folder()
    if data is None or not (yardsticks := data.resolve().parent / "yardsticks").is_dir():
        raise SystemExit("give --data FOLDER, with the folder yardsticks beside it")
    sys.path.append(str(yardsticks))
    with tempfile.TemporaryDirectory() as scratch:
        accuracy(Path(scratch))
        speed(Path(scratch, "city"), Path(scratch, "usual"))


if __name__ == "__main__":
    main()
