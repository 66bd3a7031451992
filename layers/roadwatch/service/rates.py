"""Decides when the rates are due to be learned again, and publishes each new version."""

from collections.abc import Iterable
from dataclasses import replace
from itertools import batched
from typing import Any

from roadwatch.fusion.devices import DeviceTally, misjudged
from roadwatch.fusion.evidence import Evidence
from roadwatch.fusion.learning import ROUND_ITEMS, learn
from roadwatch.fusion.rates import Rates
from roadwatch.store import cell_evidence, news
from roadwatch.store import rates as store
from roadwatch.store.database import Connection
from roadwatch.times import DAY_MS, HOUR_MS, now_ms
from roadwatch.town import Town

# New rates refresh every cell, so they wait for a quarter more evidence, or a week with any.
RELEARN_GROWTH, RELEARN_MS = 1.25, 7 * DAY_MS
# A check for noisy devices is cheap, and refreshes only their cells.
CHECK_GROWTH, CHECK_MS = 1.02, HOUR_MS
# The town's rates are a few dozen numbers: a sample fixes them well enough.
SAMPLE_CELLS, SAMPLE_ITEMS = 60, ROUND_ITEMS[-1]


def update_rates(town: Town) -> bool:
    """Publish new rates if they are due, and mark the cells that they change. Cheap otherwise."""
    with town.database.reading() as db:
        last, now = store.newest(db), store.progress(db)
    if not now.news:
        return False
    if (
        last is None
        or now.distrusted != last.distrusted
        or _due(now.news, last.news, RELEARN_GROWTH, last.learned_ms + RELEARN_MS)
    ):
        return _relearn(town, version=1 if last is None else last.version + 1)
    if _due(now.news_fused, last.news_checked, CHECK_GROWTH, last.checked_ms + CHECK_MS):
        return _check_devices(town, last._asdict(), now.news_fused)
    return False


def rates_of(db: Connection, version: int) -> Rates:
    return Rates.from_json(store.learned(db, version)) if version else Rates()


def _due(count: int, before: int, growth: float, deadline_ms: int) -> bool:
    return count > before and (count >= before * growth or now_ms() >= deadline_ms)


def _relearn(town: Town, version: int) -> bool:
    with town.database.reading() as db:
        read, sample = store.progress(db), _sample(db)
        elsewhere = _summed(store.device_tallies(db, but=[evidence.cell for evidence in sample]))
    learned = learn(sample, [elsewhere]).to_json()

    def publish(db: Connection) -> bool:
        cells, now = store.all_cells(db), now_ms()
        # Marking every cell is no growth, so it is counted as seen.
        seen = {"news": read.news + len(cells), "distrusted": read.distrusted, "news_checked": 0}
        row = {"version": version, "learned": learned, "learned_ms": now, "checked_ms": now}
        if published := store.publish(db, row | seen):
            news.mark_cells(db, cells)
        return published

    return town.database.write(publish)


def _sample(db: Connection) -> list[Evidence]:
    sample: list[Evidence] = []
    items = 0
    for cell in store.shuffled_cells(db, 4 * SAMPLE_CELLS):
        evidence = cell_evidence.read(db, cell).evidence
        if evidence.items:
            sample.append(evidence)
            items += evidence.items
        if items >= SAMPLE_ITEMS or len(sample) == SAMPLE_CELLS:
            break
    return sample


def _check_devices(town: Town, last: dict[str, Any], news_fused: int) -> bool:
    with town.database.reading() as db:
        rates, tally = rates_of(db, last["version"]), _summed(store.device_tallies(db))
        noisy = misjudged(tally, rates)
    checked = {"checked_ms": now_ms(), "news_checked": news_fused}

    def publish(db: Connection) -> bool:
        store.set_reliability(db, tally.reliability())
        store.note(db, last["version"], **checked)
        if not noisy:
            return False
        learned = replace(rates, devices=rates.devices | noisy).to_json()
        cells = set().union(*(news.cells_of_device(db, device) for device in noisy))
        row = {
            "version": last["version"] + 1,
            "learned": learned,
            "news": last["news"] + len(cells),
        }
        if published := store.publish(db, last | checked | row):
            news.mark_cells(db, cells)
        return published

    return town.database.write(publish)


def _summed(packed: Iterable[bytes]) -> DeviceTally:
    """A few hundred cells at a time, so that memory follows the devices and not the cells."""
    tally = DeviceTally.sum([])
    for some in batched(packed, 500, strict=False):
        tally = DeviceTally.sum([tally, DeviceTally.from_bytes(b"".join(some))])
    return tally
