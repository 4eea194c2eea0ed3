"""The task that the running code belongs to."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar, Token
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from hardwon.live.task import Task

Entry = Token["Task | None"]

_task: ContextVar["Task | None"] = ContextVar("hardwon_task", default=None)


def task() -> "Task | None":
    """A context can outlive its task, as in an asyncio task that was started inside the block."""
    found = _task.get()
    return None if found is None or found._finished else found


def enter(entered: "Task | None") -> Entry:
    return _task.set(entered)


def leave(entry: Entry) -> None:
    with suppress(ValueError):  # a generator may be closed in another context than it began in
        _task.reset(entry)


@contextmanager
def hidden() -> Iterator[None]:
    """For the inside of a recorded call: what a tool does in turn is not a step of the agent that called it."""
    entry = enter(None)
    try:
        yield
    finally:
        leave(entry)
