import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from hardwon.db import events
from hardwon.errors import StorageError
from hardwon.learning.backlog import tenants_with_work
from hardwon.server.settings import ServerSettings
from hardwon.server.worker import TURN, Worker
from tests.decisions.support import Words, decide
from tests.server.support import eventually
from tests.support import ROOT, refund_run

DIES_ON_POISON = """
import datetime, os, sys, hardwon
from hardwon.learning.learner import Learner
from hardwon.server.settings import ServerSettings
from hardwon.server.worker import Worker
from tests.decisions.support import Words

learn = Learner.learn_stored
Learner.learn_stored = lambda self, id, report: os._exit(9) if id == "poison" else learn(self, id, report)
now = datetime.datetime.fromisoformat(sys.argv[2])
with hardwon.Store(sys.argv[1], clock=lambda: now, background=False, embedder=Words(), max_attempts=2) as store:
    Worker(store, ServerSettings()).drain()
"""


@pytest.mark.slow
def test_a_run_that_kills_its_worker_every_time_is_parked_and_the_others_go_on(api, worker, clock, location):
    for id in ("before", "poison", "after"):
        api.post("/v1/runs", json=refund_run(id)).raise_for_status()
        clock.advance(seconds=1)
    line = [sys.executable, "-c", DIES_ON_POISON, location, clock().isoformat()]
    assert [subprocess.run(line, cwd=ROOT, timeout=120, check=False).returncode for _ in range(3)] == [9, 9, 0]
    statuses = {run["id"]: run["status"] for run in api.get("/v1/runs").json()["items"]}
    assert statuses == {"before": "learned", "poison": "parked", "after": "learned"}
    (parked,) = api.get("/v1/runs?status=parked").json()["items"]
    assert parked["attempts"] == 2 and "died" in parked["last_error"]
    api.post("/v1/runs/poison/retry").raise_for_status()
    worker.drain()
    assert api.get("/v1/runs/poison").json()["status"] == "learned"


def test_with_no_worker_status_shows_a_run_pending_and_for_how_long(api, worker, clock):
    api.post("/v1/runs", json=refund_run("r1")).raise_for_status()
    clock.advance(minutes=10)
    status = api.get("/v1/status").json()
    assert (status["traces"]["pending"], status["oldest_pending_seconds"]) == (1, 600)
    assert 'hardwon_queue_oldest_seconds{queue="runs",status="pending"} 600.0' in api.get("/metrics").text
    worker.drain()
    assert api.get("/v1/status").json()["oldest_pending_seconds"] is None


def test_workers_that_share_a_database_learn_each_run_once(api, open_store):
    tenants = [api.store.for_tenant(name) for name in "AB"]
    for tenant in tenants:
        tenant.submit([refund_run(f"r{n}", order=100 + n) for n in range(8)])
    workers = [Worker(open_store(background=False, embedder=Words()), api.app.state.settings) for _ in range(3)]
    with ThreadPoolExecutor(3) as pool:
        list(pool.map(Worker.drain, workers))
    for tenant in tenants:
        with tenant._context.read() as session:
            learned = [event.ref for event in events.since(session) if event.kind == "TRACE_LEARNED"]
        assert sorted(learned) == [f"r{n}" for n in range(8)]
        assert {run.attempts for run in tenant.traces.list()} == {1}
        assert max(card.support for card in tenant.cards.list()) == 8


def test_a_tenant_with_a_long_queue_does_not_hold_up_another(local_store):
    store = local_store()
    store.submit([refund_run(f"r{n}") for n in range(TURN + 1)])
    store.for_tenant("B").submit(refund_run("only"))
    Worker(store, ServerSettings()).work()
    assert store.status().traces["pending"] > 0 == store.for_tenant("B").status().traces["pending"]


def test_the_worker_settles_and_sweeps_for_every_tenant(api, worker, clock):
    other = api.store.for_tenant("B")
    decide(other.decisions, task_id="t1", window_ms=60_000)
    card = other.cards.add("Use the v2 export.", scope="repo:shop")
    worker.drain()
    assert other.decisions.task("t1").settlement is None
    clock.advance(minutes=2)
    worker.drain()
    assert other.decisions.task("t1").settlement is not None
    clock.advance(days=91)
    worker.drain()
    assert other.cards.get(card.id).status == "archived"


def test_the_loop_outlives_a_failure_of_the_database(api, worker, monkeypatch):
    faults, find = [StorageError("gone")], tenants_with_work

    def flaky(session):
        if faults:
            raise faults.pop()
        return find(session)

    monkeypatch.setattr("hardwon.server.worker.tenants_with_work", flaky)
    monkeypatch.setattr("hardwon.server.worker._PAUSE_AFTER_FAILURE", 0)
    api.store.submit(refund_run("r1"))
    with ThreadPoolExecutor(1) as pool:
        pool.submit(worker.run)
        try:
            eventually(lambda: api.store.traces.get("r1").status == "learned")
        finally:
            worker.stop()
    assert worker.failures == 1
