"""Lets one thread have the process to itself, as far as certain work goes."""

import threading
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager

_POLL_SECONDS = 0.05


class Gate:
    """Work passes through it in a `with` block."""

    def __init__(self) -> None:
        self._lock = threading.RLock()
        self._changed = threading.Condition(self._lock)
        self._inside: dict[int, int] = {}
        """By thread, since work may be nested."""
        self._shut_by: int | None = None

    def __enter__(self) -> None:
        thread = threading.get_ident()
        with self._lock:
            while self._shut_by not in (None, thread) and thread not in self._inside:
                self._changed.wait()
            self._inside[thread] = self._inside.get(thread, 0) + 1

    def __exit__(self, *_: object) -> None:
        thread = threading.get_ident()
        with self._lock:
            self._inside[thread] -= 1
            if not self._inside[thread]:
                del self._inside[thread]
            if self._shut_by is not None:
                self._changed.notify_all()

    @contextmanager
    def outside(self) -> Iterator[None]:
        """A thread that is inside steps out for the block. If the gate shuts meanwhile, it is held back."""
        thread = threading.get_ident()
        with self._lock:
            depth = self._inside.pop(thread, 0)
            self._changed.notify_all()
        try:
            yield
        finally:
            if depth:
                with self._changed:
                    self._changed.wait_for(lambda: self._shut_by in (None, thread))
                    self._inside[thread] = depth

    def give_way(self) -> None:
        if self._shut_by is not None:
            with self.outside():
                pass

    def shut(self, patience_seconds: float, *, but_for: Callable[[], Iterable[int | None]] = tuple) -> None:
        """Holds back other threads, and waits for those inside to leave."""
        thread = threading.get_ident()
        with self._changed:
            self._changed.wait_for(lambda: self._shut_by is None)
            self._shut_by = thread
            deadline = time.monotonic() + patience_seconds
            while self._inside.keys() - {thread, *but_for()} and time.monotonic() < deadline:
                self._changed.wait(_POLL_SECONDS)

    def open(self) -> None:
        with self._changed:
            self._shut_by = None
            self._changed.notify_all()
