"""Keeps a store that is down or slow from stopping the agent."""

import logging
import os
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from typing import Any, TypeVar

from hardwon.errors import HardwonError

log = logging.getLogger("hardwon")

T = TypeVar("T")

_MAX_THREADS = 32
_MAX_OVERDUE = 1000


class Guard:
    def __init__(self, deadline: float) -> None:
        self._deadline = deadline
        self._closed = False
        self._reset()

    def _reset(self) -> None:
        self._pid = os.getpid()
        self._pool = ThreadPoolExecutor(_MAX_THREADS, thread_name_prefix="hardwon-task")
        self._overdue: set[Future[Any]] = set()
        self._lock = threading.Lock()

    def call(self, doing: str, work: Callable[[], T], *, must_happen: bool = False) -> T | None:
        """The result of `work`, or None and a warning if it fails or misses the deadline.

        While an earlier call is overdue, the agent is not made to wait again: work that `must_happen` is left to
        finish by itself, and other work is dropped.
        """
        if self._pid != os.getpid():
            self._reset()
        if self._closed:
            log.warning("hardwon went without %s: the store is closed.", doing)
            return None
        overdue = len(self._overdue)
        if overdue and (not must_happen or overdue >= _MAX_OVERDUE):
            log.warning("hardwon went without %s: the store has not answered an earlier call.", doing)
            return None
        with spared(doing):
            future: Future[T] = self._pool.submit(work)
            try:
                return future.result(0 if overdue else self._deadline)
            except TimeoutError:
                if future.done():
                    return future.result()
                self._leave(doing, future)
        return None

    def wait(self) -> None:
        if self._pid != os.getpid():  # a fork may have copied the lock while it was held
            return
        with self._lock:
            overdue = list(self._overdue)
        for future in overdue:
            future.exception()

    def close(self) -> None:
        self._closed = True
        if self._pid == os.getpid():
            self._pool.shutdown()

    def _leave(self, doing: str, future: Future[T]) -> None:
        log.warning("hardwon is not waiting for %s: the store took over %g seconds.", doing, self._deadline)

        def finished(_: object) -> None:
            with self._lock:
                self._overdue.discard(future)
            if error := future.exception():
                _warn(doing, error)

        with self._lock:
            self._overdue.add(future)
        future.add_done_callback(finished)


@contextmanager
def spared(doing: str) -> Iterator[None]:
    """Turns a fault in the block into a warning, so that the agent goes on."""
    try:
        yield
    except Exception as error:  # noqa: BLE001
        _warn(doing, error)


def _warn(doing: str, error: BaseException) -> None:
    log.warning(
        "hardwon went without %s: %s", doing, error, exc_info=None if isinstance(error, HardwonError) else error
    )
