"""PostgreSQL goes away under load and comes back, and the same store object carries on."""

import os
import signal
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from itertools import count

import psycopg
import pytest

import hardwon
from hardwon.learning.learner import Learner
from tests.conftest import postgres_database
from tests.faults.support import assert_one_clean_line, chance, quick_store, sized, wait_until
from tests.faults.workloads import WORKLOADS, Ledger, perform, rows
from tests.support import command, refund_run


class Load:
    def __init__(self, store):
        self.store, self.ledger, self.over = store, Ledger(), threading.Event()
        self.refusals, self.finished = [], dict.fromkeys(WORKLOADS, 0)

    def run(self, job):
        for n in count():
            if self.over.is_set():
                return
            try:
                perform(self.ledger.note, self.store, job, n)
                self.finished[job] += 1
            except hardwon.StorageError as error:
                self.refusals.append(str(error))
                time.sleep(0.05)
            except hardwon.NotFound:  # feedback on a recall whose record the crash took
                continue

    def wait_for_progress(self, workers):
        before = dict(self.finished)
        wait_until(lambda: any(w.done() for w in workers) or all(self.finished[job] > before[job] for job in before))


def crash(server):
    """An immediate shutdown: no checkpoint, so the next start recovers from the log."""
    os.kill(int(server.pid_file.read_text().split()[0]), signal.SIGQUIT)
    wait_until(lambda: not server.pid_file.exists())


@pytest.mark.slow
def test_restarts_under_load_lose_nothing_and_need_no_reopening(own_server, clock, tally):
    restarts, pause = sized(2, 6), chance("restart").uniform
    with postgres_database(own_server.url) as location, quick_store(location, clock=clock) as store:
        load = Load(store)
        load.ledger.prepare(store)
        with ThreadPoolExecutor(len(WORKLOADS)) as pool:
            workers = [pool.submit(load.run, job) for job in WORKLOADS]
            try:
                for n in range(restarts):
                    load.wait_for_progress(workers)
                    time.sleep(pause(0, 0.3))
                    own_server.stop() if n % 2 else crash(own_server)
                    own_server.start()
                load.wait_for_progress(workers)
            finally:
                load.over.set()
        for worker in workers:
            worker.result()
        recalled = {id for (id,) in rows(store, "recalls", "id")}  # a recall does not wait for the disk
        load.ledger.begun = [(job, id) for job, id in load.ledger.begun if job != "feedback" or id in recalled]
        acknowledged = len(load.ledger.done)
        store.flush()
        clock.advance(seconds=store.settings.lease_seconds + 1)  # of a run or task whose worker was cut off
        load.ledger.settle(store)
    assert load.refusals
    assert [text for text in load.refusals if "Check that the server is running" not in text or "\n" in text] == []
    tally(restarts=restarts, operations=acknowledged, refusals=len(load.refusals))


@pytest.mark.slow
def test_a_run_that_an_outage_cut_off_is_learned_as_soon_as_the_server_is_back(own_server, monkeypatch):
    learn = Learner.learn_stored
    with postgres_database(own_server.url) as location, quick_store(location, background=False) as store:
        store.submit(refund_run("cut-off"))
        with monkeypatch.context() as patch:
            patch.setattr(Learner, "learn_stored", lambda *arguments: own_server.stop() or learn(*arguments))
            try:
                with pytest.raises(hardwon.StorageError):
                    store.flush()
            finally:
                own_server.start()
        store.flush()
        assert store.traces.get("cut-off").status == "learned"


@pytest.mark.slow
def test_a_server_that_is_down_is_named_without_the_password_and_spares_a_task(own_server, caplog):
    with postgres_database(own_server.url) as plain:
        location = plain.replace("postgres@", "postgres:hunter2@")
        with quick_store(location) as store:
            store.cards.add("Be brief.", scope="general")
            own_server.stop()
            try:
                with pytest.raises(hardwon.StorageError, match="no connection to the server") as raised:
                    store.cards.list()
                with store.task("Be brief") as task:
                    assert task.prompt == ""
                finished = command("--db", location, "status")
            finally:
                own_server.start()
            assert len(store.cards.list()) == 1
    assert_one_clean_line(finished, location, "no connection to the server", "is running")
    assert "no connection to the server" in caplog.text
    assert "hunter2" not in f"{raised.value}{finished.stderr}{caplog.text}"


def test_a_database_that_does_not_exist_is_named(own_server):
    with pytest.raises(hardwon.StorageError, match=r'"postgres_typo" does not exist.*Check the URL'):
        quick_store(f"{own_server.url}_typo")


def test_a_role_without_privileges_is_told_so(own_server):
    with postgres_database(own_server.url) as location:
        quick_store(location).close()
        with psycopg.connect(location, autocommit=True) as admin:
            admin.execute("CREATE ROLE reader LOGIN; GRANT SELECT ON ALL TABLES IN SCHEMA public TO reader")
        with quick_store(location.replace("postgres@", "reader@")) as store:
            assert store.cards.list() == []
            with pytest.raises(hardwon.StorageError, match=r"lacks a privilege.*Grant"):
                store.cards.add("Be brief.", scope="general")
