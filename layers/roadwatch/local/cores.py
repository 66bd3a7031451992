"""Fuses cells on the machine's other cores. Only the calling process writes."""

import multiprocessing
import os
import signal
import threading
from collections.abc import Iterator, Sequence
from concurrent.futures import BrokenExecutor, ProcessPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from functools import cache, partial

from roadwatch.local import open_town
from roadwatch.service.cell_refresh import Draft, Refresher
from roadwatch.service.fuse import Drafting, cells_waiting
from roadwatch.settings import Settings
from roadwatch.town import Town

MOST_PROCESSES = 4  # each takes about 150 MB, and more would only wait for the one that writes
LEAST_CELLS = 100  # fewer are fused in about the time that a process takes to start
CELLS_AT_ONCE = 2


@contextmanager
def drafting_on_all_cores(town: Town) -> Iterator[Drafting]:
    count = min(os.process_cpu_count() or 1, MOST_PROCESSES)
    draft = partial(_draft, town.settings)
    held = ExitStack()

    def is_worth_it(cells: Sequence[int]) -> bool:
        return count > 1 and len(cells) >= LEAST_CELLS

    @cache
    def pool() -> ProcessPoolExecutor:
        """Made only when wanted, since even an idle one starts a process."""
        return held.enter_context(_started(count))

    def drafts(cells: Sequence[int]) -> Iterator[Draft | None]:
        if is_worth_it(cells):
            with suppress(BrokenExecutor):  # one was killed, as for want of memory
                yield from pool().map(draft, cells, chunksize=CELLS_AT_ONCE, buffersize=2 * count)

    with held:
        if is_worth_it(cells_waiting(town)):
            pool()  # now, to be ready once the rates are learned
        yield drafts


@contextmanager
def _started(count: int) -> Iterator[ProcessPoolExecutor]:
    pool = ProcessPoolExecutor(count, multiprocessing.get_context("spawn"), _end_with_the_parent)
    try:
        # A process inherits this, and so leaves Ctrl-C to its parent even while it starts.
        answer = signal.signal(signal.SIGINT, signal.SIG_IGN)
        try:
            for _ in range(count):
                pool.submit(int)
        finally:
            signal.signal(signal.SIGINT, answer)
        yield pool
    finally:
        pool.shutdown(cancel_futures=True)


def _end_with_the_parent() -> None:
    """If it is killed, the pool's processes would otherwise wait for ever."""

    def watch() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            os._exit(1)

    threading.Thread(target=watch, daemon=True).start()


def _draft(settings: Settings, cell: int) -> Draft | None:
    with suppress(Exception):  # the parent then fuses the cell itself, and reports the fault
        return _refresher(settings).draft(cell)
    return None


@cache
def _refresher(settings: Settings) -> Refresher:
    return Refresher(open_town(settings))
