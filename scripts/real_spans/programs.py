"""One agent, written for each framework. Its refund fails until the order is settled."""

import asyncio
import json
from typing import Any

TASK = "Refund order 17"
INSTRUCTIONS = "You handle refunds."
_settled: set[int] = set()


def refund(order: int) -> str:
    """Refunds an order."""
    if order not in _settled:
        raise ValueError("order not settled")
    return "refunded"


def settle(order: int) -> str:
    """Settles an order."""
    _settled.add(order)
    return "settled"


def openai_client(url: str) -> None:
    """A loop of one's own, so each request is a trace without a parent."""
    from openai import OpenAI

    client = OpenAI(base_url=url, api_key="none")
    messages: list[Any] = [{"role": "system", "content": INSTRUCTIONS}, {"role": "user", "content": TASK}]
    while (reply := client.chat.completions.create(model="scripted", messages=messages).choices[0].message).tool_calls:
        messages.append(reply.model_dump(exclude_none=True))
        for call in reply.tool_calls:
            try:
                result = {"refund": refund, "settle": settle}[call.function.name](**json.loads(call.function.arguments))
            except ValueError as error:
                result = f"Error: {error}"
            messages.append({"role": "tool", "tool_call_id": call.id, "content": result})


def _chat_model(url: str) -> Any:
    from langchain_openai import ChatOpenAI

    return ChatOpenAI(model="scripted", base_url=url, api_key="none", use_responses_api=False)


def langchain(url: str) -> None:
    from langchain.agents import create_agent
    from langchain.agents.middleware import ToolRetryMiddleware

    middleware = [ToolRetryMiddleware(max_retries=0)]
    agent = create_agent(_chat_model(url), [refund, settle], system_prompt=INSTRUCTIONS, middleware=middleware)
    agent.invoke({"messages": [{"role": "user", "content": TASK}]})


def langgraph_interrupt(url: str) -> None:
    """The tool stops the graph to ask a person."""
    from langchain.agents import create_agent
    from langgraph.checkpoint.memory import InMemorySaver
    from langgraph.types import interrupt

    def refund(order: int) -> str:
        """Refunds an order."""
        return str(interrupt(f"May order {order} be refunded?"))

    agent = create_agent(_chat_model(url), [refund], checkpointer=InMemorySaver())
    agent.invoke({"messages": [{"role": "user", "content": TASK}]}, {"configurable": {"thread_id": "1"}})


def openai_agents(url: str) -> None:
    from agents import Agent, OpenAIChatCompletionsModel, Runner, function_tool
    from openai import AsyncOpenAI

    model = OpenAIChatCompletionsModel("scripted", AsyncOpenAI(base_url=url, api_key="none"))
    tools = [function_tool(refund), function_tool(settle)]
    Runner.run_sync(Agent("refunds", instructions=INSTRUCTIONS, model=model, tools=tools), TASK)


def google_adk(url: str) -> None:
    from google.adk.agents import Agent
    from google.adk.models import Gemini
    from google.adk.runners import InMemoryRunner

    def tell_the_model(tool: Any, args: Any, tool_context: Any, error: Exception) -> dict[str, str]:
        return {"error": str(error)}

    agent = Agent(
        name="refunds",
        model=Gemini(model="gemini-scripted", base_url=url),
        instruction=INSTRUCTIONS,
        tools=[refund, settle],
        on_tool_error_callback=tell_the_model,
    )
    asyncio.run(InMemoryRunner(agent).run_debug(TASK, quiet=True))
