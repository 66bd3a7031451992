"""Lets the stock Sensor Logger app feed the API."""

from roadwatch.api.request import Reply, Request
from roadwatch.api.routing import DEVICE, Routes
from roadwatch.formats.recordings.pushes import Push
from roadwatch.service.pushes import accept_push

routes = Routes()

SHOW_THE_USER = 499  # the app's own status for that


@routes.post("/v1/sensor-logger", callers=DEVICE, token_in_query=True, content_type="text/plain")
def post_push(request: Request, body: Push) -> Reply:
    """One message of Sensor Logger's HTTP push, with Gravity and Location switched on.

    Messages may repeat, or come out of order. Every five minutes they become a recording job.
    """
    advice = accept_push(request.town, request.caller.device_id, body)
    return Reply((advice or "stored").encode(), "text/plain", SHOW_THE_USER if advice else 200)
