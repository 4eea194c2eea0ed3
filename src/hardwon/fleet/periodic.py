"""Syncs a sidecar without being asked: at once, then at intervals, and a last time when the store closes."""

import logging
import random
import threading
from contextlib import closing

from hardwon import lazy
from hardwon.context import Context
from hardwon.db import exits
from hardwon.db.waits import Patience
from hardwon.errors import HardwonError
from hardwon.fleet import sidecar
from hardwon.fleet.sidecar import SyncReport

log = logging.getLogger("hardwon")

_MAX_BACKOFF = 6


def sync_once(context: Context) -> SyncReport:
    from hardwon.fleet.transport import HttpCentral  # slow to import, and most stores have no central

    with closing(HttpCentral(context.settings)) as central:
        return sidecar.sync(context, central)


class PeriodicSync:
    def __init__(self, context: Context) -> None:
        self._context = context
        self._stop = threading.Event()
        self._failures, self._complaint = 0, ""
        self._thread = threading.Thread(target=self._work, name="hardwon-sync", daemon=True)
        if context.settings.central_url and context.settings.sync_every_seconds is not None:
            self._thread.start()

    def close(self, patience: Patience) -> None:
        """Waits for the last sync no longer than the deadline. What it leaves stays in the log for the next open."""
        self._stop.set()
        if self._thread.is_alive() and not patience.has_run_out:
            self._thread.join(self._context.settings.deadline_seconds)

    def _work(self) -> None:
        with lazy.importing():
            from hardwon.fleet.transport import HttpCentral

        interval = self._context.settings.sync_every_seconds or 0
        with closing(HttpCentral(self._context.settings)) as central:
            while True:
                is_last = self._stop.is_set()
                self._attempt(central)
                if is_last:
                    return
                # The jitter keeps pods that started together from calling together.
                self._stop.wait(interval * min(1 + self._failures, _MAX_BACKOFF) * random.uniform(0.8, 1.2))

    def _attempt(self, central: sidecar.Central) -> None:
        try:
            with exits.held_off():
                sidecar.sync(self._context, central)
        except Exception as error:  # the thread must outlive any one failure
            if str(error) != self._complaint:
                unexpected = not isinstance(error, HardwonError)
                log.warning("Sync failed, and will be tried again. %s", error, exc_info=unexpected)
            self._failures, self._complaint = self._failures + 1, str(error)
        else:
            if self._failures:
                log.info("Sync works again, after %d failed attempts.", self._failures)
            self._failures, self._complaint = 0, ""
