"""One live run of an agent: it recalls first, learns as it goes, and submits itself at the end."""

import logging
import threading
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from types import TracebackType
from typing import Any, Literal, Protocol, Self

from hardwon.context import Context
from hardwon.ids import digest, new_id
from hardwon.ingest.failure import FailureDetector, make_step
from hardwon.learning.intake import named
from hardwon.learning.report import Receipt
from hardwon.lessons.episodes import HORIZON
from hardwon.live import current
from hardwon.live.guard import Guard, spared
from hardwon.recall.model import Recall
from hardwon.scopes import hosts_in_urls, parse_scopes, site
from hardwon.traces.echo import without_echoes
from hardwon.traces.model import Message, Outcome, Step, Trace

log = logging.getLogger("hardwon")

CUT_OFF = Step("(interrupted)", interrupted=True)
"""The last step of a run that was paused or stopped."""

_STEPS_IN_VIEW = 100
"""How far back a capture looks, so that a long run's steps do not get slower and slower."""


class Memory(Protocol):
    """What a task asks of its store, be that in this process or behind a server."""

    @property
    def submit(self) -> Callable[..., Receipt]: ...

    def hint(self, step: Step, scopes: Sequence[str], after: Recall) -> Recall:
        """What is known about a failed step. `after` is the task's own recall."""

    def objection(self, step: Step, so_far: Trace, after: Recall) -> Recall:
        """What speaks against a call that has yet to be made. `so_far.task` is all that the user has said."""

    def capture(self, so_far: Trace, offset: int) -> None:
        """Learns the recoveries among the run's latest steps, the first of which is step `offset`."""

    def is_of(self, context: Context) -> bool: ...


class Task:
    """One live run of an agent, made by `store.task`.

    Its methods may be called from several threads. If the store fails, they log a warning and do not raise.
    """

    def __init__(
        self,
        trace: Trace,
        memory: Memory,
        guard: Guard,
        recall: Callable[[], Recall],
        detect_failure: FailureDetector | None,
        keep: Callable[[Trace], None] | None = None,
    ) -> None:
        """`keep` is given the run if the store does not answer for it."""
        trace = named(trace)
        self._trace, self._keep = replace(trace, id=trace.id or new_id()), keep
        self._memory, self._guard, self._detect_failure = memory, guard, detect_failure
        self._steps = list(trace.steps)  # a run that is carried on has some
        self._messages = list(trace.messages) or [Message("user", trace.task)]
        self._outcome: Outcome | None = None
        self._lock = threading.Lock()
        self._finished = False
        self._objected_to: set[str] = set()
        self._entries: list[current.Entry] = []
        self.recall = guard.call("a recall", recall) or Recall("", "")
        """The cards behind `prompt`."""
        self._recall_ids = [*trace.recall_ids, self.recall.id]

    @property
    def id(self) -> str:
        """The run's id, for `store.traces.get` and `store.record_outcome`."""
        return self._trace.id

    @property
    def prompt(self) -> str:
        """What earlier runs taught about this task, or "". Put it in the agent's instructions."""
        return self.recall.prompt

    def step(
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
        """Records a tool call. If it failed, returns what is known about the error; otherwise "".

        Whether it failed is read from `result`, unless `error` or `failed` says. Parallel calls share a `batch`.
        """
        facts = {"error": error, "failed": failed, "interrupted": interrupted, "server": server, "batch": batch}
        return self._record(tool, arguments, result, hint=True, **facts)

    def check(self, tool: str, arguments: Any = None, *, server: str | None = None) -> str:
        """Before a tool call: what speaks against it, or "". The agent is told once, and may then repeat the call."""
        with spared("a check"):
            step = make_step(tool, arguments, server=server)
            call = digest(step.tool, step.arguments)
            with self._lock:
                if call in self._objected_to:
                    return ""
                said = dict.fromkeys([self._trace.task, *(m.text for m in self._messages if m.role == "user")])
                so_far = replace(self._trace, task="\n".join(said), steps=tuple(self._steps))
            recall = self._guard.call("a check", partial(self._memory.objection, step, so_far, self.recall))
            if recall and recall.id:
                with self._lock:
                    self._objected_to.add(call)
                    self._recall_ids.append(recall.id)
                return recall.prompt
        return ""

    def say(self, text: str, *, role: Literal["user", "assistant"] = "user") -> None:
        """Records what was said along the way. What the user says is kept out of cards."""
        with self._lock:
            self._messages.append(Message(role, str(text), len(self._steps)))

    def succeed(self) -> None:
        """Says that the run achieved its task."""
        self._outcome = "success"

    def fail(self) -> None:
        """Says that the run did not achieve its task."""
        self._outcome = "failure"

    def finish(self) -> None:
        """Submits the run, once. Leaving the `with` block does this."""
        with self._lock:
            finished, self._finished = self._finished, True
            trace = replace(self._so_far(0), outcome=self._outcome, recall_ids=tuple(filter(None, self._recall_ids)))
        if finished:
            return
        receipt = self._guard.call("submitting the run", partial(self._submit, trace), must_happen=True)
        if receipt is None and self._keep:
            with spared("spooling the run"):
                self._keep(trace)

    def __enter__(self) -> Self:
        self._entries.append(current.enter(self))
        return self

    def __exit__(self, kind: type[BaseException] | None, error: BaseException | None, _: TracebackType | None) -> None:
        if self._entries:
            current.leave(self._entries.pop())
        self._end(error)

    def _end(self, error: BaseException | None, *, stopped: bool = False) -> None:
        """A run that was paused, or stopped from outside, gives no verdict on the cards."""
        if isinstance(error, Exception) and not stopped:
            self.fail()
        elif (stopped or error is not None) and self._outcome is None:
            self._steps.append(CUT_OFF)
        self.finish()

    def _record(self, tool: str, arguments: Any, result: Any, *, hint: bool, error: Any = None, **facts: Any) -> str:
        """Without `hint` nothing is recalled, so that no card is scored by a run that could not be shown it."""
        with spared("a step"):
            result = "" if result is None and error is None else result
            step = make_step(tool, arguments, result, error=error, detect_failure=self._detect_failure, **facts)
            with self._lock:
                self._steps.append(step)
                offset = max(0, len(self._steps) - _STEPS_IN_VIEW)
                so_far = self._so_far(offset) if any(s.failed for s in self._steps[-HORIZON - 1 : -1]) else None
            if so_far and step.succeeded:
                self._guard.call("capturing a recovery", partial(self._memory.capture, so_far, offset))
            return self._hint(step) if hint and step.failed else ""
        return ""

    def _batch_now(self) -> int:
        """Calls that start with the same steps behind them cannot be reacting to each other."""
        return len(self._steps)

    def _adopt(self, context: Context, scopes: tuple[str, ...], subject: str | None) -> bool:
        """Takes an agent's run in as a part of this task, unless it is another store's, tenant's or subject's."""
        with self._lock:
            trace = self._trace
            if not self._memory.is_of(context) or len({trace.subject, subject} - {None}) > 1:
                return False
            self._trace = replace(trace, scopes=parse_scopes(trace.scopes + scopes), subject=trace.subject or subject)
            return True

    def _so_far(self, offset: int) -> Trace:
        messages = tuple(replace(message, position=message.position - offset) for message in self._messages)
        return replace(self._trace, steps=tuple(self._steps[offset:]), messages=messages)

    def _submit(self, trace: Trace) -> Receipt:
        receipt = self._memory.submit(trace, detect_failure=None)  # its steps were judged as they came
        for refusal in receipt.unreadable:
            log.warning("hardwon went without submitting the run: %s", refusal)
        return receipt

    def _hint(self, step: Step) -> str:
        scopes = [*self._trace.scopes, *map(site, hosts_in_urls(without_echoes(self._trace.task))[:3])]
        recall = self._guard.call("a hint", partial(self._memory.hint, step, scopes, self.recall))
        if recall is None:
            return ""
        with self._lock:
            self._recall_ids.append(recall.id)
        return recall.prompt
