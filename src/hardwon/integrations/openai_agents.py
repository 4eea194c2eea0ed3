"""hardwon around the OpenAI Agents SDK's runner."""

import asyncio
import inspect
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import aclosing, contextmanager
from dataclasses import replace
from functools import partial
from typing import Any

from hardwon.budgets import TASK_TOKENS
from hardwon.errors import needs_extra
from hardwon.ingest.conversation import text_of
from hardwon.integrations import openai_checks
from hardwon.integrations.recording import Judge, Recorder, Scopes, Stores, Subject, Wiring
from hardwon.live import current
from hardwon.live.dialogue import Place
from hardwon.live.guard import spared
from hardwon.live.threads import in_thread
from hardwon.live.tools import with_hint

with needs_extra("openai-agents"):
    from agents import Agent, RunContextWrapper, Runner, RunResult, RunResultStreaming, RunState, TResponseInputItem
    from agents.exceptions import InputGuardrailTripwireTriggered, MCPToolCancellationError, UserError
    from agents.lifecycle import RunHooksBase
    from agents.run_config import CallModelData, ModelInputData, ToolErrorFormatterArgs
    from agents.tool import Tool, default_tool_error_function
    from agents.tool_context import ToolContext

__all__ = ["HardwonRunner"]

Input = str | list[TResponseInputItem] | RunState[Any]

# A request that a guardrail turned away says nothing of how the agent works.
_NOT_THE_AGENTS_DOING = (InputGuardrailTripwireTriggered, MCPToolCancellationError, asyncio.CancelledError)


class HardwonRunner:
    """Stands in for `Runner`, and takes the same keywords. Your own hooks, input filter and error formatter still run.

    `store`, `scopes` and `subject` may be functions of the run's `context`. `judge` is given the run's result.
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

    def run_id(self, result: RunResult | RunResultStreaming) -> str | None:
        """The id of a result's run, for `store.record_outcome`. None if the run was not recorded."""
        return getattr(result, "_hardwon_run_id", None)

    async def run(self, starting_agent: Agent[Any], input: Input, **options: Any) -> RunResult:
        run = _Run(self._wiring, input, options)
        try:
            with run.entered(starting_agent):
                result = await Runner.run(starting_agent, input, **run.options)
        except BaseException as error:
            await in_thread(run.raised, error)
            raise
        await run.areturned(result)
        return result

    def run_sync(self, starting_agent: Agent[Any], input: Input, **options: Any) -> RunResult:
        run = _Run(self._wiring, input, options)
        try:
            with run.entered(starting_agent):
                result = Runner.run_sync(starting_agent, input, **run.options)
        except BaseException as error:
            run.raised(error)
            raise
        run.returned(result)
        return result

    def run_streamed(self, starting_agent: Agent[Any], input: Input, **options: Any) -> RunResultStreaming:
        """The run is submitted when `stream_events()` ends, since that is where the SDK raises its errors."""
        run = _Run(self._wiring, input, options)
        with run.entered(starting_agent):
            result = Runner.run_streamed(starting_agent, input, **run.options)
        result.stream_events = partial(run.stream, result, result.stream_events)  # type: ignore[method-assign]
        return result


class _Run(RunHooksBase[Any, Any]):
    """Hooks see the calls, the error formatter sees their exceptions, and the input filter talks to the model."""

    def __init__(self, wiring: Wiring, input: Input, options: dict[str, Any]) -> None:
        self._start = partial(wiring.start, place=_place(input, options), enclosing=current.task())
        self._starting = asyncio.Lock()
        self._started: Recorder | None = None
        self._turn, self._checks = 0, wiring.check
        waiting = input.get_interruptions() if isinstance(input, RunState) else []
        self._awaiting = {call.call_id: call for call in waiting}
        self._calls: dict[str, partial[str]] = {}
        self._errors: dict[str, Any] = {}
        self._hints: dict[str, str] = {}
        self._theirs = options.get("hooks") or RunHooksBase()
        for name in vars(RunHooksBase).keys() - vars(_Run).keys():
            if name.startswith("on_"):
                setattr(self, name, getattr(self._theirs, name))
        config = self._config(options.get("run_config") or {})
        self.options: dict[str, Any] = options | {"hooks": self, "run_config": config}

    @contextmanager
    def entered(self, agent: Agent[Any]) -> Iterator[None]:
        if self._checks:
            openai_checks.equip(agent)
        with current.hidden(), openai_checks.checking(self._check if self._checks else None):
            yield

    async def on_handoff(self, context: RunContextWrapper[Any], from_agent: Any, to_agent: Any) -> None:
        if self._checks:
            openai_checks.equip(to_agent)
        await self._theirs.on_handoff(context, from_agent, to_agent)

    async def on_tool_start(self, context: RunContextWrapper[Any], agent: Any, tool: Tool) -> None:
        recorder = await self._recorder(context.context)
        if isinstance(context, ToolContext):
            step = partial(recorder.step, context.tool_name, context.tool_arguments, batch=recorder.batch(self._turn))
            self._calls[context.tool_call_id] = step
            recorder.calls.add(context.tool_call_id)
        await self._theirs.on_tool_start(context, agent, tool)

    async def on_tool_end(self, context: RunContextWrapper[Any], agent: Any, tool: Tool, result: object) -> None:
        if isinstance(context, ToolContext) and (step := self._calls.pop(context.tool_call_id, None)):
            error = self._errors.pop(context.tool_call_id, None)
            # The SDK's stock message, with no exception behind it, stands for a cancelled call.
            is_stock = isinstance(result, str) and result == default_tool_error_function(context, Exception())
            facts = {"error": error, "interrupted": is_stock and error is None}
            is_free_text = getattr(tool, "output_json_schema", None) is None
            self._hints[context.tool_call_id] = await in_thread(step, result, hint=is_free_text, **facts)
        await self._theirs.on_tool_end(context, agent, tool, result)

    def raised(self, error: BaseException) -> None:
        for step in list(self._calls.values()):
            if isinstance(error, UserError) and str(error).startswith(f"Error running tool {step.args[0]}:"):
                step(error=error.__cause__ or error, hint=False)
                break
        if self._started:
            self._started.end(error, stopped=isinstance(error, _NOT_THE_AGENTS_DOING))

    def returned(self, result: RunResult | RunResultStreaming) -> None:
        self._mark(result)
        if self._started and _is_paused(result):
            self._started.end(stopped=True)
        elif self._started:
            self._started.complete(result, result.final_output)

    async def areturned(self, result: RunResult | RunResultStreaming) -> None:
        if self._started and not _is_paused(result):
            self._mark(result)
            await self._started.acomplete(result, result.final_output)
        else:
            await in_thread(self.returned, result)

    async def stream(self, result: RunResultStreaming, events: Callable[[], Any]) -> AsyncIterator[Any]:
        try:
            async with aclosing(events()) as stream:
                async for event in stream:
                    yield event
        except BaseException as error:
            await in_thread(self.raised, error)
            raise
        await self.areturned(result)

    async def _check(self, call: ToolContext[Any]) -> str:
        recorder = await self._recorder(call.context)
        recorder.calls.add(call.tool_call_id)
        return await in_thread(recorder.check, call.tool_name, call.tool_arguments)

    def _mark(self, result: RunResult | RunResultStreaming) -> None:
        if self._started is None:
            return
        with spared("the conversation's place"):
            vars(result)["_hardwon_run_id"] = self._started.run_id
            items = result.to_input_list()
            calls = [item.call_id for item in result.interruptions[:1]] or _call_ids(items)[-1:]
            responses = [result.last_response_id] if result.last_response_id else []
            self._started.marks = [*(_mark_of(call, _said(items)) for call in calls), *responses]

    async def _recorder(self, context: Any) -> Recorder:
        """Started from within the run, where the context of a resumed run is known and waiting is possible."""
        async with self._starting:
            self._started = self._started or await in_thread(self._start, context)
            return self._started

    def _config(self, config: Any) -> Any:
        """A dict stays a dict: the SDK then closes the model provider that it makes."""
        theirs = config if isinstance(config, dict) else vars(config)
        ours = {
            "call_model_input_filter": partial(self._filter, theirs.get("call_model_input_filter")),
            "tool_error_formatter": partial(self._format, theirs.get("tool_error_formatter")),
        }
        return config | ours if isinstance(config, dict) else replace(config, **ours)

    async def _filter(self, theirs: Any, data: CallModelData[Any]) -> Any:
        recorder = await self._recorder(data.context)
        self._turn += 1
        if self._checks:  # a resumed run may be with another agent than the one that it started with
            openai_checks.equip(data.agent)
        sent = data.model_data
        for item in sent.input:  # a call that waited, and has an answer without having started, was rejected
            if (
                isinstance(item, dict)
                and "output" in item
                and (call := self._awaiting.pop(str(item.get("call_id")), None))
            ):
                await in_thread(recorder.refused, call.call_id, call.name or "", call.arguments, item.get("output"))
        with spared("the prompt"):
            recorder.hear(_said(sent.input))
            instructions = with_hint(sent.instructions, recorder.prompt) if sent.instructions else recorder.prompt
            sent = ModelInputData(
                [_noted(self._hinted(item), recorder) for item in sent.input], instructions or sent.instructions
            )
        return await _called(theirs, replace(data, model_data=sent)) if theirs else sent

    async def _format(self, theirs: Any, args: ToolErrorFormatterArgs[Any]) -> Any:
        """If the user words the error for the model, hardwon learns those words and not the exception."""
        message = await _called(theirs, args) if theirs else None
        if args.kind == "tool_exception":
            self._errors[args.call_id] = message if isinstance(message, str) else args.error
        return message

    def _hinted(self, item: Any) -> Any:
        if not (isinstance(item, dict) and "output" in item and (hint := self._hints.get(item.get("call_id", "")))):
            return item
        return {**item, "output": _extended(item["output"], hint)}


def _is_paused(result: RunResult | RunResultStreaming) -> bool:
    """For an approval; or a stream was cancelled."""
    return bool(result.interruptions) or result.final_output is None


def _place(input: Input, options: dict[str, Any]) -> Place:
    """A session or a conversation has an id. A list of items or a paused run is known by its last call."""
    said, session = _said(input), getattr(options.get("session"), "session_id", None)
    kept = [f"kept as {id}" for id in (session, options.get("conversation_id")) if id]
    if isinstance(input, RunState):
        calls = [_mark_of(item.call_id, said) for item in input.get_interruptions()[:1]]
    else:
        calls = [_mark_of(call, said[:-1]) for call in _call_ids(input)[-1:]]
    return Place(said, after=[*kept, *calls, *filter(None, [options.get("previous_response_id")])], marks=kept)


def _call_ids(input: Any) -> list[str]:
    items = input if isinstance(input, list) else []
    return [item["call_id"] for item in items if isinstance(item, dict) and "call_id" in item]


def _mark_of(call: str | None, said: list[str]) -> str:
    """Some providers number their calls from one in each conversation."""
    return f"{call} {said[-1:]}"


def _noted(item: Any, recorder: Recorder) -> Any:
    note = "".join(map(recorder.note, _said([item])))
    return {**item, "content": _extended(item["content"], note)} if note else item


def _extended(content: Any, text: str) -> Any:
    return with_hint(content, text) if isinstance(content, str) else [*content, {"type": "input_text", "text": text}]


def _said(input: Any) -> list[str]:
    items = getattr(input, "_original_input", input)  # a RunState has no public way to it, short of serialising
    if not isinstance(items, list):
        return [items] if isinstance(items, str) else []
    return [text_of(item.get("content")) for item in items if isinstance(item, dict) and item.get("role") == "user"]


async def _called(function: Callable[[Any], Any], argument: Any) -> Any:
    answer = function(argument)
    return await answer if inspect.isawaitable(answer) else answer
