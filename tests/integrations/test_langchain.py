import pytest
from langchain.agents.middleware import HumanInTheLoopMiddleware, ModelRetryMiddleware
from langchain.tools import ToolRuntime
from langchain_core.messages import ToolMessage
from langchain_core.tools import tool
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.errors import GraphRecursionError
from langgraph.types import Command, interrupt

from hardwon.integrations import graph_runs
from tests.integrations.records import runs, steps
from tests.integrations.shops import REFUSAL, LangChainShop, LangGraphShop, create_agent, refunding
from tests.support import refund_run

THREAD = {"configurable": {"thread_id": "1"}}
ASK = {"messages": [("user", "Settle")]}


@pytest.fixture(autouse=True)
def _nothing_is_kept_of_ended_runs():
    yield
    assert not graph_runs._listener.by_node and not graph_runs._listener._by_id


@pytest.mark.parametrize("pause", ["in the tool", "middleware", "before the node"])
def test_an_interrupt_is_no_failure_and_the_run_resumes(store, pause):
    @tool
    def settle(order: int) -> str:
        """Settles an order."""
        return interrupt("May I?") and "ok"

    shop = LangChainShop(store, judge=lambda state: state["messages"][-1].text == "Done.")
    shop.scripts["Settle"] = [[("settle", 1)], "Done."]
    if pause == "in the tool":
        shop.toolkit = [settle]
    agent = shop.build(
        *[HumanInTheLoopMiddleware({"settle": True})] * (pause == "middleware"),
        interrupt_before=["tools"] if pause == "before the node" else None,
        checkpointer=InMemorySaver(),
    )

    agent.invoke(ASK, THREAD)
    agent.invoke(None if pause == "before the node" else Command(resume={"decisions": [{"type": "approve"}]}), THREAD)

    (record,) = runs(store)
    assert (record.trace.task, record.outcome, steps(record)) == ("Settle", "success", [("settle", False)])


@pytest.mark.parametrize("framework", [LangChainShop, LangGraphShop])
def test_hitting_the_recursion_limit_is_a_failure(store, framework):
    shop = framework(store)
    shop.scripts["Settle"] = [[("settle", 1)]] * 9

    with pytest.raises(GraphRecursionError):
        shop.agent.invoke(ASK, {"recursion_limit": 4})

    assert runs(store)[0].trace.outcome == "failure"


def test_a_stream_that_is_closed_early_gives_no_verdict(store):
    shop = LangChainShop(store)
    shop.scripts["Settle"] = refunding(1)

    stream = shop.agent.stream(ASK)
    next(stream), next(stream), stream.close()

    assert [(record.outcome, record.errors) for record in runs(store)] == [(None, 1)]


def test_an_exception_that_other_middleware_catches_is_no_failure(store):
    shop = LangChainShop(store)
    middleware = [ModelRetryMiddleware(initial_delay=0), shop.memory]
    shop.agent = create_agent(shop.model, shop.toolkit, middleware=middleware)

    shop.run("Refund", [ConnectionError(), *refunding(1)])

    assert [record.outcome for record in runs(store)] == ["success"]


@pytest.mark.parametrize("direct", [False, True])
def test_a_message_inside_a_command_gets_the_hint_unless_it_goes_straight_to_the_user(store, direct):
    @tool(return_direct=direct)
    def refund(order: int, runtime: ToolRuntime):
        """Refunds an order."""
        return Command(update={"messages": [ToolMessage(REFUSAL, tool_call_id=runtime.tool_call_id, status="error")]})

    store.learn(refund_run("r1"))
    shop = LangChainShop(store, scopes=["service:shop"])
    shop.toolkit, shop.scripts["Settle"] = [refund], [[("refund", 1)], "No."]

    message = shop.build().invoke(ASK)["messages"][2]

    assert (message.status, "`settle" in message.text) == ("error", not direct)


def test_an_agent_called_by_a_tool_is_a_run_of_its_own(store):
    shop = LangChainShop(store)
    inner = shop.agent

    @tool
    def delegate(order: int) -> str:
        """Hands an order on."""
        return inner.invoke(ASK)["messages"][-1].text

    shop.toolkit, shop.scripts["Settle"] = [delegate], [[("settle", 1)], "Settled."]
    shop.agent = shop.build()
    shop.run("Delegate", [[("delegate", 1)], "Done."])

    assert [steps(record) for record in runs(store)] == [[("delegate", False)], [("settle", False)]]
