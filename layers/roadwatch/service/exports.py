"""Writes a layer of the map, or the raw reports, to a file, all from one moment's data."""

import shutil
import tempfile
from collections.abc import Iterator, Mapping
from dataclasses import replace
from itertools import batched, islice
from pathlib import Path
from typing import Any, BinaryIO, Literal, NamedTuple, Self

from pydantic import Field, model_validator

from roadwatch.errors import BadInput, NotFound, TooLarge
from roadwatch.features import Feature, Layer
from roadwatch.formats.exports.text import write_csv, write_geojson
from roadwatch.formats.exports.work_order import Item, write_work_order
from roadwatch.geo import Box
from roadwatch.segments import LAYERS
from roadwatch.service.job_runner import Outcome, Task
from roadwatch.service.jobs import output_key
from roadwatch.service.roads import every_segment
from roadwatch.service.site_search import SiteSearch
from roadwatch.service.sites import on_map
from roadwatch.service.work_list import MAX_REPAIR_DAYS, recent_repairs, to_repair
from roadwatch.sites import SiteProperties, site_feature
from roadwatch.store import access, evidence_views, repairs, sites, work_list
from roadwatch.store.database import Connection
from roadwatch.store.geopackage import write_geopackage
from roadwatch.store.sites import SiteFilter
from roadwatch.times import from_ms, now_ms, rfc3339, utc_date
from roadwatch.town import Town

MAX_WORK_ORDER_SITES = 5000  # about a thousand pages


class Format(NamedTuple):
    suffix: str
    content_type: str


FORMATS = {
    "geojson": Format("geojson", "application/geo+json"),
    "csv": Format("csv", "text/csv; charset=utf-8"),
    "gpkg": Format("gpkg", "application/geopackage+sqlite3"),
    "work-order": Format("html", "text/html; charset=utf-8"),
}

_FILTERS = {
    "sites": set(SiteSearch.model_fields),
    "repairs": {*SiteSearch.model_fields, "days"},
    "reports": {"bbox", "type", "since", "until"},
    **{name: {"bbox", "since", "until"} for name in LAYERS},
}
_REPORT_FACTS = (
    "type", "confidence", "source", "accuracy_m", "heading_deg", "speed_mps", "peak_accel_mps2",
    "ahead_m", "severity", "depth_cm",
)  # fmt: skip
_REPAIRED_FACTS = ("status", "type_1", "severity", "address")


class ExportOptions(SiteSearch):
    format: Literal["geojson", "csv", "gpkg", "work-order"] = "geojson"
    layer: Literal["sites", "roughness", "pavement", "reports", "repairs"] = "sites"
    days: int | None = Field(
        None, ge=1, le=MAX_REPAIR_DAYS, description="How far back to look for repairs; default: all"
    )
    map_url: str | None = Field(
        None, pattern=r"^https?://\S+$", max_length=500, description="For a work order's links"
    )

    @model_validator(mode="after")
    def _suits_the_layer(self) -> Self:
        if self.format == "work-order" and self.layer != "sites":
            raise ValueError("layer: a work order lists sites")
        for name in (*SiteSearch.model_fields, "days"):
            if getattr(self, name) and name not in _FILTERS[self.layer]:
                raise ValueError(f"{name}: the layer {self.layer} has no such filter")
        try:
            self.filter()
        except BadInput as error:
            raise ValueError(str(error)) from None
        return self

    @property
    def file_name(self) -> str:
        subject = "work-order" if self.format == "work-order" else self.layer
        return f"roadwatch-{subject}-{utc_date(now_ms())}.{FORMATS[self.format].suffix}"


def export(town: Town, options: ExportOptions, target: BinaryIO, most: int | None = None) -> None:
    """Raises TooLarge on meeting more than `most` features."""
    with town.database.reading() as db:
        # A number from an old list may be mistyped, or of a site merged or withdrawn since.
        ids = [on_map(sites.resolve(db, site_id))["id"] for site_id in options.ids]
        options = options.model_copy(update={"ids": ids})
        if options.format == "work-order":
            return _work_order(town, db, options, target)
        layer = _layer(db, options)
        if most is not None:
            layer = replace(layer, features=_at_most(iter(layer.features), most))
        if options.format == "gpkg":
            with tempfile.TemporaryDirectory() as scratch:
                write_geopackage(layer, path := Path(scratch, "layer.gpkg"))
                with path.open("rb") as written:
                    shutil.copyfileobj(written, target)
        else:
            (write_csv if options.format == "csv" else write_geojson)(layer, target)


def run_export(town: Town, task: Task) -> Outcome:
    options = ExportOptions.model_validate(task.options)
    with tempfile.TemporaryDirectory() as scratch:
        with (path := Path(scratch, "export")).open("wb") as target:
            export(town, options, target)
        town.files.put(output_key(task.id), path)
        return Outcome({"bytes": path.stat().st_size}, output_name=options.file_name)


def _layer(db: Connection, options: ExportOptions) -> Layer:
    name, wanted = options.layer, options.filter()
    if name == "sites":
        features = map(site_feature, sites.every(db, wanted))
        return Layer(name, "Point", layer_columns(name), features)
    if name == "repairs":
        columns = ["site", "repaired", "outcome", *_REPAIRED_FACTS]
        return Layer(name, "Point", columns, _repairs(db, wanted, options.days or MAX_REPAIR_DAYS))
    if name == "reports":
        columns = ["report_key", "device", "trip", "time", *_REPORT_FACTS, "case", "closed"]
        return Layer(name, "Point", columns, _reports(db, wanted))
    return Layer(name, "LineString", layer_columns(name), every_segment(db, name, wanted))


def layer_columns(name: str) -> list[str]:
    """Of `sites`, or of a layer of road segments."""
    if name == "sites":
        return list(SiteProperties.__annotations__)
    return ["id", *LAYERS[name], "length_m", "passes", "devices", "last_seen"]


def _at_most(features: Iterator[Feature], most: int) -> Iterator[Feature]:
    yield from islice(features, most)
    if next(features, None):
        raise TooLarge(f"over the limit of {most} features")


def _repairs(db: Connection, wanted: SiteFilter, days: int) -> Iterator[Feature]:
    """With no `id`, which GIS tools take to be unique: a site may have been repaired twice."""
    for some in batched(recent_repairs(db, wanted, days), 500, strict=False):
        rows = work_list.with_factors(db, [repair.site_id for repair in some])
        for repair, row in zip(some, rows, strict=True):
            yield {
                "type": "Feature",
                "geometry": site_feature(row)["geometry"],
                "properties": {
                    "site": repair.site_id,
                    "repaired": rfc3339(repair.repaired_ms),
                    "outcome": repair.outcome,
                    **{name: row[name] for name in _REPAIRED_FACTS},
                },
            }


def _reports(db: Connection, wanted: SiteFilter) -> Iterator[Feature]:
    names = {device["id"]: device["name"] for device in access.listed(db, access.devices)}
    earliest_ms, latest_ms = wanted.seen_after_ms or 0, wanted.seen_before_ms or 2**63
    for row in evidence_views.every_report(db):
        if not earliest_ms <= row["time_ms"] <= latest_ms:
            continue
        if (wanted.types and row["type"] not in wanted.types) or not _inside(wanted.box, row):
            continue
        yield {
            "type": "Feature",
            "geometry": {"type": "Point", "coordinates": (row["lon"], row["lat"])},
            "properties": {
                # Each starts with a letter, or a spreadsheet might take it for a number.
                "report_key": f"r{row['digest']:016x}",
                "device": names.get(row["device_id"]),
                "trip": f"t{row['trip']:08x}" if row["trip"] else None,
                "time": f"{from_ms(row['time_ms']).isoformat(timespec='milliseconds')[:-6]}Z",
                **{name: row[name] for name in _REPORT_FACTS},
                "case": row["case_number"],
                "closed": rfc3339(row["closed_ms"]),
            },
        }


def _inside(box: Box | None, row: Mapping[str, Any]) -> bool:
    return box is None or box.holds(row["lat"], row["lon"])


def _work_order(town: Town, db: Connection, options: ExportOptions, target: BinaryIO) -> None:
    wanted = to_repair(options.filter(), ["confirmed"])
    ids = work_list.most_urgent(db, wanted, MAX_WORK_ORDER_SITES + 1)
    if len(ids) > MAX_WORK_ORDER_SITES:
        raise BadInput(
            f"a work order holds at most {MAX_WORK_ORDER_SITES} sites: "
            "choose fewer, by bbox, min_severity or work"
        )
    map_url = (options.map_url or town.settings.public_url or "").rstrip("/")
    write_work_order((_item(town, db, site_id) for site_id in ids), len(ids), map_url, target)


def _item(town: Town, db: Connection, site_id: int) -> Item:
    row = sites.resolve(db, site_id)
    try:
        crop = town.files.read(row["crop"]) if row["crop"] else None
    except NotFound:  # its phone's data has just been deleted
        crop = None
    history = sites.history(db, site_id)
    noted = [at for at in history if at["note"] and at["event"] in ("note", "scheduled")]
    notes = [(at["time_ms"], at["note"]) for at in noted[-3:]]
    return Item(site_feature(row), row["case_number"], crop, repairs.failed_ms(db, site_id), notes)
