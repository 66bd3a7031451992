"""Sends each file of an import the way that its kind goes, and says what became of it."""

import secrets
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from roadwatch.cli.common import print_json, printable, progress, say
from roadwatch.client import Client
from roadwatch.errors import BadInput
from roadwatch.formats.reports.options import ImportOptions
from roadwatch.local.direct import DirectClient
from roadwatch.service.imports import import_reports

Result = dict[str, Any]


class Importer:
    def __init__(self, client: Client, options: ImportOptions, as_json: bool) -> None:
        self._client, self._options, self._as_json = client, options, as_json

    def run(self, paths: list[Path]) -> bool:
        """False if any file failed."""
        failures = 0
        for path in paths:
            try:
                self._show(path, self._reports(path))
            except (BadInput, OSError) as error:
                failures += 1
                say(f"roadwatch: {path}: {getattr(error, 'strerror', None) or error}")
        return not failures

    def _reports(self, path: Path) -> Result:
        if isinstance(self._client, DirectClient):
            with progress() as bars:
                bar = bars.add_task(printable(path.name), total=path.stat().st_size)
                return import_reports(
                    self._client.town, path, self._options, lambda n: bars.update(bar, completed=n)
                ).model_dump()
        options = self._options.model_dump(exclude_defaults=True)
        # A job of its own each time, so that the counts are this run's.
        job = self._client.start_job("import", path, options, id=secrets.token_hex(16))
        return dict(self._client.wait(job)["result"])

    def _show(self, path: Path, result: Result) -> None:
        if self._as_json:
            return print_json({"file": str(path), **result})
        for line in _report_lines(path, result):
            print(printable(line), flush=True)


def _report_lines(path: Path, result: Result) -> Iterator[str]:
    counts = "{stored} stored, {duplicates} had already, {refused} refused".format_map(result)
    yield f"{path}: {counts}"
    for reason in result["reasons"]:
        yield "  {count} refused: {reason} (first at {first})".format_map(reason)
