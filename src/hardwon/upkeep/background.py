"""The store's own thread. It lives only while there is a run to learn or a sweep due."""

import logging
import os
import threading
from datetime import datetime

from hardwon.cards import indexing
from hardwon.context import Context
from hardwon.errors import StorageError
from hardwon.learning import queue
from hardwon.upkeep.sweep import sweep_if_due

log = logging.getLogger("hardwon")

_RETRY_SECONDS = (0.5, 2, 5, 15, 30)


class Background:
    def __init__(self) -> None:
        self._next_sweep: dict[str, datetime | None] = {}
        self._reset()

    def _reset(self) -> None:
        self._pid = os.getpid()
        self._lock = threading.Lock()
        self._waiting: dict[str, Context] = {}
        self._thread: threading.Thread | None = None
        self._hurry = threading.Event()

    def wake(self, context: Context) -> None:
        if not context.settings.background:
            return
        with self._own_lock():
            self._waiting[context.tenant] = context
            if self._thread is None:
                # A daemon: what it leaves undone at exit is in the queue, for the next open to pick up.
                self._thread = threading.Thread(target=self._work, name="hardwon-background", daemon=True)
                self._thread.start()

    def wake_if_sweep_due(self, context: Context) -> None:
        due = self._next_sweep.get(context.tenant, context.now())
        if due is not None and context.now() >= due and context.settings.sweep_every_hours is not None:
            self._next_sweep[context.tenant] = None  # until the thread has looked
            self.wake(context)

    def wait(self) -> None:
        """Returns when the thread has nothing left to do. It stops waiting for a database that is down."""
        with self._own_lock():
            thread = self._thread
            self._hurry.set()
        if thread:
            thread.join()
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
        with self._lock:
            if self._waiting:
                return self._waiting.pop(next(iter(self._waiting)))
            self._thread = None
            return None

    def _attend(self, context: Context) -> bool:
        """False when the database failed, and it is worth trying again."""
        try:
            queue.release_orphans(context)
            queue.drain(context)
            indexing.embed_new(context)
            self._next_sweep[context.tenant] = sweep_if_due(context)
        except Exception as error:
            self._next_sweep.pop(context.tenant, None)
            log.warning("Background learning stopped: %s", error, exc_info=not isinstance(error, StorageError))
            return not isinstance(error, StorageError)
        return True
