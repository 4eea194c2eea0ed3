"""What the framework adapters share: their options, and a run's recorder, which never raises."""

import asyncio
import inspect
from collections import OrderedDict
from collections.abc import Awaitable, Callable, Hashable, Iterable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from hardwon.async_store import AsyncStore
from hardwon.errors import InvalidInput
from hardwon.integrations.objections import identity, objection
from hardwon.learning.intake import arrival
from hardwon.live.dialogue import Dialogue, Place
from hardwon.live.guard import spared
from hardwon.live.task import Task
from hardwon.live.threads import Bridge, in_own_thread
from hardwon.scopes import parse_scopes
from hardwon.store import Store, context_of
from hardwon.traces.echo import without_echoes
from hardwon.traces.model import Trace
from hardwon.traces.values import as_text

Stores = Store | AsyncStore | Callable[[Any], Store | AsyncStore]
Scopes = Iterable[str] | Callable[[Any], Iterable[str]]
Subject = str | Callable[[Any], str | None] | None
Judge = Callable[[Any], bool | Awaitable[bool | None] | None]


_RUN_IDS_KEPT = 10_000


@dataclass(eq=False)
class Wiring:
    """An adapter's options. A function among them is called with the framework's context of each run."""

    store: Stores
    scopes: Scopes
    subject: Subject
    judge: Judge | None
    budget: int
    check: bool

    def __post_init__(self) -> None:
        if not (isinstance(self.store, Store | AsyncStore) or callable(self.store)):
            raise InvalidInput(
                f'An adapter takes a store, such as hardwon.Store("lessons.db"), not {type(self.store)}.'
            )
        self.scopes = self.scopes if callable(self.scopes) else parse_scopes(self.scopes)
        self._run_ids: OrderedDict[str, str] = OrderedDict()

    def start(self, context: Any, place: Place, enclosing: Task | None) -> "Recorder":
        """If an option fails, nothing of the run is recorded."""
        with spared("this run"):
            store = _resolved(self.store, context)
            if store := store._in_time() if isinstance(store, AsyncStore) else store:
                place = replace(place, said=[text for text in map(without_echoes, place.said) if text])
                recorder = self._start(store, context, place, enclosing)
                recorder.hear(place.said)
                return recorder
        return Recorder(None)

    def remember(self, result: str | None, recorder: "Recorder") -> None:
        """`result` is the framework's id for something that the caller gets back."""
        if result and recorder.run_id:
            self._run_ids[result] = recorder.run_id
            if len(self._run_ids) > _RUN_IDS_KEPT:
                self._run_ids.popitem(last=False)

    def run_id(self, result: str | None) -> str | None:
        return self._run_ids.get(result or "")

    def _start(self, store: Store, context: Any, place: Place, enclosing: Task | None) -> "Recorder":
        scopes, whose = parse_scopes(_resolved(self.scopes, context)), _resolved(self.subject, context)
        subject = None if whose is None else str(whose)
        if enclosing and enclosing._adopt(context_of(store), scopes, subject):
            return Recorder(enclosing, self.judge, checks=self.check)
        dialogue = Dialogue(store._recaller, place, scopes, subject)
        if place.after or len(place.said) > 1:
            store._guard.of(store.tenant).call("the conversation's earlier turns", dialogue.pick_up)
        earlier, asked = dialogue.unfinished, place.said[-1] if place.said else ""
        trace = earlier or Trace("", asked, scopes, started_at=arrival(context_of(store)), subject=subject)
        task = store._task(trace, partial(dialogue.recall, self.budget), replace=earlier is not None)
        store._background.wake_if_sweep_due(context_of(store))
        return Recorder(task, self.judge, dialogue, checks=self.check)


def _resolved(option: Any, context: Any) -> Any:
    return option(context) if callable(option) else option


class Recorder:
    """One run of an agent. `check`, `step` and `end` wait for the store; the rest is safe on an event loop."""

    def __init__(
        self, task: Task | None, judge: Judge | None = None, dialogue: Dialogue | None = None, *, checks: bool = False
    ) -> None:
        """Without a `dialogue`, the task is the user's own, and is ended by its own block."""
        self._task, self._judge, self._dialogue, self.checks = task, judge, dialogue, checks
        self._heard = {message.text for message in task._messages} if task else set()
        self._batches: dict[Hashable, int] = {}
        self._objected = dialogue.objected if dialogue else set()
        self.calls: set[str | None] = set()
        """The framework's ids of the calls that are accounted for."""
        self.marks: list[str] = []
        """By which the conversation's next turn can find this one, besides those known at its start."""

    @property
    def run_id(self) -> str | None:
        return self._task.id if self._task else None

    @property
    def prompt(self) -> str:
        return self._task.prompt if self._task else ""

    def note(self, message: str) -> str:
        """The cards that belong beside one of the user's later messages."""
        return self._dialogue.note(message) if self._dialogue else ""

    def hear(self, said: Iterable[str]) -> None:
        """Takes all that the user has said so far, earlier turns too, so that it stays out of cards."""
        with spared("the user's words"):
            for text in said:
                if self._task and text not in self._heard:
                    own = without_echoes(text)
                    if own and own not in self._heard:
                        self._task.say(own)
                    self._heard |= {text, own}

    def batch(self, turn: Hashable) -> int:
        """The same for all calls of one reply of the model."""
        return self._batches.setdefault(turn, self._task._batch_now() if self._task else 0)

    def check(self, tool: str, arguments: Any) -> str:
        """Why the call should not run, or "". Once in a conversation: a repeat may come after another approval."""
        with spared("checking a call"):
            if self._task and self.checks and (call := identity(tool, arguments)) not in self._objected:
                cards = self._task.check(tool, arguments)
                self._objected.update([call] if cards else [])
                return objection(cards)
        return ""

    def step(self, tool: str, arguments: Any, result: Any = None, *, hint: bool = True, **facts: Any) -> str:
        return self._task._record(tool, arguments, result, hint=hint, **facts) if self._task else ""

    def refused(self, call_id: str | None, tool: str, arguments: Any, said: Any) -> None:
        """A call that a person or a policy did not let through, and that no wrapper of tools saw for that reason."""
        if call_id not in self.calls:
            self.calls.add(call_id)
            self.step(tool, arguments, said, interrupted=True, hint=False)

    def complete(self, result: Any, answer: Any, bridge: Bridge | None = None) -> None:
        """The agent has answered: the user's judge has its say, and otherwise the critic will."""
        if self._task is None:
            return
        with spared("the agent's answer"):
            self._task.say(as_text(answer), role="assistant")
        with spared("the judge's verdict"):
            if (verdict := self._verdict(result, bridge)) is not None:
                self._task.succeed() if verdict else self._task.fail()
        self.end()

    async def acomplete(self, result: Any, answer: Any) -> None:
        bridge = Bridge()
        try:
            await in_own_thread(lambda: self.complete(result, answer, bridge))
        finally:
            bridge.close()

    def end(self, error: BaseException | None = None, *, stopped: bool = False) -> None:
        task = self._task
        if task and self._dialogue and not task._finished:
            with spared("submitting the run"):
                task._end(error, stopped=stopped)
                run = replace(task._so_far(0), outcome=task._outcome)
                put_down = partial(self._dialogue.put_down, run, self.marks, is_paused=stopped)
                task._guard.call("keeping the conversation's place", put_down, must_happen=True)

    def _verdict(self, result: Any, bridge: Bridge | None) -> bool | None:
        if self._judge is None:
            return None
        verdict = bridge.call(self._judge, result) if bridge else self._judge(result)
        verdict = asyncio.run(verdict) if inspect.iscoroutine(verdict) else verdict
        if verdict not in (True, False, None):  # truthiness is no verdict: the text "no" is true
            raise InvalidInput(f"A judge returns True, False or None, not a {type(verdict).__name__}.")
        return None if verdict is None else bool(verdict)
