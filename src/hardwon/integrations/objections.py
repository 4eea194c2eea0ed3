"""What an agent is told in place of the result of a call that was stopped."""

from typing import Any

from hardwon.ids import digest
from hardwon.traces.values import as_arguments

_NOT_RUN = "Tool call stopped by hardwon, so it did not run. If it is right all the same, repeat it, and it will run."


def objection(cards: str) -> str:
    return f"{_NOT_RUN}\n\n{cards}" if cards else ""


def identity(tool: str, arguments: Any) -> str:
    """The same for a repeat of the call. A shell tool's description is a caption, which models reword."""
    given = as_arguments(arguments)
    return digest(
        tool, {name: value for name, value in given.items() if name != "description" or "command" not in given}
    )
