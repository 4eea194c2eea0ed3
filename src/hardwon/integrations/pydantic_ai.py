"""hardwon as a capability of a Pydantic AI agent."""

from collections.abc import Awaitable, Callable, Iterator, Sequence
from copy import copy
from dataclasses import replace
from functools import partial
from typing import Any, NoReturn, Self

from pydantic import ValidationError

from hardwon.budgets import TASK_TOKENS
from hardwon.errors import needs_extra
from hardwon.integrations.recording import Judge, Recorder, Scopes, Stores, Subject, Wiring
from hardwon.live import current
from hardwon.live.dialogue import Place
from hardwon.live.threads import in_thread
from hardwon.live.tools import with_hint

with needs_extra("pydantic-ai"):
    from pydantic_ai import AgentRunResult, DeferredToolRequests, RunContext, ToolDefinition, exceptions
    from pydantic_ai.capabilities import AbstractCapability, CapabilityOrdering
    from pydantic_ai.exceptions import ModelRetry, ToolFailed, ToolFailedError, ToolRetryError
    from pydantic_ai.messages import (
        ModelMessage,
        ModelRequest,
        ModelResponse,
        ToolCallPart,
        ToolReturn,
        ToolReturnPart,
        UserPromptPart,
    )
    from pydantic_ai.models import ModelRequestContext
    from pydantic_ai.result import StreamedRunResult

__all__ = ["HardwonCapability"]

_CONTROL_FLOW = (exceptions.ApprovalRequired, exceptions.CallDeferred, exceptions.SkipToolExecution)
_TOLD_TO_THE_MODEL = (ModelRetry, ToolFailed, ToolRetryError, ToolFailedError, ValidationError)

Step = Callable[..., str]


class HardwonCapability(AbstractCapability[Any]):
    """`Agent(..., capabilities=[HardwonCapability(store, scopes=[...])])`.

    `store`, `scopes` and `subject` may be functions of the `RunContext`. `judge` is given the `AgentRunResult`.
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
        self._recorder = Recorder(None)

    def run_id(self, result: AgentRunResult[Any] | StreamedRunResult[Any, Any]) -> str | None:
        """The id of a recent result's run, for `store.record_outcome`. None if the run was not recorded."""
        return self._wiring.run_id(result.run_id)

    @classmethod
    def get_serialization_name(cls) -> None:
        return None

    def get_ordering(self) -> CapabilityOrdering:
        """Outermost, to see results and errors as the model and the caller will."""
        return CapabilityOrdering(position="outermost")

    async def for_run(self, ctx: RunContext[Any]) -> Self:
        return copy(self)

    def get_instructions(self) -> Callable[[], Awaitable[str]]:
        async def recalled() -> str:
            return self._recorder.prompt

        return recalled

    async def wrap_run(
        self, ctx: RunContext[Any], *, handler: Callable[[], Awaitable[AgentRunResult[Any]]]
    ) -> AgentRunResult[Any]:
        earlier = [message.run_id for message in ctx.messages if message.run_id and message.run_id != ctx.run_id]
        place = Place([*_said(ctx), _text(ctx.prompt)], after=earlier[-1:], marks=[ctx.run_id] if ctx.run_id else [])
        recorder = self._recorder = await in_thread(self._wiring.start, ctx, place, current.task())
        self._wiring.remember(ctx.run_id, recorder)
        try:
            result = await handler()
        except BaseException as error:
            await in_thread(recorder.end, error, stopped=_is_cancellation(error))
            raise
        if isinstance(result.output, DeferredToolRequests):
            await in_thread(recorder.end, stopped=True)
        else:
            await recorder.acomplete(result, result.output)
        return result

    async def wrap_model_request(
        self,
        ctx: RunContext[Any],
        *,
        request_context: ModelRequestContext,
        handler: Callable[[ModelRequestContext], Awaitable[ModelResponse]],
    ) -> ModelResponse:
        for call, denial in _denied(request_context.messages):
            await in_thread(self._recorder.refused, call.tool_call_id, call.tool_name, call.args, denial.content)
        return await handler(replace(request_context, messages=[*map(self._with_notes, request_context.messages)]))

    async def wrap_tool_validate(
        self,
        ctx: RunContext[Any],
        *,
        call: ToolCallPart,
        tool_def: ToolDefinition,
        args: Any,
        handler: Callable[[Any], Awaitable[dict[str, Any]]],
    ) -> dict[str, Any]:
        try:
            return await handler(args)
        except _TOLD_TO_THE_MODEL as error:
            await _raise_with_hint(self._step(ctx, call), error)

    async def wrap_tool_execute(
        self,
        ctx: RunContext[Any],
        *,
        call: ToolCallPart,
        tool_def: ToolDefinition,
        args: dict[str, Any],
        handler: Callable[[dict[str, Any]], Awaitable[Any]],
    ) -> Any:
        step = self._step(ctx, call)
        if self._recorder.checks and (objection := await in_thread(self._recorder.check, call.tool_name, call.args)):
            raise ToolFailed(objection)  # unlike a retry, it does not count against the tool's limit
        try:
            with current.hidden():
                result = await handler(args)
        except _CONTROL_FLOW:
            raise
        except _TOLD_TO_THE_MODEL as error:
            await _raise_with_hint(step, error)
        except Exception as error:
            cause = error.__cause__ if isinstance(error, exceptions.UnexpectedModelBehavior) else error
            await in_thread(step, error=_told(cause or error), interrupted=_is_cancellation(error), hint=False)
            raise
        hint = await in_thread(step, result.return_value if isinstance(result, ToolReturn) else result)
        return _hinted(result, hint) if hint else result

    def _with_notes(self, message: ModelMessage) -> ModelMessage:
        said = [_text(part.content) for part in message.parts if isinstance(part, UserPromptPart)]
        notes = [note for note in map(self._recorder.note, said) if note and note not in said]
        if not (notes and isinstance(message, ModelRequest)):
            return message
        return replace(message, parts=[*message.parts, *(UserPromptPart(note) for note in notes)])

    def _step(self, ctx: RunContext[Any], call: ToolCallPart) -> Step:
        self._recorder.hear(_said(ctx))
        return partial(self._recorder.step, call.tool_name, call.args, batch=self._recorder.batch(ctx.run_step))


def _is_cancellation(error: BaseException) -> bool:
    return isinstance(error, exceptions.RunCancelled) and not isinstance(error, TimeoutError)


def _denied(messages: Sequence[ModelMessage]) -> list[tuple[ToolCallPart, ToolReturnPart]]:
    """The calls of the model's last reply that were not approved."""
    parts = [part for message in messages[-2:] for part in message.parts]
    calls = {part.tool_call_id: part for part in parts if isinstance(part, ToolCallPart)}
    denials = (part for part in parts if isinstance(part, ToolReturnPart) and part.outcome == "denied")
    return [(calls[denial.tool_call_id], denial) for denial in denials if denial.tool_call_id in calls]


def _said(ctx: RunContext[Any]) -> Iterator[str]:
    return (_text(part.content) for m in ctx.messages for part in m.parts if isinstance(part, UserPromptPart))


def _text(content: str | Sequence[Any] | None) -> str:
    items = [content] if isinstance(content, str) else content or ()
    return "\n".join(text for item in items if isinstance(text := getattr(item, "content", item), str))


def _told(error: BaseException) -> str | BaseException:
    """The error without the framework's wrapping."""
    if isinstance(error, ValidationError):
        return "; ".join(f"{'.'.join(map(str, fault['loc']))}: {fault['msg']}" for fault in error.errors())
    return str(error) if isinstance(error, _TOLD_TO_THE_MODEL) else error


async def _raise_with_hint(step: Step, error: Exception) -> NoReturn:
    """Raises what the framework treats the same way. A tool's own exception is not altered: it may be shared."""
    if not (hint := await in_thread(step, error=_told(error))):
        raise error
    message = with_hint(str(_told(error)), hint)
    if isinstance(error, ToolRetryError):
        error.tool_retry = replace(error.tool_retry, content=message)
    elif isinstance(error, ToolFailedError):
        error.tool_failed = replace(error.tool_failed, content=message)
    else:
        raise (ToolFailed if isinstance(error, ToolFailed) else ModelRetry)(message) from error
    raise error


def _hinted(result: Any, hint: str) -> Any:
    """A value that is not text keeps its type, and the hint goes beside it."""
    if isinstance(result, str):
        return with_hint(result, hint)
    if not isinstance(result, ToolReturn):
        return ToolReturn(result, content=hint)
    content = [result.content] if isinstance(result.content, str) else result.content or ()
    return replace(result, content=[*content, hint])
