"""One run of an agent, whatever format it was recorded in."""

from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, Literal, cast

Outcome = Literal["success", "failure"]


class _Unsaid(int):
    """A default that can be told from False, and still equals it, so that stored runs keep their digests."""


@dataclass(frozen=True)
class Step:
    """One tool call with its result."""

    tool: str
    arguments: dict[str, Any] = field(default_factory=dict)
    result: str | None = None
    """What the tool said, or its error, out of any envelope. None when no result was recorded."""
    failed: bool = field(default_factory=lambda: cast("bool", _Unsaid()))
    """Left out, it is False until the run is read or learned, and is then judged from the result."""
    interrupted: bool = False
    """A person refused or stopped the call, or it was cancelled. That is no failure, and no lesson about the tool."""
    exit_code: int | None = None
    server: str | None = None
    """The MCP server that the tool belongs to."""
    batch: int | None = None
    """Calls made in parallel share a number: none of them is a reaction to another's result."""

    def __post_init__(self) -> None:
        if isinstance(self.failed, _Unsaid) or self.failed is None:
            object.__setattr__(self, "failed", False)
            object.__setattr__(self, "_unjudged", True)

    @property
    def succeeded(self) -> bool:
        """Whether the call has a result, and neither failed nor was interrupted."""
        return self.result is not None and not self.failed and not self.interrupted


def is_judged(step: Step) -> bool:
    """False for a step that was built without saying whether it failed."""
    return not hasattr(step, "_unjudged")


@dataclass(frozen=True)
class Message:
    """Something that the user, the agent or the system said during a run. Tool calls are `Step`s."""

    role: Literal["system", "user", "assistant"]
    text: str
    position: int = 0
    """The number of steps that came before it."""


@dataclass(frozen=True)
class Trace:
    """One run of an agent: its task, its tool calls, what was said, and how it ended."""

    id: str
    task: str = ""
    scopes: tuple[str, ...] = ()
    outcome: Outcome | None = None
    steps: tuple[Step, ...] = ()
    messages: tuple[Message, ...] = ()
    started_at: datetime | None = None
    recall_ids: tuple[str, ...] = ()
    subject: str | None = None
    """Whose data the run holds, so that it can be erased."""
    metadata: dict[str, Any] = field(default_factory=dict)
