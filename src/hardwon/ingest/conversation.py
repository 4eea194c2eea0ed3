"""Builds a run from what was said, called and answered. Every format's reader feeds one of these."""

from collections import Counter, deque
from dataclasses import replace
from typing import Any, Literal, Protocol

from hardwon.errors import InvalidInput
from hardwon.ingest import harness_text
from hardwon.ingest.background import with_background_ends
from hardwon.ingest.failure import make_step
from hardwon.ingest.protocol import Unread
from hardwon.privacy.redaction import redact
from hardwon.traces import limits
from hardwon.traces.model import Message, Step, Trace
from hardwon.traces.values import as_dict, as_text, clean, first

ROLES: dict[str, Literal["system", "user", "assistant"]] = {
    **dict.fromkeys(("system", "developer"), "system"),
    **dict.fromkeys(("user", "human"), "user"),
    **dict.fromkeys(("assistant", "ai", "agent", "model"), "assistant"),
}


class TooLarge(InvalidInput):
    """A run is past a limit, so the rest of it is not worth reading."""


def quoted(value: Any) -> str:
    """A piece of the input, fit for an error message."""
    return repr(redact(as_text(value)[:2000])[:60])


def text_of(content: Any) -> str:
    """The words in a message's content, which is a text or a list of blocks."""
    if not isinstance(content, list):
        return as_text(content)
    texts = (block if isinstance(block, str) else first(as_dict(block), "text", "refusal") for block in content)
    return clean("\n".join(text for text in texts if isinstance(text, str)))


class Listener(Protocol):
    """What a message is read into. `Conversation` explains the methods."""

    calls_and_results: int

    def say(self, role: Any, content: Any) -> None: ...
    def next_turn(self) -> None: ...
    def call(self, id: Any, tool: Any, arguments: Any, *, server: Any = None) -> None: ...
    def answer(
        self, id: Any, result: Any, *, tool: Any = None, failed: bool | None = None, interrupted: bool = False
    ) -> None: ...


class Conversation:
    def __init__(self, *, partial: bool = False) -> None:
        """A `partial` record may begin in the middle of a run, with results whose calls it does not hold."""
        self._partial = partial
        self.calls_and_results = 0
        self.strays: list[str] = []
        """A complaint for each result that answers no call, unless the record is partial."""
        self._steps: list[Step] = []
        self._turns: list[int] = []
        self._messages: list[Message] = []
        self._waiting: dict[str, deque[int]] = {}
        self._answered: set[int] = set()
        self._turn_start = 0
        self._characters = 0

    def say(self, role: Any, content: Any) -> None:
        if as_text(role).lower() not in ROLES:
            raise InvalidInput(f"a message has the role {quoted(role)}; use system, user, assistant or tool")
        speaker, said = ROLES[as_text(role).lower()], text_of(content).strip()
        for author, part in harness_text.parts(said) if speaker == "user" else [(speaker, said)]:
            if text := part.strip():
                self._messages.append(Message(author, text, len(self._steps)))
                self._grow(len(text))

    def next_turn(self) -> None:
        """Calls from here on were made after the model saw the results so far."""
        self._turn_start = len(self._steps)

    def call(self, id: Any, tool: Any, arguments: Any, *, server: Any = None) -> None:
        if not isinstance(tool, str) or not clean(tool).strip():
            raise InvalidInput("a tool call has no name")
        step = make_step(tool, arguments, server=server)
        self.calls_and_results += 1
        # An id that comes back in a later turn means the new call, even if the old one was never answered.
        for key in (f"id {as_text(id)}", f"tool {step.tool}", "any"):
            waiting = self._waiting.setdefault(key, deque())
            if waiting and waiting[-1] < self._turn_start:
                waiting.clear()
            waiting.append(len(self._steps))
        self._steps.append(step)
        self._turns.append(self._turn_start)
        self._grow(len(str(step.arguments)))

    def answer(
        self, id: Any, result: Any, *, tool: Any = None, failed: bool | None = None, interrupted: bool = False
    ) -> None:
        """Pairs by id; without one, by the tool's name, and then by order."""
        self.calls_and_results += 1
        position = self._take(as_text(id), as_text(tool))
        if position is not None:
            call = self._steps[position]
            result = "" if result is None else result
            step = make_step(
                call.tool, call.arguments, result, failed=failed, interrupted=interrupted, server=call.server
            )
            self._steps[position] = step
            self._grow(len(step.result or ""))

    def trace(self, **fields: Any) -> Trace:
        """The run so far. Its id is empty unless one is given."""
        sizes = Counter(self._turns)
        steps = tuple(
            replace(step, batch=turn) if sizes[turn] > 1 else step
            for step, turn in zip(self._steps, self._turns, strict=True)
        )
        steps = with_background_ends(steps, self._messages)
        task = next((message.text for message in self._messages if message.role == "user"), "")
        return Trace(**{"id": "", "task": task, **fields}, steps=steps, messages=tuple(self._messages))

    def unread(self) -> list[Unread]:
        """A history that was trimmed may keep results without their calls."""
        return [Unread(f"{stray}; the run is read without it") for stray in self.strays[:1]]

    def _take(self, id: str, tool: str) -> int | None:
        keys = [f"id {id}"] if id else [f"tool {tool}", "any"]
        if id and tool and "id " in self._waiting:  # some clients give an id to the result alone
            keys.append(f"tool {tool}")
        waiting = next((self._waiting[key] for key in keys if key in self._waiting), None)
        if waiting is None and not self._partial:
            call = f"call {quoted(id)}, which" if id else "a call that"
            self.strays.append(f"a tool result answers {call} no message made")
        while waiting:
            if (position := waiting.popleft()) not in self._answered:
                self._answered.add(position)
                return position
        return None

    def _grow(self, characters: int) -> None:
        self._characters += characters
        for count, limit, what in (
            (len(self._steps), limits.MAX_STEPS, "steps"),
            (len(self._messages), limits.MAX_MESSAGES, "messages"),
            (self._characters, limits.MAX_RUN_CHARACTERS, "characters"),
        ):
            if count > limit:
                raise TooLarge(f"the run has more than {limit:,} {what}, which is the limit; split it")
