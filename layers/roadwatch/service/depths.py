"""The depth calibration: measured depths go in, and estimates come out only if they are good."""

from typing import Annotated

from pydantic import BaseModel, Field

from roadwatch.motion.depth_line import DepthFit, fit_depth_line
from roadwatch.reports import number
from roadwatch.sites import SiteId
from roadwatch.store import depths, sites
from roadwatch.store.database import Connection
from roadwatch.times import now_ms
from roadwatch.town import Town


class MeasuredDepth(BaseModel, extra="forbid"):
    site: SiteId
    depth_cm: Annotated[float, number(0.1, 100)] | None = Field(description="Null withdraws it")


def calibrate_depth(town: Town, actor: str, measured: list[MeasuredDepth]) -> DepthFit:
    """Record the measurements, fit the line to all that there are, and update every site."""

    def calibrate(db: Connection) -> DepthFit:
        for each in sorted(measured, key=lambda each: each.site):
            site = sites.resolve(db, each.site, lock=True)
            depths.measure(db, site, each.depth_cm, now_ms())
            note = "withdrawn" if each.depth_cm is None else f"{each.depth_cm:g} cm"
            sites.add_history(db, site["id"], now_ms(), "depth_measured", actor, note)
        fit = _fit(db)
        depths.set_line(db, fit.line)
        depths.apply(db)
        return fit

    return town.database.write(calibrate)


def _fit(db: Connection) -> DepthFit:
    pairs = depths.jolts_and_depths(db)
    return fit_depth_line([jolt for jolt, _ in pairs], [depth for _, depth in pairs])
