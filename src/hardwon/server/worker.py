"""The loop that assembles, learns, sweeps and settles for every tenant. Any number of them may share a database."""

import logging
import threading
import time
from collections import deque
from collections.abc import Callable
from datetime import datetime, timedelta
from typing import TypeVar

from hardwon.cards import indexing
from hardwon.db import events
from hardwon.db.waits import Patience
from hardwon.errors import StorageError
from hardwon.learning import queue, totals
from hardwon.learning.backlog import tenants_with_work
from hardwon.learning.report import LearnReport
from hardwon.server import answers
from hardwon.server.settings import ServerSettings
from hardwon.server.spans import assembling
from hardwon.server.spans import repository as spans
from hardwon.store import Store, context_of
from hardwon.upkeep.schedule import sweep_if_due

log = logging.getLogger("hardwon.worker")

T = TypeVar("T")

TURN = 20
"""The most that one tenant has done before the next has its turn."""
TURN_SECONDS = 5
STUCK_SECONDS = 2
_PAUSE_AFTER_FAILURE = 3


class Worker:
    def __init__(self, store: Store, settings: ServerSettings) -> None:
        self._store, self._settings = store, settings
        self._stopping = threading.Event()
        self._untended: deque[str] = deque()
        self._next_upkeep: datetime | None = None
        self._stuck: dict[str, threading.Thread] = {}
        self.failures = 0

    def run(self) -> None:
        """Until `stop`, whatever fails meanwhile."""
        while not self._stopping.is_set():
            failures = self.failures
            if not self.work():
                self._stopping.wait(self._settings.poll_seconds + _PAUSE_AFTER_FAILURE * (self.failures > failures))
        self._await_stuck()

    def stop(self) -> None:
        """The run in hand is finished first."""
        self._stopping.set()

    def drain(self) -> None:
        while self.work() or self._await_stuck():
            pass

    def work(self) -> bool:
        """Gives each tenant a turn. False when there was nothing to do."""
        return bool(self._guarded(self._round))

    def _round(self) -> bool:
        context = context_of(self._store)
        now = context.now()
        with context.read() as session:
            with_spans = spans.tenants_due(session, now)
            with_runs = tenants_with_work(session)
            if not self._untended and now >= (self._next_upkeep or now):
                self._untended.extend(events.tenant_names(session))
                self._next_upkeep = now + timedelta(seconds=self._settings.settle_every_seconds)
        done = [self._for(tenant, self._assemble) for tenant in with_spans]
        done += [self._for(tenant, self._learn) for tenant in with_spans | with_runs]
        for _ in range(min(TURN, len(self._untended))):  # a few at a time, so that learning does not wait for all
            self._for(self._untended.popleft(), self._tend)
        return any(done) or bool(self._untended)

    def _assemble(self, store: Store) -> int:
        return self._take_turn(lambda: assembling.assemble_next(store))

    def _learn(self, store: Store) -> int:
        queue.release_orphans(context_of(store))
        report = LearnReport()
        pieces = queue.turns(context_of(store), report)
        tried = self._take_turn(lambda: next(pieces, False))
        if report.traces:
            log.info("learned", extra={"fields": {"tenant": store.tenant, "runs": report.traces}})
        return tried

    def _tend(self, store: Store) -> int:
        sweep_if_due(context_of(store))
        totals.count_if_behind(context_of(store))
        settled = store.decisions.sweep().settled
        indexing.embed_new(context_of(store))
        answers.prune(context_of(store))
        assembling.prune(context_of(store), self._settings.span_retention_hours)
        return settled

    def _take_turn(self, job: Callable[[], bool]) -> int:
        done, deadline = 0, time.monotonic() + TURN_SECONDS  # one call to a model can take that long
        while done < TURN and time.monotonic() < deadline and not self._stopping.is_set() and job():
            done += 1
        return done

    def _for(self, tenant: str, job: Callable[[Store], int]) -> int:
        """A turn that is stuck at the database is left behind, and its tenant is passed over until it ends."""
        self._stuck = {name: thread for name, thread in self._stuck.items() if thread.is_alive()}
        if self._stopping.is_set() or tenant in self._stuck:
            return 0
        done: list[int] = []

        def take_turn() -> None:
            done.append(self._guarded(lambda: job(self._store.for_tenant(tenant)), tenant) or 0)

        thread = threading.Thread(target=take_turn, name="hardwon-turn", daemon=True)
        thread.start()
        if not Patience(STUCK_SECONDS).outlasts(thread):
            log.warning("The database keeps a tenant waiting", extra={"fields": {"tenant": tenant}})
            self._stuck[tenant] = thread
        return sum(done)

    def _await_stuck(self) -> bool:
        stuck, self._stuck = self._stuck, {}
        for thread in stuck.values():
            thread.join()
        return bool(stuck)

    def _guarded(self, job: Callable[[], T], tenant: str | None = None) -> T | None:
        """One tenant's trouble, or the database's, must not end the loop."""
        try:
            return job()
        except StorageError as error:
            log.warning("The database failed: %s", error, extra={"fields": {"tenant": tenant}})
        except Exception:
            log.exception("A worker's job failed", extra={"fields": {"tenant": tenant}})
        self.failures += 1
        return None
