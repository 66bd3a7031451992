"""Brings the sites up to date, a cell at a time.

A cell is read in one snapshot, fused with no lock held, and written in one transaction. If its
sites changed meanwhile it is fused again, and if only its evidence did, it stays waiting.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from roadwatch.cells import cell_of, centre_of
from roadwatch.errors import TryLater
from roadwatch.fusion.cell import Fused, fuse_cell
from roadwatch.fusion.devices import device_tally
from roadwatch.fusion.findings import findings_of
from roadwatch.fusion.kmeans import published_kmeans
from roadwatch.fusion.life import Change, Finding, Known, change_for
from roadwatch.fusion.rates import Rates
from roadwatch.fusion.residuals import residuals_of, truth_of
from roadwatch.geo import quad_of
from roadwatch.service.rates import rates_of, update_rates
from roadwatch.store import cell_evidence, cell_sites, depths, news
from roadwatch.store import rates as stored_rates
from roadwatch.store.database import Connection
from roadwatch.town import Town

__all__ = ["cells_waiting", "kmeans_clusters", "refresh_all", "refresh_cells", "update_rates"]

Progress = Callable[[int, int], None]  # how many cells are done, of how many

TRIES = 5
MAX_SWEEPS = 4  # each after the first follows the discovery of a noisy device
HANDOVER_M = 15.0  # a site that has drifted this far out of its cell becomes the neighbour's

# Once it has freed one large block, glibc stops returning each cell's arrays to the kernel.
np.empty(30 << 20, np.uint8)


class Refreshed(NamedTuple):
    cells: int
    rates_version: int


def cells_waiting(town: Town) -> list[int]:
    with town.database.reading() as db:
        return news.waiting(db)


def refresh_cells(town: Town, cells: Sequence[int], progress: Progress | None = None) -> None:
    """Safe to repeat and to run in parallel. A cell with no news costs one query.

    If a cell breaks fusion, its error is raised after the other cells are done.
    """
    refresher, broken = _Refresher(town), None
    for count, cell in enumerate(cells, 1):
        try:
            refresher.refresh(cell)
        except TryLater:
            raise
        except Exception as error:
            broken = broken or error
        if progress:
            progress(count, len(cells))
    if broken:
        raise broken


def refresh_all(town: Town, progress: Progress | None = None) -> Refreshed:
    """Update the rates and refresh every waiting cell."""
    done = set[int]()
    update_rates(town)
    for _ in range(MAX_SWEEPS):
        waiting = cells_waiting(town)
        refresh_cells(town, waiting, progress)
        done.update(waiting)
        if not waiting or not update_rates(town):
            break
    with town.database.reading() as db:
        return Refreshed(len(done), stored_rates.newest_version(db))


def kmeans_clusters(town: Town) -> list[dict[str, Any]]:
    """The first paper's clustering of all reports. It changes nothing."""
    with town.database.reading() as db:
        points = cell_evidence.every_point(db)
    return published_kmeans(*points)


@dataclass
class _Result:
    cell: int
    news: int
    sites_read: list[Any]
    changes: list[Change]
    merged_into: dict[int, int]
    expired_before_ms: int | None
    summary: dict[str, Any]  # for the cell's own row


class _Refresher:
    def __init__(self, town: Town) -> None:
        self.town = town
        self.version, self.rates = 0, Rates()

    def refresh(self, cell: int) -> None:
        for _ in range(TRIES):
            result = self._fused(cell)
            if result is None or self.town.database.write(partial(_write, self.town, result)):
                return
        raise TryLater("a cell's sites kept changing while it was being refreshed")

    def _fused(self, cell: int) -> _Result | None:
        with self.town.database.reading() as db:
            state = cell_sites.state(db, cell)
            if state is None or state.news == state.news_fused:
                return None
            # In the same snapshot as the news, which new rates add to.
            if (version := stored_rates.newest_version(db)) != self.version:
                self.version, self.rates = version, rates_of(db, version)
            window = cell_evidence.read(db, cell)
            rows = cell_sites.near(db, cell)
        dropped_before_ms = max(window.expired_before_ms or 0, state.dropped_before_ms or 0)
        known = [_known(row, cell, dropped_before_ms) for row in rows]
        fused = fuse_cell(window.evidence, known, self.rates)
        summary = _summary(fused) | {
            "rates_version": version,
            "newest_ms": window.newest_ms,
            "dropped_before_ms": dropped_before_ms or None,
        }
        changes = _changes(fused, known, rows, dropped_before_ms)
        return _Result(
            cell, state.news, rows, changes, fused.merged_into, window.expired_before_ms, summary
        )


def _known(row: Any, cell: int, dropped_before_ms: int) -> Known:
    outlived = row.first_seen_ms < dropped_before_ms and row.status in ("confirmed", "repaired")
    return Known(row.id, row.cell == cell, *row[2:13], outlived)  # type: ignore[call-arg]


def _changes(
    fused: Fused, known: list[Known], rows: Sequence[Any], dropped_before_ms: int
) -> list[Change]:
    findings = findings_of(fused)
    settled = {finding.site.id for finding in findings if finding.site} | set(fused.merged_into)
    lapsed = [site for site in known if site.own and not site.withdrawn and site.id not in settled]
    changes = [change_for(finding) for finding in findings + [Finding(s, None, 0) for s in lapsed]]
    stored, plane = {row.id: row for row in rows}, fused.evidence.plane
    for change in changes:
        values, before = change.values, stored.get(change.site_id)
        if "lat" not in values:
            continue
        lat, lon = values["lat"], values["lon"]
        values |= {"cell": fused.evidence.cell, "quad": quad_of(lat, lon)}
        if before is None or values["measured_depth_cm"] != before.measured_depth_cm:
            values |= {"depth_cm": values["measured_depth_cm"], "depth_error_cm": None}
        if before is None:
            continue
        if (home := cell_of(lat, lon)) != values["cell"]:
            drifted = plane.outside_m(plane.place(np.array([lat]), np.array([lon]))) > HANDOVER_M
            values["cell"] = home if drifted else values["cell"]
        if before.first_seen_ms < dropped_before_ms and not before.withdrawn:
            # What the site learned from evidence that has since been dropped.
            del values["first_seen_ms"]
            for name in ("crop", "severity", "jolt_mps2"):
                if values[name] is None:
                    del values[name]
    return changes


def _summary(fused: Fused) -> dict[str, Any]:
    truth = truth_of(fused)
    lat, lon = centre_of(fused.evidence.cell)
    visits, devices = fused.steps.visits(fused.evidence.plane)
    tally = device_tally(fused, truth, residuals_of(fused, truth)).to_bytes()
    return {"lat": lat, "lon": lon, "passes": visits, "devices": devices, "device_tally": tally}


def _write(town: Town, result: _Result, db: Connection) -> bool:
    cell = result.cell
    state = cell_sites.lock(db, cell)
    if (state.news_fused or 0) >= result.news:
        return True  # another run has written the same, or newer
    if cell_sites.near(db, cell) != result.sites_read:
        return False

    new = [change for change in result.changes if change.site_id is None]
    old = {change.site_id: change for change in result.changes if change.site_id is not None}
    ids = cell_sites.add_sites(db, [change.values for change in new])
    merged = {id_: {"merged_into": into} for id_, into in result.merged_into.items()}
    cell_sites.update_sites(db, {id_: change.values for id_, change in old.items()} | merged)
    changed = [*zip(ids, new, strict=True), *old.items()]
    history = [(id_, *entry) for id_, change in changed for entry in change.history]
    history += [
        (id_, "merged", f"into site {into}", None) for id_, into in result.merged_into.items()
    ]
    cell_sites.add_history(db, history)
    depths.apply(db, [id_ for id_, _ in changed])

    if result.expired_before_ms is not None:
        # Before the commit: after it, nothing would name a crop that had been left behind.
        town.files.delete(*cell_evidence.drop_before(db, cell, result.expired_before_ms))
    caught_up = {"waiting_since_ms": None} if state.news == result.news else {}
    cell_sites.update_cell(db, cell, result.summary | {"news_fused": result.news} | caught_up)
    return True
