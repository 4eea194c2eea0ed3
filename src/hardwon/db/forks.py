"""Makes a fork wait for the work that a child cannot inherit half done.

A fork copies the locks of native libraries but not the threads that hold them. It also copies SQLite's notes of which
file locks the process has, but not the locks. So a fork first lets other threads finish, and holds back new work.
"""

import os
import threading
import weakref
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Protocol

PATIENCE_SECONDS = 30.0


class Watcher(Protocol):
    def before_fork(self) -> None:
        """Runs in the parent, once its other threads are held back."""

    def after_fork(self) -> None:
        """Runs in the child."""


class _Gate:
    def __init__(self) -> None:
        self.changed = threading.Condition()
        self.inside: Counter[int] = Counter()
        """By thread, since work may be nested."""
        self.forking: int | None = None

    def enter(self, thread: int) -> None:
        with self.changed:
            while self.forking not in (None, thread) and thread not in self.inside:
                self.changed.wait()
            self.inside[thread] += 1

    def leave(self, thread: int) -> None:
        with self.changed:
            self.inside[thread] -= 1
            if not self.inside[thread]:
                del self.inside[thread]
            if self.forking is not None:
                self.changed.notify_all()

    def shut(self, thread: int) -> None:
        with self.changed:
            self.changed.wait_for(lambda: self.forking is None)
            self.forking = thread
            self.changed.wait_for(lambda: self.inside.keys() <= {thread}, PATIENCE_SECONDS)

    def open(self) -> None:
        with self.changed:
            self.forking = None
            self.changed.notify_all()


_gate = _Gate()
_watchers: "weakref.WeakSet[Watcher]" = weakref.WeakSet()


@contextmanager
def held_off() -> Iterator[None]:
    """No other thread forks during the block, unless it lasts longer than PATIENCE_SECONDS."""
    gate, thread = _gate, threading.get_ident()
    gate.enter(thread)
    try:
        yield
    finally:
        gate.leave(thread)


def watch(watcher: Watcher) -> None:
    with held_off():
        _watchers.add(watcher)


def _before() -> None:
    _gate.shut(threading.get_ident())
    for watcher in list(_watchers):
        watcher.before_fork()


def _in_parent() -> None:
    _gate.open()


def _in_child() -> None:
    global _gate
    _gate = _Gate()
    for watcher in list(_watchers):
        watcher.after_fork()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=_before, after_in_parent=_in_parent, after_in_child=_in_child)
