"""Many processes write to one store."""

import os
import signal
from contextlib import ExitStack

import pytest

import hardwon
from hardwon.db import backends, meta
from hardwon.learning.learner import Learner
from tests.faults.support import Child, chance, quick_store, sized
from tests.faults.workloads import WORKLOADS, Ledger, perform
from tests.support import refund_run

WRITERS = 8


def write(pipe, location, number, operations):
    pipe.send(("ready",))
    pipe.recv()
    choose = chance("writer", number).choice
    with quick_store(location) as store:
        Ledger().prepare(store)
        for n in range(operations):
            # Every other name is common to all the writers, so they also race for one run or task.
            perform(pipe.send, store, choose(list(WORKLOADS)), f"{number}-{n}" if n % 2 else f"all-{n}")


@pytest.mark.slow
def test_eight_processes_make_one_store_and_all_their_writes_count_once(backend, new_location, tally):
    location, ledger, operations = new_location(backend, migrated=False), Ledger(), sized(6, 25)
    with ExitStack() as stack:
        children = [stack.enter_context(Child(write, location, n, operations)) for n in range(WRITERS)]
        assert all(child.hear() for child in children)
        for child in children:
            child.pipe.send("go")
        messages = [message for child in children for message in iter(child.hear, None)]
    for message in messages:
        ledger.note(message)
    assert [kind for kind, *_ in messages].count("done") == WRITERS * operations
    with quick_store(location) as store:
        ledger.settle(store)
    tally(operations=WRITERS * operations, distinct=len(ledger.done))


def freeze_in_a_transaction(pipe, location, seconds):
    backends.WAIT_SECONDS = seconds
    with quick_store(location) as store:
        try:
            with store._context.write() as tx:
                meta.put(tx, "colour", "blue")
                pipe.send(("writing",))
                pipe.recv()
        except hardwon.StorageError as error:
            pipe.send(("refused", str(error)))


@pytest.mark.slow
def test_a_frozen_writer_is_named_on_sqlite_and_readers_go_on(new_location, monkeypatch):
    location = new_location()
    monkeypatch.setattr(backends, "WAIT_SECONDS", 0.2)
    with Child(freeze_in_a_transaction, location, 60) as child:
        child.hear()
        with quick_store(location) as store:
            assert store.cards.list() == []
            with pytest.raises(hardwon.StorageError, match=r"held the lock for too long.*stalled process"):
                store.cards.add("Be brief.", scope="general")
    with quick_store(location) as store:
        assert store.cards.add("Be brief.", scope="general").version == 1


def test_postgresql_takes_the_lock_from_a_frozen_writer(new_location):
    location = new_location("postgresql")
    with Child(freeze_in_a_transaction, location, 2) as child, quick_store(location) as store:
        child.hear()
        os.kill(child.process.pid, signal.SIGSTOP)
        store.cards.add("Be brief.", scope="general")
        os.kill(child.process.pid, signal.SIGCONT)
        child.pipe.send("commit")
        assert "try again" in child.hear()[1].lower()
        with store._context.read() as session:
            assert meta.get(session, "colour") is None


def test_closing_does_not_wait_for_runs_that_others_go_on_submitting(new_location, monkeypatch):
    location, learn, later = new_location(), Learner.learn_stored, [f"theirs-{n}" for n in range(100)]
    with quick_store(location, background=False) as theirs:

        def learn_while_another_arrives(*arguments):
            if later:
                theirs.submit(refund_run(later.pop()))
            learn(*arguments)

        monkeypatch.setattr(Learner, "learn_stored", learn_while_another_arrives)
        with quick_store(location) as mine:
            mine.submit(refund_run("mine"))
        assert theirs.traces.get("mine").status == "learned"
    assert later
