"""Values that generated requests seldom put into an otherwise valid call."""

import json

import pytest

from tests.server.seeding import seed

AWKWARD = ["a\0b", "a\ud800", 10**30, {"k\ud800": [float("inf"), "\0"]}]


def valid_calls(ids):
    question = {"task_type": "plan", "inputs": 1, "subject": "ada", "verifiers": ["eye"]}
    card, advisory = f"/v1/cards/{ids['card_id']}", f"/v1/advisories/{ids['advisory_id']}"
    return {
        "/v1/recall": {"task": "Open the vault"},
        "/v1/recall-error": {"tool": "refund", "error": "409", "arguments": {}, "recall_id": "r"},
        "/v1/feedback": {"recall_id": ids["recall_id"], "success": True},
        "/v1/cards": {"text": "Use v2.", "scope": "general"},
        f"{card}/archive": {"reason": "old"},
        "/v1/learn": {"id": "r", "task": "Go", "subject": "ada", "metadata": {}, "messages": []},
        "/v1/decisions/lookup": question,
        "/v1/tasks": {**question, "task_id": "open"},
        "/v1/tasks/open/verdicts": {"output": 1, "verifier": "eye", "passed": True, "reason": "fine"},
        "/v1/tasks/open/finalize": {"output": 1},
        "/v1/settlements": ids["key"].feedback(ids["task_id"], "GOOD").model_dump(),
        "/v1/aggregate": {"run_id": "r", "outputs": {"one": {"answer": "a"}}},
        "/v1/advisories": {"changes": {"topk": 2}, "reason": "why", "policy_id": "p", "task_type": "plan"},
        f"{advisory}/reject": {"reason": "no"},
        "/api/knowledge/export": {"task_type": "plan"},
        "/v1/tokens": {"role": "read", "name": "ci"},
    }


@pytest.mark.slow
def test_no_field_makes_a_call_fail_with_a_5xx(api):
    failed = []
    for path, body in valid_calls(seed(api, api.store.tenant)).items():
        for sent in [*({**body, name: value} for name in body for value in AWKWARD), body]:
            answer = api.post(path, content=json.dumps(sent), headers={"Content-Type": "application/json"})
            failed += [(path, sent)] if answer.status_code >= 500 else []
    assert failed == []


@pytest.mark.slow
def test_no_filter_makes_a_listing_fail_with_a_5xx(api):
    seed(api, api.store.tenant)
    failed = []
    for path, methods in api.app.openapi()["paths"].items():
        for parameter in methods.get("get", {}).get("parameters", ()):
            for value in ("a\0b", "0001-01-01T00:00:00+23:00", str(2**31 - 1)) if "{" not in path else ():
                answer = api.get(path, params={parameter["name"]: value})
                failed += [(path, parameter["name"], value)] if answer.status_code >= 500 else []
    assert failed == []
