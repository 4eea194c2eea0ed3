"""Makes a fork wait for the work that a child cannot inherit half done.

A fork copies the locks of native libraries but not the threads that hold them. It also copies SQLite's notes of which
file locks the process has, but not the locks. So a fork first lets other threads finish, and holds back new work.
"""

import os
import weakref
from contextlib import AbstractContextManager
from typing import Protocol

from hardwon.db.gate import Gate

PATIENCE_SECONDS = 30.0


class Watcher(Protocol):
    def before_fork(self) -> None:
        """Runs in the parent, once its other threads are held back."""

    def after_fork(self) -> None:
        """Runs in the child."""


_gate = Gate()
_watchers: "weakref.WeakSet[Watcher]" = weakref.WeakSet()


def held_off() -> AbstractContextManager[None]:
    """No other thread forks during the block, unless it lasts longer than PATIENCE_SECONDS."""
    return _gate


def watch(watcher: Watcher) -> None:
    with held_off():
        _watchers.add(watcher)


def _before() -> None:
    _gate.shut(PATIENCE_SECONDS)
    for watcher in list(_watchers):
        watcher.before_fork()


def _in_parent() -> None:
    _gate.open()


def _in_child() -> None:
    global _gate
    _gate = Gate()
    for watcher in list(_watchers):
        watcher.after_fork()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=_before, after_in_parent=_in_parent, after_in_child=_in_child)
