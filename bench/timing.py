"""What the benchmarks share: paired timing, tables and the data folder."""

import argparse
import statistics
import time
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

from roadwatch.cli.common import print_table


def paired(
    rounds: int = 7, clock: Callable[[], float] = time.perf_counter, **calls: Callable[[], object]
) -> dict[str, float]:
    """The median seconds of each call. They take turns, so that other load falls on all alike."""
    spent: dict[str, list[float]] = {name: [] for name in calls}
    for _ in range(rounds):
        for name, call in calls.items():
            started = clock()
            call()
            spent[name].append(clock() - started)
    return {name: statistics.median(seconds) for name, seconds in spent.items()}


def table(rows: Sequence[Mapping[str, object]]) -> None:
    shown = [{name: _rounded(value) for name, value in row.items()} for row in rows]
    print_table(shown, list(rows[0]))
    print(flush=True)


def data_folder() -> Path | None:
    """The `--data` that every benchmark accepts."""
    parser = argparse.ArgumentParser()
    parser.add_argument("--data", type=Path, help="the folder of real data sets")
    folder: Path | None = parser.parse_args().data
    return folder


def _rounded(value: object) -> object:
    if not isinstance(value, float):
        return value
    return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"
