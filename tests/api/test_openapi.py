from contextlib import suppress

import pytest
import schemathesis
from hypothesis import given, settings
from hypothesis.errors import Unsatisfiable
from schemathesis import GenerationMode

from roadwatch.api.openapi import openapi_document
from roadwatch.api.routes import load_routes
from roadwatch.service import access
from tests.support.sites import add_site
from tests.support.web import serving


def test_the_document_is_valid_and_describes_a_report():
    document = openapi_document(load_routes())
    schemathesis.openapi.from_dict(document).validate()
    reports = document["components"]["schemas"]["PostedBatch"]["properties"]["reports"]
    assert reports["anyOf"][0]["items"]["required"] == ["lat", "lon", "type", "confidence"]


@pytest.mark.parametrize(
    ("town", "role"),
    [("sqlite", "operator"), ("mysql", "operator"), ("mysql", "device")],
    indirect=["town"],
)
def test_no_generated_request_breaks_the_server(town, role):
    add_site(town)
    invite = access.add_invite(town).code
    key = (
        access.enrol(town, invite).token
        if role == "device"
        else access.add_key(town, "the fuzzer").key
    )
    own = {
        f"{route.method} {route.path}"
        for route in load_routes()
        if role in route.callers or "anyone" in route.callers
    } - {"GET /v1/openapi.json"}  # schemathesis leaves out the document that it reads
    with serving(town) as url:
        schema = schemathesis.openapi.from_url(f"{url}/v1/openapi.json")
        operations = [
            found.ok() for found in schema.get_all_operations() if found.ok().label in own
        ]
        assert len(operations) == len(own)
        for operation in operations:
            _try(operation.as_strategy(generation_mode=GenerationMode.POSITIVE), key)
            with suppress(Unsatisfiable):  # a route that takes no input cannot be given a wrong one
                _try(operation.as_strategy(generation_mode=GenerationMode.NEGATIVE), key)


def _try(cases, key):
    @given(cases)
    @settings(max_examples=6)
    def attempt(case):
        reply = case.call(headers={"Authorization": f"Bearer {key}"})
        assert reply.status_code < 500, case.as_curl_command()

    attempt()
