"""Runs a slow job beside the caller's own. It gains only for native code, which lets go of the interpreter."""

import threading
from collections.abc import Callable
from concurrent.futures import Future
from typing import TypeVar

T = TypeVar("T")


def meanwhile(job: Callable[[], T], *, daemon: bool) -> Future[T]:
    """Starts the job. Its thread has none of the caller's passes through `db.forks` and `db.exits`."""
    future: Future[T] = Future()

    def run() -> None:
        try:
            future.set_result(job())
        except BaseException as error:  # noqa: BLE001 (the caller gets it)
            future.set_exception(error)

    try:
        threading.Thread(target=run, name="hardwon-loading", daemon=daemon).start()
    except RuntimeError:  # the process may have no more threads, or is exiting
        run()
    return future
