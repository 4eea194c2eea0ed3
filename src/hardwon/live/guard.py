"""Keeps a store that is down or slow from stopping the agent, or from holding up the end of its process."""

import atexit
import logging
import os
import threading
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import Future, wait
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial
from typing import Any, TypeVar
from weakref import WeakSet, WeakValueDictionary

from hardwon.db.waits import Patience
from hardwon.errors import HardwonError, StorageError

log = logging.getLogger("hardwon")

T = TypeVar("T")

_MAX_QUEUED = 1000


@dataclass(eq=False)
class _Job:
    doing: str
    work: Callable[[], Any]
    must_happen: bool
    is_overdue: bool = False
    result: Future[Any] = field(default_factory=Future)


class Guard:
    """Runs a task's calls to one tenant's store, each in a daemon thread that the agent can leave behind."""

    def __init__(self, deadline: float) -> None:
        self._deadline = deadline
        self._closed = False
        self._reset()
        _guards.add(self)

    def _reset(self) -> None:
        self._lock = threading.Lock()
        self._running: dict[_Job, threading.Thread] = {}
        self._queued: deque[_Job] = deque()
        """What must happen, behind another such job that is overdue."""
        self._tenants: WeakValueDictionary[str, Guard] = WeakValueDictionary()

    def of(self, tenant: str) -> "Guard":
        """A guard that is waited for and closed with this one, and whose delays are that tenant's alone."""
        with self._lock:
            guard = self._tenants.setdefault(tenant, Guard(self._deadline))
            guard._closed = self._closed
            return guard

    def call(self, doing: str, work: Callable[[], T], *, must_happen: bool = False) -> T | None:
        """The result of `work`, or None and a warning if it fails or misses the deadline.

        While an earlier call is overdue, the agent is not made to wait again: work that `must_happen` is left to
        finish by itself, and other work is dropped.
        """
        job = _Job(doing, work, must_happen)
        with spared(doing):
            self._admit(job)
            if not job.is_overdue and wait([job.result], self._deadline).done:
                result: T = job.result.result()
                return result
            job.is_overdue = True
            log.warning("hardwon is not waiting for %s: the store took over %g seconds.", doing, self._deadline)
            job.result.add_done_callback(partial(_warn_if_failed, doing))
        return None

    def wait(self) -> None:
        """For all that the agent has left behind, however long it takes."""
        with self._lock:
            jobs, tenants = [*self._running, *self._queued], list(self._tenants.values())
        wait([job.result for job in jobs if job.is_overdue and not self._closed])
        for guard in tenants:
            guard.wait()

    def close(self, patience: Patience | None = None) -> None:
        """Waits until the deadline; for work that must happen also longer, unless that is stuck at the store."""
        patience = patience or Patience(self._deadline)
        with self._lock:
            was_closed, self._closed = self._closed, True
            running, tenants = dict(self._running), list(self._tenants.values())
        for guard in tenants:
            guard.close(patience)
        for job, thread in () if was_closed else running.items():
            patience.outlasts(thread) if job.must_happen else patience.join(thread)
        with self._lock:
            left = sum(job.must_happen for job in (*self._running, *self._queued))
        if left and not was_closed:
            log.warning("hardwon closed before the store had answered. Runs that it may not have: %d.", left)

    def _admit(self, job: _Job) -> None:
        with self._lock:
            overdue = [other for other in self._running if other.is_overdue]
            if self._closed:
                raise StorageError("the store is closed.")
            if overdue and (not job.must_happen or len(self._queued) >= _MAX_QUEUED):
                raise StorageError("the store has not answered an earlier call.")
            job.is_overdue = bool(overdue)
            if any(other.must_happen for other in overdue):
                self._queued.append(job)
            else:
                thread = threading.Thread(target=self._work, args=(job,), name="hardwon-task", daemon=True)
                thread.start()
                self._running[job] = thread

    def _work(self, first: _Job) -> None:
        job: _Job | None = first
        while job:
            error, result = None, None
            try:
                result = job.work()
            except BaseException as raised:  # noqa: BLE001 (it is the caller's to see)
                error = raised
            following = self._after(job, is_down=isinstance(error, StorageError))
            job.result.set_exception(error) if error else job.result.set_result(result)
            job = following

    def _after(self, job: _Job, *, is_down: bool) -> _Job | None:
        """The next job for this thread. A closing guard does not try the rest on a store that has just failed."""
        with self._lock:
            thread = self._running.pop(job)
            if not (job.must_happen and self._queued) or (is_down and self._closed):
                return None
            following = self._queued.popleft()
            self._running[following] = thread
            return following


_guards: WeakSet[Guard] = WeakSet()


@atexit.register
def _close_all() -> None:
    """A process that never closes its store still gives the last runs their chance."""
    for guard, patience in [(guard, Patience(guard._deadline)) for guard in _guards]:
        guard.close(patience)


def _after_fork() -> None:
    for guard in _guards:  # a fork keeps no thread, and may have copied a lock while it was held
        guard._reset()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_after_fork)


@contextmanager
def spared(doing: str) -> Iterator[None]:
    """Turns a fault in the block into a warning, so that the agent goes on."""
    try:
        yield
    except Exception as error:  # noqa: BLE001
        _warn(doing, error)


def _warn_if_failed(doing: str, done: Future[Any]) -> None:
    if error := done.exception():
        _warn(doing, error)


def _warn(doing: str, error: BaseException) -> None:
    log.warning(
        "hardwon went without %s: %s", doing, error, exc_info=None if isinstance(error, HardwonError) else error
    )
