"""Measured depths and roughness, which calibrate what phones estimate."""

from typing import Annotated

from pydantic import BaseModel, Field

from roadwatch.api.request import Request
from roadwatch.api.routing import OPERATOR, Routes
from roadwatch.motion.depth_line import DepthFit
from roadwatch.reports import number
from roadwatch.service.depths import MeasuredDepth, calibrate_depth
from roadwatch.service.segments import IriCalibration, iri_calibration, set_known_iri
from roadwatch.sites import SiteId

routes = Routes()


class MeasuredDepths(BaseModel, extra="forbid"):
    depths: list[MeasuredDepth] = Field(max_length=1000, description="None, to fit again")


class KnownIri(BaseModel, extra="forbid"):
    segment: SiteId = Field(description="The id of a segment of the roughness layer")
    iri_m_per_km: Annotated[float, number(0.1, 30)] | None = Field(description="Null withdraws it")


@routes.post("/v1/calibration/depth", callers=OPERATOR)
def measure_depths(request: Request, body: MeasuredDepths) -> DepthFit:
    """Enter measured depths. Other potholes get an estimate if the jolt proves to predict it."""
    return calibrate_depth(request.town, request.caller.name, body.depths)


@routes.post("/v1/calibration/roughness", callers=OPERATOR)
def measure_roughness(request: Request, body: KnownIri) -> IriCalibration:
    """Enter a segment's measured IRI. It calibrates every device that drives that segment."""
    return set_known_iri(request.town, body.segment, body.iri_m_per_km)


@routes.get("/v1/calibration/roughness", callers=OPERATOR)
def read_roughness_calibration(request: Request) -> IriCalibration:
    """The reference segments, and each calibrated device's scale."""
    return iri_calibration(request.town)
