"""hardwon as middleware of a LangChain agent, and in a hand-built LangGraph graph."""

from collections.abc import Awaitable, Callable
from dataclasses import replace
from functools import partial
from itertools import takewhile
from typing import Any

from hardwon.budgets import TASK_TOKENS
from hardwon.errors import needs_extra
from hardwon.integrations import graph_runs
from hardwon.integrations.recording import Judge, Recorder, Scopes, Stores, Subject, Wiring
from hardwon.live import current
from hardwon.live.dialogue import Place
from hardwon.live.guard import spared
from hardwon.live.threads import Bridge, in_thread
from hardwon.live.tools import with_hint

with needs_extra("langchain"):
    from langchain.agents.middleware import AgentMiddleware, ModelRequest, ModelResponse, ToolCallRequest
    from langchain_core.messages import (
        AIMessage,
        AnyMessage,
        BaseMessage,
        HumanMessage,
        SystemMessage,
        ToolCall,
        ToolMessage,
    )
    from langgraph.config import get_config
    from langgraph.errors import GraphBubbleUp
    from langgraph.runtime import get_runtime
    from langgraph.types import Command

__all__ = ["HardwonMiddleware"]

ToolResult = ToolMessage | Command[Any]


class HardwonMiddleware(AgentMiddleware[Any, Any, Any]):
    """`create_agent(..., middleware=[HardwonMiddleware(store, scopes=[...])])`, first in the list.

    In a graph of your own, call `prompt` in the model's node, and give `ToolNode` the two `wrap_tool_call` methods.
    `store`, `scopes` and `subject` may be functions of the `Runtime`. `judge` is given the graph's final state.
    """

    def __init__(
        self,
        store: Stores,
        *,
        scopes: Scopes = (),
        subject: Subject = None,
        judge: Judge | None = None,
        budget_tokens: int = TASK_TOKENS,
        check: bool = False,
    ) -> None:
        self._wiring = Wiring(store, scopes, subject, judge, budget_tokens, check)

    def prompt(self, state: Any) -> str:
        """What earlier runs taught about this invocation's task, or "". `state` has `messages`, or is the task."""
        return _all_cards(self._join(state)[0], state)

    async def aprompt(self, state: Any) -> str:
        return _all_cards((await in_thread(self._join, state, Bridge()))[0], state)

    def run_id(self, state: Any) -> str | None:
        """The id of the run that recently returned this state, for `store.record_outcome`. None if not recorded."""
        return self._wiring.run_id(next((message.id for message in reversed(graph_runs.messages_in(state))), None))

    def wrap_model_call(
        self, request: ModelRequest[Any], handler: Callable[[ModelRequest[Any]], ModelResponse[Any]]
    ) -> ModelResponse[Any]:
        return handler(_instructed(request, self._join(request.state)[0]))

    async def awrap_model_call(
        self, request: ModelRequest[Any], handler: Callable[[ModelRequest[Any]], Awaitable[ModelResponse[Any]]]
    ) -> ModelResponse[Any]:
        recorder, _ = await in_thread(self._join, request.state, Bridge())
        return await handler(_instructed(request, recorder))

    def wrap_tool_call(self, request: ToolCallRequest, handler: Callable[[ToolCallRequest], ToolResult]) -> ToolResult:
        call = _Call(request, *self._join(request.state))
        if call.is_checked and (objection := call.objection()):
            return objection
        try:
            with current.hidden():
                result = handler(request)
        except Exception as error:
            call.raised(error)
            raise
        return call.returned(result)

    async def awrap_tool_call(
        self, request: ToolCallRequest, handler: Callable[[ToolCallRequest], Awaitable[ToolResult]]
    ) -> ToolResult:
        call = _Call(request, *await in_thread(self._join, request.state, Bridge()))
        if call.is_checked and (objection := await in_thread(call.objection)):
            return objection
        try:
            with current.hidden():
                result = await handler(request)
        except Exception as error:
            await in_thread(call.raised, error)
            raise
        return await in_thread(call.returned, result)

    def _join(self, state: Any, bridge: Bridge | None = None) -> tuple[Recorder, int]:
        """This invocation's recorder, started if need be, and the batch of a call made now."""
        with spared("this run"):
            run, turn = graph_runs.here()
            run.bridge = run.bridge or bridge
            recorder = run.recorder(
                self._wiring, lambda: self._wiring.start(get_runtime(), _place(state), current.task())
            )
            recorder.hear(_said(state))
            for call, answer in _latest_errors(state):
                recorder.refused(call["id"], call["name"], call["args"], answer.content)
            return recorder, recorder.batch(turn)
        return Recorder(None), 0


class _Call:
    def __init__(self, request: ToolCallRequest, recorder: Recorder, batch: int) -> None:
        call = request.tool_call
        self._step = partial(recorder.step, call["name"], call["args"], batch=batch)
        self._id = call["id"]
        recorder.calls.add(self._id)
        self._is_for_the_model = not (request.tool and request.tool.return_direct)
        self._check, self._name = partial(recorder.check, call["name"], call["args"]), call["name"]
        self.is_checked = recorder.checks and self._is_for_the_model

    def objection(self) -> ToolMessage | None:
        said = self._check()
        return ToolMessage(said, tool_call_id=self._id, name=self._name, status="error") if said else None

    def raised(self, error: Exception) -> None:
        if not isinstance(error, GraphBubbleUp):
            self._step(error=error, hint=False)

    def returned(self, result: ToolResult) -> ToolResult:
        with spared("a step"):
            return self._with_hint(result) if isinstance(result, ToolMessage) else self._in_command(result)
        return result

    def _with_hint(self, message: ToolMessage) -> ToolMessage:
        failed = message.status == "error" or None
        hint = self._step(message.content, failed=failed, hint=self._is_for_the_model)
        return message.model_copy(update={"content": _extended(message, hint)}) if hint else message

    def _in_command(self, command: Any) -> Any:
        """A tool that updates the state answers with a message inside a `Command`, or with a list of either."""
        if isinstance(command, ToolMessage):
            return self._with_hint(command) if command.tool_call_id == self._id else command
        if isinstance(command, list):
            return [self._in_command(item) for item in command]
        if isinstance(command, Command) and isinstance(command.update, dict) and "messages" in command.update:
            return replace(command, update={**command.update, "messages": self._in_command(command.update["messages"])})
        return command


def _asked(state: Any) -> list[HumanMessage]:
    return [message for message in graph_runs.messages_in(state) if isinstance(message, HumanMessage)]


def _said(state: Any) -> list[str]:
    return [state] if isinstance(state, str) else [str(message.text) for message in _asked(state)]


def _latest_errors(state: Any) -> list[tuple[ToolCall, ToolMessage]]:
    """Other middleware answers with one in a tool's place when a person rejects the call."""
    messages = graph_runs.messages_in(state)
    answers = list(takewhile(lambda message: isinstance(message, ToolMessage), reversed(messages)))
    reply = messages[-len(answers) - 1] if len(answers) < len(messages) else None
    errors = {each.tool_call_id: each for each in answers if isinstance(each, ToolMessage) and each.status == "error"}
    calls = reply.tool_calls if isinstance(reply, AIMessage) else []
    return [(call, errors[call["id"]]) for call in calls if call["id"] and call["id"] in errors]


def _place(state: Any) -> Place:
    """A turn is known by its user's message. One that is resumed follows itself, and a new one the one before."""
    ids = [message.id for message in _asked(state)[-2:] if message.id]
    if not ids and (thread := get_config().get("configurable", {}).get("thread_id")):
        ids = [f"{thread} {_said(state)[-1:]}"]
    return Place(_said(state), after=ids[::-1], marks=ids[-1:])


def _all_cards(recorder: Recorder, state: Any) -> str:
    """A graph of the user's own takes one text, so later messages' cards go at its end."""
    return "\n\n".join(dict.fromkeys(filter(None, [recorder.prompt, *map(recorder.note, _said(state))])))


def _extended(message: BaseMessage, text: str) -> Any:
    """Blocks stay blocks, with their cache markers."""
    content = message.content
    return with_hint(content, text) if isinstance(content, str) else [*content, {"type": "text", "text": text}]


def _with_note(message: AnyMessage, recorder: Recorder) -> AnyMessage:
    note = recorder.note(str(message.text)) if isinstance(message, HumanMessage) else ""
    return message.model_copy(update={"content": _extended(message, note)}) if note else message


def _instructed(request: ModelRequest[Any], recorder: Recorder) -> ModelRequest[Any]:
    request = request.override(messages=[_with_note(message, recorder) for message in request.messages])
    if not (prompt := recorder.prompt):
        return request
    system = request.system_message
    extended = system.model_copy(update={"content": _extended(system, prompt)}) if system else SystemMessage(prompt)
    return request.override(system_message=extended)
