"""What phones call: joining, and posting reports."""

from pydantic import BaseModel, Field

from roadwatch.api.request import Request
from roadwatch.api.routing import ANYONE, DEVICE, Routes
from roadwatch.batches import PostedBatch
from roadwatch.service.access import Enrolment, Name, enrol
from roadwatch.service.ingest import Receipt, accept_batch

routes = Routes()


class Joining(BaseModel):
    invite: str = Field(max_length=200)
    label: Name | None = Field(None, description="What the operator sees, as Bus 12")


@routes.post("/v1/devices", callers=ANYONE, status=201)
def enrol_device(request: Request, body: Joining) -> Enrolment:
    """Exchange an invite for a device's own token."""
    return enrol(request.town, body.invite, body.label)


@routes.post("/v1/reports", callers=DEVICE, takes=PostedBatch)
def post_reports(request: Request) -> Receipt:
    """Store reports of damage and the track that was driven.

    The body may be gzipped. A repeat adds nothing, and one bad report does not sink the others.
    """
    return accept_batch(request.town, request.caller.device_id, request.json())
