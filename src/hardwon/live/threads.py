"""Carries calls between an event loop and the threads that do the work."""

import asyncio
import inspect
import threading
from collections.abc import Awaitable, Callable
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor
from contextvars import copy_context
from functools import partial
from typing import Any, ParamSpec, TypeVar

P = ParamSpec("P")
T = TypeVar("T")


async def in_thread(work: Callable[P, T], /, *args: P.args, **kwargs: P.kwargs) -> T:
    """The work is done even if the caller is cancelled, so that a cancelled run is still submitted."""
    context = copy_context()
    return await _run(None, lambda: context.run(work, *args, **kwargs))


async def in_own_thread(work: Callable[[], T]) -> T:
    """For work that waits for coroutines: in a shared pool it could hold the very threads that they need."""
    pool = ThreadPoolExecutor(1, thread_name_prefix="hardwon-async")
    try:
        return await _run(pool, partial(copy_context().run, work))
    finally:
        pool.shutdown(wait=False)


async def _run(pool: ThreadPoolExecutor | None, work: Callable[[], T]) -> T:
    future = asyncio.get_running_loop().run_in_executor(pool, work)
    # A caller that was cancelled has no use for the error, and asyncio would log it as never retrieved.
    future.add_done_callback(lambda done: done.cancelled() or done.exception())
    await asyncio.wait([future])  # unlike a plain await, it does not pass a cancellation on
    return future.result()


class Bridge:
    """Lets threads wait for the user's coroutines on the loop that their clients and locks belong to."""

    def __init__(self) -> None:
        self._loop = asyncio.get_running_loop()
        self._lock = threading.Lock()
        self._futures: list[Future[Any]] = []
        self._closed = False

    def call(self, function: Callable[..., Any], *args: Any) -> Any:
        """Calls a plain or an async function, from a thread."""
        if self._closed:
            raise CancelledError
        answer = function(*args)
        if not inspect.isawaitable(answer):
            return answer
        with self._lock:
            future = asyncio.run_coroutine_threadsafe(_awaited(answer), self._loop)
            self._futures.append(future)
            if self._closed:
                future.cancel()
        return future.result()

    def close(self) -> None:
        """Cancels what is still running, and refuses further calls."""
        with self._lock:
            self._closed = True
            for future in self._futures:
                future.cancel()


async def _awaited(answer: Awaitable[T]) -> T:
    return await answer
