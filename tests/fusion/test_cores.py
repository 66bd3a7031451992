"""`roadwatch fuse` shares a large town's cells among processes."""

import multiprocessing
import os
import signal
import subprocess

import pytest

from roadwatch.cells import cell_of, colour_of, neighbours
from roadwatch.local import cores
from roadwatch.service import cell_refresh
from roadwatch.service.fuse import cells_waiting, refresh_all
from roadwatch.store import news
from tests.fusion.test_refresh import emptied, traffic, without_ids
from tests.support.processes import ROADWATCH
from tests.support.street import Street
from tests.support.waiting import eventually


@pytest.fixture
def two_cores(monkeypatch):
    monkeypatch.setattr(os, "process_cpu_count", lambda: 2)
    monkeypatch.setattr(cores, "LEAST_CELLS", 1)


def filled(town):
    office = emptied(town)
    for trip in traffic(seed=1):
        office.send(*trip)
    for north in range(12):
        office.send("van", Street((10 + north / 50, 10), half_m=30).trip(north, felt=[0]))
    return office


def test_the_map_is_the_same_as_on_one_core(town, two_cores, cli, monkeypatch):
    alone = filled(town).fuse()
    office, real, fused_here = filled(town), cell_refresh.fuse_cell, []
    monkeypatch.setattr(
        cell_refresh, "fuse_cell", lambda *given: fused_here.append(given) or real(*given)
    )
    cells = len(cells_waiting(town))

    assert cli("fuse").status == 0

    assert without_ids(office.sites()) == without_ids(alone)
    assert len(fused_here) < cells / 3  # only where a neighbour's writing outdated the draft


def test_a_process_that_is_killed_loses_no_cell(sqlite_town, two_cores):
    alone = filled(sqlite_town).fuse()
    office, killed = filled(sqlite_town), []

    def kill_one(*_):
        if not killed:
            killed.append(multiprocessing.active_children()[0])
            killed[0].kill()

    with cores.drafting_on_all_cores(sqlite_town) as drafting:
        refresh_all(sqlite_town, kill_one, drafting)

    assert killed
    assert without_ids(office.sites()) == without_ids(alone)


@pytest.mark.parametrize(("send", "how"), [(os.killpg, signal.SIGINT), (os.kill, signal.SIGKILL)])
def test_a_fuse_that_is_stopped_leaves_no_process_and_no_traceback(sqlite_town, send, how):
    cells = [cell_of(north / 100, 10) for north in range(5000)]
    sqlite_town.database.write(lambda db: news.mark_cells(db, cells))
    fuse = subprocess.Popen(
        [*ROADWATCH, "fuse"],
        stderr=subprocess.PIPE,
        start_new_session=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),  # as at a terminal
    )
    eventually(lambda: len(cells_waiting(sqlite_town)) < len(cells))

    send(fuse.pid, how)

    said = fuse.communicate(timeout=60)[1]  # the pipe closes when the last process has gone
    assert fuse.returncode in (130, -signal.SIGKILL)
    assert b"Traceback" not in said


@pytest.mark.parametrize("lat", [-60, 0, 52.1, 78])
def test_neighbours_differ_in_colour(lat):
    cell = cell_of(lat, 4.3)
    assert colour_of(cell) not in map(colour_of, neighbours(cell))
