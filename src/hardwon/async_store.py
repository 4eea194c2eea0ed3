"""The store for asyncio: the same calls, run in threads."""

import threading
from collections.abc import Callable, Coroutine, Iterable, Mapping
from copy import copy
from functools import wraps
from pathlib import Path
from typing import Any, Concatenate, Generic, ParamSpec, Protocol, Self, TypeVar

from hardwon.budgets import MOST_CARDS, TASK_TOKENS
from hardwon.cards.service import Cards
from hardwon.decisions import Decision
from hardwon.decisions.deciding.flow import Executor
from hardwon.decisions.deciding.verifiers import RequestVerifier, Verifiers, require_callable
from hardwon.decisions.governance.advisories import Advisories
from hardwon.decisions.memory.blacklist import Blacklist
from hardwon.decisions.service import Decisions
from hardwon.errors import InvalidInput, StorageError
from hardwon.learning.records import Traces
from hardwon.live.async_task import AsyncTask
from hardwon.live.guard import Guard
from hardwon.live.task import Task
from hardwon.live.threads import Bridge, in_own_thread, in_thread
from hardwon.scopes import parse_scopes
from hardwon.store import Store
from hardwon.tuning import load_settings

P = ParamSpec("P")
R = TypeVar("R")
S = TypeVar("S")
S_in = TypeVar("S_in", contravariant=True)
R_out = TypeVar("R_out", covariant=True)


class _Wrapper(Generic[S]):
    def __init__(self, reach: Callable[[], S]) -> None:
        self._reach = reach  # may open the store, so it is for threads only


class _Method(Protocol[S_in, P, R_out]):
    __name__: str

    def __call__(_, self: S_in, *args: P.args, **kwargs: P.kwargs) -> R_out: ...


def _threaded(method: _Method[S, P, R]) -> Callable[Concatenate[_Wrapper[S], P], Coroutine[Any, Any, R]]:
    @wraps(method)
    async def call(self: _Wrapper[S], /, *args: P.args, **kwargs: P.kwargs) -> R:
        result: R = await in_thread(lambda: getattr(self._reach(), method.__name__)(*args, **kwargs))
        return result

    return call


class AsyncCards(_Wrapper[Cards]):
    add = _threaded(Cards.add)
    add_many = _threaded(Cards.add_many)
    get = _threaded(Cards.get)
    list = _threaded(Cards.list)
    guesses = _threaded(Cards.guesses)
    history = _threaded(Cards.history)
    evidence = _threaded(Cards.evidence)
    diff = _threaded(Cards.diff)
    edit = _threaded(Cards.edit)
    restore = _threaded(Cards.restore)
    revert = _threaded(Cards.revert)
    hand_back = _threaded(Cards.hand_back)
    archive = _threaded(Cards.archive)
    pin = _threaded(Cards.pin)
    unpin = _threaded(Cards.unpin)
    approve = _threaded(Cards.approve)


class AsyncTraces(_Wrapper[Traces]):
    get = _threaded(Traces.get)
    list = _threaded(Traces.list)
    retry = _threaded(Traces.retry)


class AsyncAdvisories(_Wrapper[Advisories]):
    create = _threaded(Advisories.create)
    approve = _threaded(Advisories.approve)
    apply = _threaded(Advisories.apply)
    reject = _threaded(Advisories.reject)
    get = _threaded(Advisories.get)
    list = _threaded(Advisories.list)
    add_admin = _threaded(Advisories.add_admin)
    remove_admin = _threaded(Advisories.remove_admin)
    admins = _threaded(Advisories.admins)


class AsyncBlacklist(_Wrapper[Blacklist]):
    list = _threaded(Blacklist.list)
    clear = _threaded(Blacklist.clear)


class AsyncDecisions(_Wrapper[Decisions]):
    @property
    def advisories(self) -> AsyncAdvisories:
        return AsyncAdvisories(lambda: self._reach().advisories)

    @property
    def blacklist(self) -> AsyncBlacklist:
        return AsyncBlacklist(lambda: self._reach().blacklist)

    async def decide(
        self,
        task_type: str,
        inputs: Any,
        *,
        executor: Executor,
        verifiers: Verifiers,
        task_id: str | None = None,
        subject: str | None = None,
        **options: Any,
    ) -> Decision:
        """Async executors and verifiers run on the caller's loop, and are cancelled with this call."""
        require_callable(executor, verifiers)
        bridge = Bridge()
        panel = {name: v if isinstance(v, RequestVerifier) else _Bridged(v, bridge) for name, v in verifiers.items()}
        options |= {"executor": _Bridged(executor, bridge), "verifiers": panel, "task_id": task_id, "subject": subject}
        try:
            return await in_own_thread(lambda: self._reach().decide(task_type, inputs, **options))
        finally:
            bridge.close()

    lookup = _threaded(Decisions.lookup)
    begin = _threaded(Decisions.begin)
    record_verdict = _threaded(Decisions.record_verdict)
    finalize = _threaded(Decisions.finalize)
    abandon = _threaded(Decisions.abandon)
    get = _threaded(Decisions.get)
    list = _threaded(Decisions.list)
    revoke = _threaded(Decisions.revoke)
    task = _threaded(Decisions.task)
    tasks = _threaded(Decisions.tasks)
    task_types = _threaded(Decisions.task_types)
    lookups = _threaded(Decisions.lookups)
    effective_options = _threaded(Decisions.effective_options)
    report_feedback = _threaded(Decisions.report_feedback)
    reputation = _threaded(Decisions.reputation)
    aggregate = _threaded(Decisions.aggregate)
    metrics = _threaded(Decisions.metrics)
    metrics_by_window = _threaded(Decisions.metrics_by_window)
    export_knowledge = _threaded(Decisions.export_knowledge)
    import_knowledge = _threaded(Decisions.import_knowledge)
    sweep = _threaded(Decisions.sweep)
    reindex = _threaded(Decisions.reindex)


class _Bridged:
    def __init__(self, function: Callable[..., Any], bridge: Bridge) -> None:
        self._function, self._bridge = function, bridge

    def __call__(self, *args: Any) -> Any:
        return self._bridge.call(self._function, *args)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._function, name)  # its declared version and cost


class _Opener:
    def __init__(self, location: str | Path | Store, options: Mapping[str, Any]) -> None:
        self._location, self._options = location, options
        self._store = location if isinstance(location, Store) else None
        self._lock = threading.Lock()
        self._closed = False
        deadline = {name: options[name] for name in options.keys() & {"deadline_seconds"}}
        self._guard = Guard(load_settings(deadline).deadline_seconds)

    def open(self) -> Store:
        with self._lock:
            if self._store is None:
                if self._closed:
                    raise StorageError("The store is closed.")
                assert not isinstance(self._location, Store)
                self._store = Store(self._location, **self._options)
                if self._closed:
                    self._store.close()
            return self._store

    def open_in_time(self) -> Store | None:
        return self._store or self._guard.call("the store", self.open)

    def close(self) -> None:
        self._closed = True  # without the lock, which an opening that hangs would hold
        self._guard.close()
        if self._store:
            self._store.close()


class AsyncStore(_Wrapper[Store]):
    """`Store` for asyncio: it has the same calls, to be awaited, and runs each in a thread.

    It takes what `Store` takes, or an open `Store`. It opens on `async with`, or else on first use.
    """

    def __init__(self, location: str | Path | Store = "hardwon.db", **options: Any) -> None:
        if isinstance(location, Store) and options:
            raise InvalidInput(f"An open Store takes no further options. Pass {min(options)} to Store itself.")
        self._opener = _Opener(location, options)
        self._view_of: str | None = None
        super().__init__(self._opener.open)

    @property
    def cards(self) -> AsyncCards:
        return AsyncCards(lambda: self._reach().cards)

    @property
    def traces(self) -> AsyncTraces:
        return AsyncTraces(lambda: self._reach().traces)

    @property
    def decisions(self) -> AsyncDecisions:
        return AsyncDecisions(lambda: self._reach().decisions)

    def for_tenant(self, name: str) -> Self:
        """A view that shares this store's connections and embedder. Closing it leaves the store open."""
        view = copy(self)
        view._view_of, view._reach = name, lambda: self._opener.open().for_tenant(name)
        return view

    def task(
        self,
        task: str,
        *,
        scopes: Iterable[str] = (),
        id: str | None = None,
        subject: str | None = None,
        metadata: dict[str, Any] | None = None,
        k: int = MOST_CARDS,
        budget_tokens: int = TASK_TOKENS,
    ) -> AsyncTask:
        """A live run, for `async with`. Inside it, a store that is down or slow costs a warning, not the run."""
        given = parse_scopes(scopes)
        size = {"k": k, "budget_tokens": budget_tokens}

        def started() -> Task | None:
            store = self._in_time()
            return store.task(task, scopes=given, id=id, subject=subject, metadata=metadata, **size) if store else None

        return AsyncTask(started)

    learn = _threaded(Store.learn)
    submit = _threaded(Store.submit)
    recall = _threaded(Store.recall)
    recall_error = _threaded(Store.recall_error)
    check = _threaded(Store.check)
    feedback = _threaded(Store.feedback)
    record_outcome = _threaded(Store.record_outcome)
    sweep = _threaded(Store.sweep)
    relearn = _threaded(Store.relearn)
    reindex = _threaded(Store.reindex)
    status = _threaded(Store.status)
    report = _threaded(Store.report)
    retract = _threaded(Store.retract)
    erase = _threaded(Store.erase)
    sync = _threaded(Store.sync)
    flush = _threaded(Store.flush)

    async def close(self) -> None:
        if self._view_of is None:
            await in_thread(self._opener.close)

    async def __aenter__(self) -> Self:
        await in_thread(self._reach)
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    def _in_time(self) -> Store | None:
        return self._opener.open_in_time() and self._reach()
