"""Requests generated from the OpenAPI document, valid and not."""

import os
from collections import Counter

import hypothesis
import pytest
import schemathesis

from tests.server.seeding import seed
from tests.server.support import Api

EXAMPLES = int(os.environ.get("HARDWON_TEST_EXAMPLES", "5"))


@pytest.mark.slow
def test_schemathesis_finds_no_5xx(store):
    api = Api(store)
    ids, schema = seed(api, store.tenant), schemathesis.openapi.from_dict(api.app.openapi())
    modes, statuses = schemathesis.GenerationMode, Counter()
    operations = [result.ok() for result in schema.get_all_operations()]
    for operation in operations:
        valid = operation.as_strategy(generation_mode=modes.POSITIVE)
        has_input = operation.body or operation.query
        cases = valid | operation.as_strategy(generation_mode=modes.NEGATIVE) if has_input else valid

        @hypothesis.settings(
            max_examples=EXAMPLES, phases=["generate"], suppress_health_check=list(hypothesis.HealthCheck)
        )
        @hypothesis.given(cases, hypothesis.strategies.booleans())
        def probe(case, with_real_ids):
            if with_real_ids and case.path_parameters:  # made-up ids would all end at 404
                case.path_parameters = {name: ids[name] for name in case.path_parameters}
            request = case.as_transport_kwargs(base_url=str(api.base_url), headers=api.as_role("admin"))
            answer = api.request(**as_httpx(request))
            statuses[answer.status_code] += 1
            assert answer.status_code < 500, answer.text

        probe()
    assert statuses[200] > len(operations) and statuses[400] and not statuses[401]


def as_httpx(request):
    request.pop("cookies", None)
    if isinstance(request.get("data"), str | bytes):
        request["content"] = request.pop("data")
    request["headers"] = {name: str(value).encode("latin-1") for name, value in request["headers"].items()}
    return request
