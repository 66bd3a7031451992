"""Brings one cell's sites up to date.

A cell is read in one snapshot, fused with no lock held, and written in one transaction. If its
sites changed meanwhile it is fused again, and if only its evidence did, it stays waiting.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from roadwatch.cells import cell_of, centre_of
from roadwatch.errors import TryLater
from roadwatch.fusion.cell import Fused, fuse_cell
from roadwatch.fusion.devices import device_tally
from roadwatch.fusion.findings import findings_of
from roadwatch.fusion.life import Change, Finding, Known, change_for
from roadwatch.fusion.rates import Rates
from roadwatch.fusion.residuals import residuals_of, truth_of
from roadwatch.geo import quad_of
from roadwatch.service.rates import rates_of
from roadwatch.store import cell_evidence, cell_sites, depths
from roadwatch.store import rates as stored_rates
from roadwatch.store.database import Connection
from roadwatch.town import Town

TRIES = 5
HANDOVER_M = 15.0  # a site that has drifted this far out of its cell becomes the neighbour's

# Once it has freed one large block, glibc stops returning each cell's arrays to the kernel.
np.empty(30 << 20, np.uint8)


@dataclass
class Draft:
    """A fused cell that is not yet written."""

    cell: int
    news: int
    sites_read: list[Any]
    changes: list[Change]
    merged_into: dict[int, int]
    expired_before_ms: int | None
    summary: dict[str, Any]  # for the cell's own row


class Refresher:
    def __init__(self, town: Town) -> None:
        self.town = town
        self.version, self.rates = 0, Rates()

    def refresh(self, cell: int, draft: Draft | None = None) -> int:
        """Gives the number of reports that left the window, and were deleted."""
        for _ in range(TRIES):
            draft = draft or self.draft(cell)
            dropped = self.town.database.write(partial(_write, self.town, draft)) if draft else 0
            if dropped is not None:
                return dropped
            draft = None
        raise TryLater("a cell's sites kept changing while it was being refreshed")

    def draft(self, cell: int) -> Draft | None:
        """None if the cell has no news."""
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
        return Draft(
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


def _write(town: Town, draft: Draft, db: Connection) -> int | None:
    """Gives the number of reports that it deleted, or None if the draft is out of date."""
    cell = draft.cell
    state = cell_sites.lock(db, cell)
    if (state.news_fused or 0) >= draft.news:
        return 0  # another run has written the same, or newer
    if cell_sites.near(db, cell) != draft.sites_read:
        return None

    new = [change for change in draft.changes if change.site_id is None]
    old = {change.site_id: change for change in draft.changes if change.site_id is not None}
    ids = cell_sites.add_sites(db, [change.values for change in new])
    merged = {id_: {"merged_into": into} for id_, into in draft.merged_into.items()}
    cell_sites.update_sites(db, {id_: change.values for id_, change in old.items()} | merged)
    changed = [*zip(ids, new, strict=True), *old.items()]
    history = [(id_, *entry) for id_, change in changed for entry in change.history]
    history += [
        (id_, "merged", f"into site {into}", None) for id_, into in draft.merged_into.items()
    ]
    cell_sites.add_history(db, history)
    depths.apply(db, [id_ for id_, _ in changed])

    dropped = 0
    if draft.expired_before_ms is not None:
        dropped, crops = cell_evidence.drop_before(db, cell, draft.expired_before_ms)
        # Before the commit: after it, nothing would name a crop that had been left behind.
        town.files.delete(*crops)
    caught_up = {"waiting_since_ms": None} if state.news == draft.news else {}
    cell_sites.update_cell(db, cell, draft.summary | {"news_fused": draft.news} | caught_up)
    return dropped
