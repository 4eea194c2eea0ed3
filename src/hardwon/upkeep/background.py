"""The store's own threads. They live only while there is a run to learn or a sweep due."""

import logging
import os
import threading
from datetime import datetime

from hardwon.cards import indexing
from hardwon.context import Context
from hardwon.db import exits, forks
from hardwon.db.waits import Patience
from hardwon.errors import StorageError
from hardwon.learning import backlog
from hardwon.upkeep.schedule import sweep_if_due

log = logging.getLogger("hardwon")

_RETRY_SECONDS = (0.5, 2, 5, 15, 30)
_MAX_THREADS = 8
"""Each attends to one tenant at a time, so one whose lock is held keeps no other waiting."""


class Background:
    def __init__(self) -> None:
        self._next_sweep: dict[str, datetime | None] = {}
        self._reset()

    def _reset(self) -> None:
        self._pid = os.getpid()
        self._lock = threading.Lock()
        self._waiting: dict[str, Context] = {}
        self._attending: dict[threading.Thread, str] = {}
        self._hurry = threading.Event()

    def wake(self, context: Context) -> None:
        if not context.settings.background:
            return
        with self._own_lock():
            self._waiting[context.tenant] = context
            if context.tenant not in self._attending.values() and len(self._attending) < _MAX_THREADS:
                # A daemon: what it leaves undone at exit is in the queue, for the next open to pick up.
                thread = threading.Thread(target=self._work, name="hardwon-background", daemon=True)
                thread.start()
                self._attending[thread] = context.tenant

    def wake_if_sweep_due(self, context: Context) -> None:
        due = self._next_sweep.get(context.tenant, context.now())
        if due is not None and context.now() >= due and context.settings.sweep_every_hours is not None:
            self._next_sweep[context.tenant] = None  # until the thread has looked
            self.wake(context)

    def wait(self, patience: Patience | None = None, *, tenant: str | None = None) -> None:
        """Until nothing is left to do, or the database is down. With `patience`, not for one that never answers."""
        with self._own_lock():
            threads = [thread for thread, name in self._attending.items() if tenant in (None, name)]
            self._hurry.set()
        for thread in threads:
            if patience is None:
                thread.join()
            elif not patience.outlasts(thread):
                log.warning("hardwon closed before the store had answered. The next open learns the queued runs.")
        self._hurry.clear()

    def _own_lock(self) -> threading.Lock:
        if self._pid != os.getpid():  # a fork keeps no thread, and may have copied the lock while it was held
            self._reset()
        return self._lock

    def _work(self) -> None:
        while context := self._take():
            for pause in (*_RETRY_SECONDS, None):
                if self._attend(context) or pause is None or self._hurry.wait(pause):
                    break

    def _take(self) -> Context | None:
        thread = threading.current_thread()
        with self._lock:
            del self._attending[thread]
            for tenant in self._waiting:
                if tenant not in self._attending.values():
                    self._attending[thread] = tenant
                    return self._waiting.pop(tenant)
            return None

    def _attend(self, context: Context) -> bool:
        """False when the database failed, and it is worth trying again."""
        try:
            with exits.held_off():
                _learn_what_waits(context)
                indexing.embed_new(context)
                self._next_sweep[context.tenant] = sweep_if_due(context)
        except Exception as error:
            self._next_sweep.pop(context.tenant, None)
            log.warning("Background learning stopped: %s", error, exc_info=not isinstance(error, StorageError))
            return not isinstance(error, StorageError)
        return True


def _learn_what_waits(context: Context) -> None:
    with context.read() as session:
        if context.tenant not in backlog.tenants_with_work(session):
            return
    with forks.held_off():
        from hardwon.learning import queue  # slow to import, and a process that only recalls has no use for it
    queue.release_orphans(context)
    queue.drain(context)
