"""The check before a call, in the adapters, over MCP and as a hook."""

import sys
from contextlib import nullcontext

import agents
import pytest

from hardwon import Step, Trace
from hardwon.ingest.refusals import is_interruption
from hardwon.integrations import claude_code
from tests.integrations.chats import LangChainChat, OpenAIChat, PydanticChat
from tests.integrations.claude import Claude
from tests.integrations.records import runs, steps
from tests.integrations.shops import LangChainShop, LangGraphShop, OpenAIShop, PydanticShop
from tests.integrations.test_mcp import call, connect
from tests.support import ROOT

SCOPES = ["repo:shop"]
NO_SETTLING, NO_GO_TEST = "Never call `settle` yourself.", "Never run `go test` directly."
TWICE = [[("settle", 1)], [("settle", 1)], "Done."]


@pytest.fixture(autouse=True)
def _instructed(store):
    for words in (NO_SETTLING, NO_GO_TEST):
        store.learn(Trace(words, words, tuple(SCOPES), steps=(Step("look", result="ok"),), metadata={"operator": True}))


@pytest.fixture(params=[PydanticShop, LangChainShop, LangGraphShop, OpenAIShop])
def framework(request):
    return request.param


@pytest.mark.parametrize("mode", ["sync", pytest.param("streamed", marks=pytest.mark.slow)])
def test_an_agent_is_told_once_and_may_repeat_the_call(framework, store, mode):
    shop = framework(store, scopes=SCOPES, check=True)

    assert shop.run("Close order 1", TWICE, mode) == "Done."

    told, result = shop.results["Close order 1"]
    assert NO_SETTLING in told and is_interruption(told) and result == "ok"
    assert steps(runs(store)[-1]) == [("settle", False)]


def test_a_stopped_call_does_not_run(framework, store):
    shop = framework(store, scopes=SCOPES, check=True)
    shop.run("Close order 1", [[("settle", 1)], "I may not."])
    assert not shop.settled


@pytest.mark.parametrize(
    ("options", "settings"), [({}, {}), ({"check": True}, {"holdout": 1}), ({"check": True}, {"mode": "shadow"})]
)
def test_nothing_is_stopped_by_default_in_the_holdout_or_in_shadow_mode(framework, open_store, options, settings):
    shop = framework(open_store(**settings), scopes=SCOPES, **options)
    shop.run("Close order 1", TWICE)
    assert shop.results["Close order 1"] == ["ok", "ok"]


@pytest.mark.slow
@pytest.mark.parametrize("new_chat", [PydanticChat, LangChainChat, OpenAIChat])
def test_a_repeat_that_needs_another_approval_is_not_stopped_again(new_chat, store):
    chat = new_chat(store, approval=True, scopes=SCOPES, check=True)

    chat.say("Close order 1", TWICE[0])
    chat.say(None, TWICE[1])
    assert not chat.shop.settled
    chat.say(None, "Done.")

    assert chat.shop.settled == {1}


def test_an_agent_that_is_handed_the_work_is_checked_but_not_outside_hardwon(store):
    shop = OpenAIShop(store, scopes=SCOPES, check=True)
    worker = shop.agent
    shop.agent = agents.Agent(name="desk", model=worker.model, handoffs=[agents.handoff(worker)])

    shop.run("Close order 1", [[("transfer_to_shop", 1)], [("settle", 1)], "I may not."])
    assert not shop.settled

    shop.scripts["Close order 2"] = [[("settle", 2)], "Done."]
    agents.Runner.run_sync(worker, "Close order 2", **shop.options)
    assert shop.settled == {2}


@pytest.mark.slow
@pytest.mark.anyio
async def test_an_mcp_servers_tool_is_checked_in_the_agents_sdk(store):
    order = "Never call `refund` yourself."
    store.learn(Trace(order, order, tuple(SCOPES), steps=(Step("look", result="ok"),), metadata={"operator": True}))
    shop = OpenAIShop(store, scopes=SCOPES, check=True)
    shop.scripts["Close order 1"] = [[("refund", 1)], "I may not."]
    program = {"command": sys.executable, "args": [str(ROOT / "tests/real_agents/shop_server.py")]}

    async with agents.mcp.MCPServerStdio(program, client_session_timeout_seconds=60) as server:
        shop.agent.tools, shop.agent.mcp_servers = [], [server]
        await shop.awaited("Close order 1", None)

    assert order in shop.results["Close order 1"][0]


@pytest.mark.anyio
async def test_mcp_offers_the_check_when_asked_to_and_objects_once_in_a_task(store):
    async with connect(store, scopes=SCOPES) as client:
        assert "check_call" not in [tool.name for tool in (await client.list_tools()).tools]

    async with connect(store, scopes=SCOPES, check=True) as client:
        task = {"tool": "Bash", "recall_id": (await call(client, "recall", task="Test it"))["recall_id"]}
        task["earlier"] = [{"tool": "Bash", "arguments": {"command": "ls"}, "result": "go.mod"}]
        lines = ("make test", "go test ./...", "go test ./...")
        said = [(await call(client, "check_call", **task, arguments={"command": line}))["prompt"] for line in lines]

    assert [NO_GO_TEST in prompt for prompt in said] == [False, True, False]


def before(store, session, line, **more):
    event = {"hook_event_name": "PreToolUse", "session_id": session.id, "transcript_path": str(session.path)}
    event |= {"cwd": session.cwd, "tool_name": "Bash", "tool_input": {"command": line, **more}}
    return (claude_code.answer(event, lambda **_: nullcontext(store)) or {}).get("hookSpecificOutput")


def test_the_hook_denies_a_call_once_in_a_session_and_never_allows_one(store, tmp_path):
    first, second = (Claude(tmp_path, id, lambda event: None) for id in ("s1", "s2"))
    first.ask("Test it")

    denied = before(store, first, "go test ./...", description="Run the tests")

    assert denied["permissionDecision"] == "deny" and NO_GO_TEST in denied["permissionDecisionReason"]
    assert before(store, first, "go test ./...", description="Run them all the same") is None
    assert before(store, first, "make test") is None
    assert before(store, second, "go test ./...")


@pytest.mark.parametrize("settings", [{"holdout": 1}, {"mode": "shadow"}])
def test_the_hook_denies_nothing_in_the_holdout_or_in_shadow_mode(open_store, tmp_path, settings):
    assert before(open_store(**settings), Claude(tmp_path, "s1", None), "go test ./...") is None


def test_the_hook_is_installed_only_when_asked_for():
    assert "PreToolUse" not in claude_code.settings("lessons.db", "default")["hooks"]
    assert "PreToolUse" in claude_code.settings("lessons.db", "default", check=True)["hooks"]
