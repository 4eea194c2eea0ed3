"""`Task` for asyncio."""

from collections.abc import Callable
from types import TracebackType
from typing import Any, Literal, Self

from hardwon.errors import InvalidInput
from hardwon.live import current
from hardwon.live.task import Task
from hardwon.live.threads import in_thread
from hardwon.recall.model import Recall


class AsyncTask:
    """Made by `AsyncStore.task`, for `async with`. If the store cannot be opened, it recalls and records nothing."""

    def __init__(self, start: Callable[[], Task | None]) -> None:
        self._start = start
        self._started: Task | None = None
        self._entry: current.Entry | None = None

    @property
    def id(self) -> str:
        return self._task.id if self._task else ""

    @property
    def recall(self) -> Recall:
        """The cards behind `prompt`."""
        return self._task.recall if self._task else Recall("", "")

    @property
    def prompt(self) -> str:
        """What earlier runs taught about this task, or "". Put it in the agent's instructions."""
        return self.recall.prompt

    async def step(
        self,
        tool: str,
        arguments: Any = None,
        *,
        result: Any = None,
        error: Any = None,
        failed: bool | None = None,
        interrupted: bool = False,
        server: str | None = None,
        batch: int | None = None,
    ) -> str:
        """Records a tool call. If it failed, returns what is known about the error; otherwise ""."""
        if self._task is None:
            return ""
        facts: dict[str, Any] = {"failed": failed, "interrupted": interrupted, "server": server, "batch": batch}
        return await in_thread(self._task.step, tool, arguments, result=result, error=error, **facts)

    async def check(self, tool: str, arguments: Any = None, *, server: str | None = None) -> str:
        """Before a tool call: what speaks against it, or "". The agent is told once, and may then repeat the call."""
        return await in_thread(self._task.check, tool, arguments, server=server) if self._task else ""

    def say(self, text: str, *, role: Literal["user", "assistant"] = "user") -> None:
        if self._task:
            self._task.say(text, role=role)

    def succeed(self) -> None:
        if self._task:
            self._task.succeed()

    def fail(self) -> None:
        if self._task:
            self._task.fail()

    async def __aenter__(self) -> Self:
        self._started = await in_thread(self._start)
        self._entry = current.enter(self._started)
        return self

    async def __aexit__(
        self, kind: type[BaseException] | None, error: BaseException | None, _: TracebackType | None
    ) -> None:
        if self._entry:
            current.leave(self._entry)
        if self._task:
            await in_thread(self._task._end, error)

    @property
    def _task(self) -> Task | None:
        if self._entry is None:
            raise InvalidInput("This task has not started. Write `async with store.task(...) as task:`.")
        return self._started
