"""Stops a call in the OpenAI Agents SDK. Only a guardrail on the tool itself can, so tools are given one.

It is the same object for every tool and run, and does nothing outside a run that checks its calls.
"""

from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

from hardwon.errors import needs_extra

with needs_extra("openai-agents"):
    from agents import Agent, FunctionTool, ToolGuardrailFunctionOutput, ToolInputGuardrail, ToolInputGuardrailData
    from agents.mcp import MCPServer
    from agents.tool_context import ToolContext

Check = Callable[[ToolContext[Any]], Awaitable[str]]

_check: ContextVar[Check | None] = ContextVar("hardwon_check", default=None)


async def _object(data: ToolInputGuardrailData) -> ToolGuardrailFunctionOutput:
    check = _check.get()
    objection = await check(data.context) if check else ""
    return ToolGuardrailFunctionOutput.reject_content(objection) if objection else ToolGuardrailFunctionOutput.allow()


_GUARDRAIL: ToolInputGuardrail[Any] = ToolInputGuardrail(_object, name="hardwon")


@contextmanager
def checking(check: Check | None) -> Iterator[None]:
    token = _check.set(check)
    try:
        yield
    finally:
        _check.reset(token)


def equip(agent: Agent[Any]) -> None:
    """After the user's own guardrails, which so still see every call."""
    holders: list[FunctionTool | MCPServer] = [tool for tool in agent.tools if isinstance(tool, FunctionTool)]
    holders += agent.mcp_servers
    for holder in holders:
        theirs = holder.tool_input_guardrails or []
        if _GUARDRAIL not in theirs:
            holder.tool_input_guardrails = [*theirs, _GUARDRAIL]
