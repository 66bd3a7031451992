"""Sends each file of an import the way that its kind goes, and says what became of it."""

import secrets
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from operator import itemgetter
from pathlib import Path
from typing import Any

from roadwatch.cli.common import print_json, printable, progress, say
from roadwatch.client import Client
from roadwatch.errors import BadInput, Conflict
from roadwatch.files import content_id
from roadwatch.formats.import_sources import Kind, Source
from roadwatch.formats.recordings.kinds import with_track
from roadwatch.formats.reports.options import ImportOptions
from roadwatch.local.direct import DirectClient
from roadwatch.service.imports import import_reports
from roadwatch.shots import Shot

Result = dict[str, Any]

PHOTOS_IN_FLIGHT = 8

_SUMMARIES: dict[Kind, str] = {
    "reports": "{stored} stored, {duplicates} had already, {refused} refused",
    "recording": "potholes {potholes}, bumps {bumps}, stretches of roughness {stretches}",
    "photo": "damage found: {reports}",
    "video": "frames {pictures}, damage found: {reports}",
}


@dataclass(frozen=True)
class Importer:
    client: Client
    options: ImportOptions
    camera: Shot
    clock_offset_s: float
    spacing_m: float
    as_json: bool

    def run(self, sources: list[Source]) -> bool:
        """False if any file failed."""
        drives = [source for source in sources if source.kind in ("recording", "video")]
        if drives and len(sources) > 1 and self.options.time and not self.options.undo:
            raise BadInput(f"--time or --start would move {drives[0].shown}: import that by itself")
        pool = ThreadPoolExecutor(PHOTOS_IN_FLIGHT)
        try:
            works = [self._started(source, pool) for source in sources]
            return sum(map(self._finish, sources, works, strict=True)) == len(sources)
        finally:
            pool.shutdown(cancel_futures=True)

    def _started(self, source: Source, pool: ThreadPoolExecutor) -> Callable[[], Result]:
        """Photos for a server are sent ahead of their turn, since it works on many at once."""
        if self.options.undo:
            return partial(self._withdraw, source)
        work = partial(getattr(self, f"_{source.kind}"), source)
        ahead = source.kind == "photo" and not isinstance(self.client, DirectClient)
        return pool.submit(work).result if ahead else work

    def _finish(self, source: Source, work: Callable[[], Result]) -> bool:
        path = source.shown
        try:
            result = work()
        except (BadInput, OSError) as error:
            cause = str(error)
            if isinstance(error, OSError) and error.strerror:
                cause = f"{error.filename or path}: {error.strerror}"
            cause = cause.removeprefix(f"{path}: ").removeprefix(f"{path.name}: ")
            say(f"roadwatch: {path}: {cause}")
            if self.as_json:
                print_json({"file": printable(path), "kind": source.kind, "error": cause})
            return False
        if self.as_json:
            print_json({"file": printable(path), "kind": source.kind, **result})
        else:
            print("\n".join(map(printable, _lines(source, result))), flush=True)
        if result.get("refused") and not (
            result["stored"] + result["duplicates"] + result["fixes"]
        ):
            say(f"roadwatch: {path}: nothing could be stored: {result['reasons'][0]['reason']}")
            return False
        return True

    def _withdraw(self, source: Source) -> Result:
        device, notes = self.options.device, []
        if source.kind == "reports":
            withdrawn, notes = itemgetter("withdrawn", "notes")(self._reports(source))
        elif source.kind == "recording":
            withdrawn = self.client.withdraw("recording", _log_id(source.path), device)
        else:
            from_frame = 0 if source.kind == "video" else None
            withdrawn = self.client.withdraw("picture", content_id(source.path), device, from_frame)
        if not withdrawn:
            raise BadInput("it is not stored: give the same options as its import had")
        return {"withdrawn": withdrawn, "notes": notes}

    def _reports(self, source: Source) -> Result:
        path = source.path
        with progress() as bars:
            if isinstance(self.client, DirectClient):
                bar = bars.add_task(printable(path.name), total=path.stat().st_size)
                return import_reports(
                    self.client.town, path, self.options, lambda n: bars.update(bar, completed=n)
                ).model_dump()
            bars.add_task(printable(path.name), total=None)
            options = self.options.model_dump(exclude_defaults=True)
            # A job of its own each time, so that the counts are this run's.
            job = self.client.start_job("import", path, options, id=secrets.token_hex(16))
            return dict(self.client.wait(job)["result"])

    def _recording(self, source: Source) -> Result:
        options = self.options.for_recordings().model_dump(exclude_none=True)
        if source.track:
            options["track_id"] = _log_id(source.track)
        with progress() as bars, with_track(source.path, source.track) as file:
            bars.add_task(printable(source.path.name), total=None)
            same = {"id": _log_id(source.path), "device": self.options.device}
            start = partial(self.client.start_job, "recording", file, options, **same)
            try:
                job = start(redo=False)
            except Conflict:
                from roadwatch.service.recordings import read_placed

                # A redo replaces the stored original, so one that is bound to fail is not sent.
                read_placed(file, self.options.for_recordings(), file.name)
                job = start()
            return dict(self.client.wait(job)["result"])

    def _photo(self, source: Source) -> Result:
        from roadwatch.cli.picture_imports import import_photo

        how = (self.options.for_recordings(), self.camera, self.options.device)
        return import_photo(self.client, source.path, *how, self.clock_offset_s)

    def _video(self, source: Source) -> Result:
        from roadwatch.cli.picture_imports import import_video

        how = (
            self.options.for_recordings(),
            self.camera,
            self.options.device,
            self.clock_offset_s,
            self.spacing_m,
        )
        return import_video(self.client, source.path, source.track, *how)


def _log_id(path: Path) -> str:
    """The same whatever track comes with it, so that a corrected track replaces the first."""
    with with_track(path, None) as file:
        return content_id(file)


def _lines(source: Source, result: Result) -> Iterator[str]:
    summary = (
        "taken back" if result.get("withdrawn") else _SUMMARIES[source.kind].format_map(result)
    )
    yield f"{source.shown}: {summary}"
    for reason in result.get("reasons", ()):
        yield "  {count} refused: {reason} (first at {first})".format_map(reason)
    if blind := result.get("without_road"):
        yield f"  no road in view: {blind}"
    yield from (f"  {note}" for note in result.get("notes", ()))
