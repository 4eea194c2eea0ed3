import os
import sys

import pytest
from mcp import Client, StdioServerParameters

from hardwon import HardwonError
from hardwon.decisions import Verifier
from hardwon.integrations.mcp import build_server
from tests.server.support import Api
from tests.support import refund_run

pytestmark = pytest.mark.anyio

LESSON = "Run the tests with bin/test."


def connect(store, **options):
    return Client(build_server(lambda ctx, write: store, **options))


async def call(client, name, **arguments):
    result = await client.call_tool(name, arguments)
    assert not result.is_error, result.content
    return result.structured_content


@pytest.mark.slow
async def test_every_tool_works_over_stdio(store, location, tmp_path):
    store.learn(refund_run("r1"))
    store.decisions.decide("sum", {"a": 1}, executor=lambda request: {"sum": 1}, verifiers={"v": lambda i, o: True})
    (folder := tmp_path / "shop").mkdir()
    line = ["-m", "hardwon", "--db", location, "mcp"]
    server = StdioServerParameters(command=sys.executable, args=line, cwd=folder, env=dict(os.environ))

    async with Client(server) as client:
        tools = (await client.list_tools()).tools
        card = await call(client, "add_lesson", text=LESSON)
        recall = await call(client, "recall", task="Run the tests")
        hint = await call(client, "recall_error", tool="refund", error="409 order not settled", scopes=["service:shop"])
        first = await call(client, "report_outcome", recall_id=recall["recall_id"], success=True)
        repeat = await call(client, "report_outcome", recall_id=recall["recall_id"], success=True)
        known = await call(client, "lookup_decision", task_type="sum", inputs={"a": 1})
        unknown = await call(client, "lookup_decision", task_type="product", inputs={"a": 1})

    assert [bool(tool.description and tool.output_schema) for tool in tools] == [True] * 5
    assert card["scope"] == "repo:shop"
    assert LESSON in recall["prompt"]
    assert "settle" in hint["prompt"]
    assert (first["counted"], repeat["counted"], store.cards.get(card["id"]).successes) == (True, False, 1)
    assert [(hit["hit_type"], hit["reuse_payload"]) for hit in known["hits"]] == [("Exact", {"sum": 1})]
    assert unknown["hits"] == []


async def test_an_agents_lesson_waits_for_approval(open_store):
    store = open_store(mode="approve")
    async with connect(store, scopes=["repo:shop"]) as client:
        card = await call(client, "add_lesson", text=LESSON)
        before = await call(client, "recall", task="Run the tests")
        store.cards.approve(card["id"])
        after = await call(client, "recall", task="Run the tests")

    assert (card["status"], before["prompt"]) == ("pending", "")
    assert LESSON in after["prompt"]


async def test_an_agent_cannot_bring_back_what_a_person_archived(store):
    async with connect(store, scopes=["repo:shop"]) as client:
        store.cards.archive((await call(client, "add_lesson", text=LESSON))["id"])

        assert (await call(client, "add_lesson", text=LESSON))["status"] == "archived"


@pytest.mark.parametrize(
    ("name", "arguments", "cause"),
    [
        ("recall", {"task": "x", "scopes": ["shop"]}, "is not a scope"),
        ("recall", {"task": "x", "budget_tokens": -1}, "budget_tokens"),
        ("add_lesson", {"text": LESSON}, "pass a scope"),
        ("add_lesson", {"text": " ", "scope": "general"}, "needs some text"),
        ("report_outcome", {"recall_id": "nope", "success": True}, "no recall 'nope'"),
        ("lookup_decision", {"task_type": "t", "inputs": {}, "options": {"subject": "x"}}, "no option 'subject'"),
    ],
)
async def test_bad_input_is_a_tool_error_that_names_the_cause(store, name, arguments, cause):
    async with connect(store) as client:
        result = await client.call_tool(name, arguments)

    assert result.is_error
    assert cause in result.content[0].text


async def test_each_call_asks_for_its_own_store_and_may_be_refused(store):
    store.for_tenant("a").cards.add(LESSON, scope="repo:shop")
    tenants = iter("ab")

    def store_for(ctx, *, write):
        assert ctx.request_id
        if write:
            raise HardwonError("This token may only read.")
        return store.for_tenant(next(tenants))

    async with Client(build_server(store_for, scopes=["repo:shop"])) as client:
        prompts = [(await call(client, "recall", task="Run the tests"))["prompt"] for _ in "ab"]
        added = await client.call_tool("add_lesson", {"text": LESSON})
        reported = await client.call_tool("report_outcome", {"recall_id": "x", "success": True})

    assert [LESSON in prompt for prompt in prompts] == [True, False]
    assert all(result.is_error and "may only read" in result.content[0].text for result in (added, reported))


async def test_a_decision_is_found_under_the_terms_that_it_was_made_on(store):
    terms, panel = {"output_schema": {"type": "object"}}, {"v": Verifier(lambda i, o: True, version="2")}
    store.decisions.decide("sum", {"a": 1}, executor=lambda request: {"sum": 1}, verifiers=panel, **terms)
    question = {"task_type": "sum", "inputs": {"a": 1}}

    async with connect(store) as client:
        same = await call(client, "lookup_decision", **question, options=terms, verifier_versions={"v": "2"})
        other = await call(client, "lookup_decision", **question)

    assert [hit["hit_type"] for hit in same["hits"]] == ["Exact"]
    assert "Exact" not in [hit["hit_type"] for hit in other["hits"]]


@pytest.mark.parametrize("decided_for", ['{"a": 1}', {"a": 1}])
async def test_inputs_that_come_as_json_text_find_the_text_and_the_value_that_it_holds(store, decided_for):
    store.decisions.decide("sum", decided_for, executor=lambda request: {"sum": 1}, verifiers={"v": lambda i, o: True})

    async with connect(store) as client:
        found = await call(client, "lookup_decision", task_type="sum", inputs='{"a": 1}')

    assert [hit["hit_type"] for hit in found["hits"]] == ["Exact"]


@pytest.mark.parametrize(
    ("origin", "status"),
    [
        (None, 200),
        ("http://localhost:6274", 200),
        ("https://tools.example.com", 200),
        ("https://other.example.com", 403),
        ("http://localhost.example.com", 403),
        ("http://testserver", 403),
        ("null", 403),
    ],
)
def test_over_http_a_page_of_a_foreign_origin_is_refused(store, origin, status):
    headers = {"Accept": "application/json, text/event-stream"} | ({"Origin": origin} if origin else {})

    with Api(store, mcp_origins=["https://tools.example.com/"]) as api:
        answer = api.post("/mcp", json={"jsonrpc": "2.0", "id": 1, "method": "tools/list"}, headers=headers)

    assert answer.status_code == status
