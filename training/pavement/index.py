"""Each data set lists its files in a CSV."""

import csv
from pathlib import Path


def index_rows(folder: Path, split: str | None = None, name: str = "index") -> list[dict[str, str]]:
    with (folder / f"{name}.csv").open(newline="") as file:
        return [row for row in csv.DictReader(file) if split is None or row["split"] == split]
