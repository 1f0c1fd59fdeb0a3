"""Generated requests, valid and not, against every route in the OpenAPI schema."""

import os

import schemathesis
from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st
from schemathesis import GenerationMode

from prefixwatch.service.app import create_app
from tests.support.records import record, send

EXAMPLES = int(os.environ.get("PREFIXWATCH_TEST_EXAMPLES", 8))


def test_no_generated_request_gets_a_server_error(service, api):
    send(api, [record(n, template="a", task="t", cache_write=5) for n in range(3)])
    app = create_app(service)
    schema = schemathesis.openapi.from_dict(app.openapi())
    operations = [result.ok() for result in schema.get_all_operations()]
    assert len(operations) > 10
    for operation in operations:
        modes = [operation.as_strategy(generation_mode=mode) for mode in GenerationMode]

        @settings(
            max_examples=EXAMPLES, suppress_health_check=list(HealthCheck), phases=[Phase.generate]
        )
        @given(st.one_of(modes))
        def check(case):
            reply = case.call(app=app, base_url="http://localhost")
            assert reply.status_code < 500, reply.text
            # A guard that refused everything would leave the routes untried.
            assert reply.status_code not in (401, 403), reply.text

        check()
