"""What the framework adapters share: their options, and a run's recorder, which never raises."""

import asyncio
import inspect
from collections.abc import Awaitable, Callable, Hashable, Iterable, Sequence
from typing import Any

from hardwon.async_store import AsyncStore
from hardwon.errors import InvalidInput
from hardwon.live.guard import spared
from hardwon.live.task import Task
from hardwon.live.threads import Bridge, in_own_thread
from hardwon.scopes import parse_scopes
from hardwon.store import Store
from hardwon.traces.echo import without_echoes
from hardwon.traces.values import as_text

Stores = Store | AsyncStore | Callable[[Any], Store | AsyncStore]
Scopes = Iterable[str] | Callable[[Any], Iterable[str]]
Subject = str | Callable[[Any], str | None] | None
Judge = Callable[[Any], bool | Awaitable[bool | None] | None]


class Wiring:
    """An adapter's options. A function among them is called with the framework's context of each run."""

    def __init__(self, store: Stores, scopes: Scopes, subject: Subject, judge: Judge | None, budget: int) -> None:
        if not (isinstance(store, Store | AsyncStore) or callable(store)):
            raise InvalidInput(f'An adapter takes a store, such as hardwon.Store("lessons.db"), not {type(store)}.')
        self._scopes = scopes if callable(scopes) else parse_scopes(scopes)
        self._store, self._subject, self._judge, self._budget = store, subject, judge, budget

    def start(self, context: Any, said: Sequence[str], enclosing: Task | None) -> "Recorder":
        """Recalls for the last thing that the user `said`. If an option fails, nothing of the run is recorded."""
        with spared("this run"):
            store = _resolved(self._store, context)
            if store := store._in_time() if isinstance(store, AsyncStore) else store:
                return self._start(store, context, [text for text in map(without_echoes, said) if text], enclosing)
        return Recorder(None)

    def _start(self, store: Store, context: Any, said: list[str], enclosing: Task | None) -> "Recorder":
        scopes, whose = parse_scopes(_resolved(self._scopes, context)), _resolved(self._subject, context)
        subject = None if whose is None else str(whose)
        if enclosing and enclosing._adopt(store._context, scopes, subject):
            recorder = Recorder(enclosing, self._judge, owns=False)
        else:
            task = store.task(said[-1] if said else "", scopes=scopes, subject=subject, budget_tokens=self._budget)
            recorder = Recorder(task, self._judge)
        recorder.hear(said)
        return recorder


def _resolved(option: Any, context: Any) -> Any:
    return option(context) if callable(option) else option


class Recorder:
    """One run of an agent. `step` and `end` wait for the store; the rest is safe on an event loop."""

    def __init__(self, task: Task | None, judge: Judge | None = None, *, owns: bool = True) -> None:
        self._task, self._judge, self._owns = task, judge, owns
        self._heard = {message.text for message in task._messages} if task else set()
        self._batches: dict[Hashable, int] = {}

    @property
    def prompt(self) -> str:
        return self._task.prompt if self._task else ""

    def hear(self, said: Iterable[str]) -> None:
        """Takes all that the user has said so far, earlier turns too, so that it stays out of cards."""
        with spared("the user's words"):
            for text in said:
                if self._task and text not in self._heard:
                    self._heard.add(text)
                    if own := without_echoes(text):
                        self._task.say(own)

    def batch(self, turn: Hashable) -> int:
        """The same for all calls of one reply of the model."""
        return self._batches.setdefault(turn, self._task._batch_now() if self._task else 0)

    def step(self, tool: str, arguments: Any, result: Any = None, *, hint: bool = True, **facts: Any) -> str:
        return self._task._record(tool, arguments, result, hint=hint, **facts) if self._task else ""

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
        """An enclosing task is ended by its own block."""
        if self._task and self._owns:
            with spared("submitting the run"):
                self._task._end(error, stopped=stopped)

    def _verdict(self, result: Any, bridge: Bridge | None) -> bool | None:
        if self._judge is None:
            return None
        verdict = bridge.call(self._judge, result) if bridge else self._judge(result)
        verdict = asyncio.run(verdict) if inspect.iscoroutine(verdict) else verdict
        if verdict not in (True, False, None):  # truthiness is no verdict: the text "no" is true
            raise InvalidInput(f"A judge returns True, False or None, not a {type(verdict).__name__}.")
        return None if verdict is None else bool(verdict)
