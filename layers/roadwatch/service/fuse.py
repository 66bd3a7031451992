"""Brings the sites up to date, a cell at a time."""

from collections.abc import Callable, Iterable, Sequence
from itertools import chain, repeat
from typing import Any, NamedTuple

from roadwatch.cells import colour_of
from roadwatch.errors import TryLater
from roadwatch.fusion.kmeans import published_kmeans
from roadwatch.service.cell_refresh import Draft, Refresher
from roadwatch.service.rates import update_rates
from roadwatch.store import cell_evidence, news
from roadwatch.store import rates as stored_rates
from roadwatch.town import Town

__all__ = ["cells_waiting", "kmeans_clusters", "refresh_all", "refresh_cells", "update_rates"]

Progress = Callable[[int, int], None]  # how many cells are done, of how many
# Drafts of these cells in their order, made elsewhere. It may stop short: the rest are made here.
Drafting = Callable[[Sequence[int]], Iterable[Draft | None]]

MAX_SWEEPS = 4  # each after the first follows the discovery of a noisy device


class Refreshed(NamedTuple):
    cells: int
    rates_version: int
    expired_reports: int  # deleted, since they had left their cell's window


def cells_waiting(town: Town) -> list[int]:
    with town.database.reading() as db:
        return news.waiting(db)


def refresh_cells(
    town: Town,
    cells: Sequence[int],
    progress: Progress | None = None,
    drafts: Iterable[Draft | None] = (),
) -> int:
    """Safe to repeat and to run in parallel. A cell with no news costs one query.

    Gives the number of reports that expired. If a cell breaks fusion, its error is raised after the
    other cells are done.
    """
    refresher, expired, broken = Refresher(town), 0, None
    for count, (cell, draft) in enumerate(zip(cells, chain(drafts, repeat(None)), strict=False), 1):
        try:
            expired += refresher.refresh(cell, draft)
        except TryLater:
            raise
        except Exception as error:
            broken = broken or error
        if progress:
            progress(count, len(cells))
    if broken:
        raise broken
    return expired


def refresh_all(
    town: Town, progress: Progress | None = None, drafting: Drafting = lambda _: ()
) -> Refreshed:
    """Update the rates and refresh every waiting cell."""
    done, expired = set[int](), 0
    update_rates(town)
    for _ in range(MAX_SWEEPS):
        # Neighbours are kept apart, since writing a cell outdates the drafts of those around it.
        waiting = sorted(cells_waiting(town), key=colour_of)
        expired += refresh_cells(town, waiting, progress, drafting(waiting))
        done.update(waiting)
        if not waiting or not update_rates(town):
            break
    with town.database.reading() as db:
        return Refreshed(len(done), stored_rates.newest_version(db), expired)


def kmeans_clusters(town: Town) -> list[dict[str, Any]]:
    """The first paper's clustering of all reports. It changes nothing."""
    with town.database.reading() as db:
        points = cell_evidence.every_point(db)
    return published_kmeans(*points)
