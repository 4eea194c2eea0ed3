"""Which threads are waiting for a database or a server. It tells a stuck thread from one with much to do."""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

_POLL_SECONDS = 0.02

_since: dict[threading.Thread, float] = {}
_has_given_up = False


@contextmanager
def waiting() -> Iterator[None]:
    thread = threading.current_thread()
    _since[thread] = time.monotonic()
    try:
        yield
    finally:
        _since.pop(thread, None)


def longer_than(seconds: float) -> set[int | None]:
    """The ids of the threads whose present wait has lasted so long."""
    return {thread.ident for thread, since in _since.copy().items() if time.monotonic() - since > seconds}


def give_up() -> None:
    """The exit has stopped the other threads, so none will get on any more."""
    global _has_given_up
    _has_given_up = True


class Patience:
    """A deadline that starts now, and that several waits share."""

    def __init__(self, seconds: float) -> None:
        self._seconds, self._began = seconds, time.monotonic()
        self.has_run_out = False

    def join(self, thread: threading.Thread) -> None:
        thread.join(self._began + self._seconds - time.monotonic())
        self.has_run_out |= thread.is_alive()

    def outlasts(self, thread: threading.Thread) -> bool:
        """Waits for the thread while it gets on. False once a single wait of its own has used up the deadline."""
        while thread.is_alive():
            now = time.monotonic()
            if _has_given_up or now - max(_since.get(thread, now), self._began) >= self._seconds:
                self.has_run_out = True
                return False
            thread.join(_POLL_SECONDS)
        return True
