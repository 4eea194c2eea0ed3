"""The real commands, with the real OpenTelemetry exporter and MCP client."""

import asyncio
import json
import re
import subprocess
import sys

import httpx2
import pytest
from mcp import Client as McpClient
from mcp.client.streamable_http import streamable_http_client
from opentelemetry.exporter.otlp.proto.http import Compression
from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
from opentelemetry.sdk.resources import Resource
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import BatchSpanProcessor

import hardwon
from hardwon.client import AccessDenied, Client
from tests.server.seeding import MARK
from tests.server.support import bearer, eventually, serving, token_for
from tests.support import printed_by, refund_run

FIRST_TOKEN = re.compile(r"^hw_\w+$", re.M)
QUICK = {"HARDWON_SERVER_SPAN_GRACE_SECONDS": 0, "HARDWON_SERVER_POLL_SECONDS": 0.05}


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    location = tmp_path_factory.mktemp("served") / "store.db"
    with serving(location, env=QUICK) as server:
        server.location = location
        yield server


@pytest.mark.slow
def test_an_instrumented_agent_teaches_through_the_real_exporter(server):
    token = token_for(server.location, "write", "otel")
    exporter = OTLPSpanExporter(f"{server.url}/v1/traces", headers=bearer(token), compression=Compression.Gzip)
    provider = TracerProvider(resource=Resource({"hardwon.scopes": "service:shop"}), shutdown_on_exit=False)
    provider.add_span_processor(BatchSpanProcessor(exporter, max_export_batch_size=2))
    span = provider.get_tracer("agent").start_as_current_span

    def call(tool, result):
        with span(tool, attributes={"gen_ai.tool.name": tool, "gen_ai.tool.call.arguments": '{"order": 17}'}) as step:
            if isinstance(result, Exception):
                raise result
            step.set_attribute("gen_ai.tool.call.result", result)

    with span("agent", attributes={"gen_ai.operation.name": "invoke_agent"}) as root:
        with pytest.raises(RuntimeError):
            call("refund", RuntimeError("409 order not settled"))
        call("settle", "ok")
        call("refund", "refunded")
    provider.shutdown()
    with Client(server.url, token=token) as client:
        (run,) = eventually(lambda: client.traces.list(status="learned"))
        assert (run.id, run.steps, run.errors) == (f"{root.get_span_context().trace_id:032x}", 3, 1)
        assert "settle" in client.recall("Refund order 5", scopes=["service:shop"]).prompt


def test_mcp_serves_each_token_its_own_tenant_and_role(server):
    async def call(token, tool, **arguments):
        async with (
            httpx2.AsyncClient(headers=bearer(token), timeout=60) as http,
            McpClient(streamable_http_client(f"{server.url}/mcp", http_client=http)) as client,
        ):
            return await client.call_tool(tool, arguments)

    writer, reader, stranger = (token_for(server.location, *t) for t in (("write", "A"), ("read", "A"), ("write", "B")))
    lesson, question = {"text": "Run the tests with bin/test.", "scope": "repo:shop"}, {"scopes": ["repo:shop"]}
    refused = asyncio.run(call(reader, "add_lesson", **lesson))
    assert refused.is_error and "write role" in refused.content[0].text
    assert not asyncio.run(call(writer, "add_lesson", **lesson)).is_error
    ours, theirs = (
        asyncio.run(call(token, "recall", task="Run the tests", **question)) for token in (reader, stranger)
    )
    assert "bin/test" in ours.structured_content["prompt"] and theirs.structured_content["prompt"] == ""


def test_tokens_are_made_listed_and_revoked_on_the_command_line(server):
    tokens = ("--db", server.location, "--tenant", "ops", "tokens")
    secret = printed_by(*tokens, "create", "--role", "read", "--name", "grafana")
    with Client(server.url, token=secret) as client:
        assert client.status().tenant == "ops"
        (listed,) = json.loads(printed_by(*tokens, "list", "--json"))
        assert (listed["role"], listed["name"]) == ("read", "grafana")
        printed_by(*tokens, "revoke", listed["id"])
        with pytest.raises(AccessDenied):
            client.status()


@pytest.mark.slow
def test_two_servers_print_one_token_lose_nothing_to_a_kill_and_end_cleanly(new_location):
    location = new_location("postgresql", migrated=False)
    with serving(location, "--no-worker", wait=False) as one, serving(location, "--no-worker") as two:
        one.wait_until_ready()
        (token,) = FIRST_TOKEN.findall(one.output + two.output)
        with Client(one.url, token=token) as client:
            client.submit({**refund_run("r1"), "task": MARK})
        one.kill()
        worker = subprocess.Popen([sys.executable, "-m", "hardwon", "--db", location, "worker"])
        try:
            with Client(two.url, token=token) as client:
                eventually(lambda: client.traces.get("r1").status == "learned")
                with pytest.raises(hardwon.NotFound):
                    client.cards.get(MARK)
            worker.terminate()
            assert worker.wait(60) == two.stop() == 0
        finally:
            worker.kill()
            worker.wait()
        lines = [json.loads(line) for line in two.output.splitlines() if line.startswith("{")]
        assert len(two.output.splitlines()) - len(lines) in (0, 2)  # the first token and its announcement
        assert any(line.get("route") == "/v1/cards/{card_id}" and line["tenant"] == "default" for line in lines)
        assert MARK not in one.output + two.output and token not in str(lines)
