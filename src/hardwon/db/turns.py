"""A tenant's writers queue in the process, so that only one of them holds a connection while it waits for the lock.

Otherwise one tenant whose lock is held would take the whole pool from the others.
"""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from weakref import WeakValueDictionary

from hardwon.db import forks
from hardwon.errors import StorageError


class Turns:
    def __init__(self, database: str, seconds: float) -> None:
        self._database, self._seconds = database, seconds
        self.after_fork()
        forks.watch(self)

    @contextmanager
    def of(self, tenant: str) -> Iterator[None]:
        with forks.held_off():
            with self._lock:
                turn = self._turns.setdefault(tenant, threading.Lock())
            if not turn.acquire(timeout=self._seconds):
                raise StorageError(
                    f"{self._database}: another writer has held the lock for too long. "
                    "Find it in pg_stat_activity, or try again."
                )
            try:
                yield
            finally:
                turn.release()

    def before_fork(self) -> None:
        """Nothing to put away."""

    def after_fork(self) -> None:
        self._lock = threading.Lock()
        self._turns: WeakValueDictionary[str, threading.Lock] = WeakValueDictionary()
