"""A process forks with a store open, as gunicorn's and multiprocessing's do. Parent and child both carry on.

Each scene is played in a process of its own, which stands for the application.
"""

import faulthandler
import multiprocessing
import os
import signal
import threading
from concurrent.futures import ThreadPoolExecutor
from itertools import count

import pytest

import hardwon
from hardwon.db import forks, meta
from tests.faults.support import PATIENCE, Child, quick_store, sized
from tests.faults.workloads import SHOP, WORKLOADS, Ledger, perform

pytestmark = pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")


def bare_fork(pipe, work):
    """Returns a function that waits for the child, and gives its exit code."""
    if pid := os.fork():
        return lambda: os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])
    try:
        _in_child(pipe, work)
    finally:
        os._exit(0)


def multiprocessing_fork(pipe, work):
    process = multiprocessing.get_context("fork").Process(target=_in_child, args=(pipe, work))
    process.start()
    return lambda: process.join() or process.exitcode


def _in_child(pipe, work):
    faulthandler.register(signal.SIGALRM, file=2, chain=True)
    signal.alarm(PATIENCE // 2)  # a child that hangs must not outlive the test
    try:
        work()
    except BaseException as error:  # noqa: BLE001
        pipe.send(("crashed", repr(error)))


def play(scene, location, *arguments):
    ledger = Ledger()
    with quick_store(location) as store:
        ledger.prepare(store)
    with Child(scene, location, *arguments) as application:
        for message in iter(application.hear, None):
            ledger.note(message)
    with quick_store(location) as store:
        ledger.settle(store)
    return ledger


def do_every_job(pipe, store, name):
    for job in WORKLOADS:
        perform(pipe.send, store, job, name)


def fork_while_busy(pipe, location, times):
    over = threading.Event()

    def keep_busy(job):
        for n in count():
            perform(pipe.send, store, job, f"parent-{n}")
            if job == "submitting":
                store.flush()  # a child's close waits for the shared queue, which must not grow without end
            if over.is_set():
                return

    def in_child():
        do_every_job(pipe, store, f"child-{os.getpid()}")
        with store.for_tenant("live").task("Refund an order", scopes=[SHOP]) as task:
            task.step("refund", {"order": 17}, error="Error: 409 order not settled")
            task.step("settle", {"order": 17}, result="ok")
            task.step("refund", {"order": 17}, result="refunded")
            task.succeed()
        store.close()

    with quick_store(location, deadline_seconds=PATIENCE) as store, ThreadPoolExecutor(len(WORKLOADS)) as pool:
        workers = [pool.submit(keep_busy, job) for job in WORKLOADS]
        try:
            codes = [(bare_fork, multiprocessing_fork)[n % 2](pipe, in_child)() for n in range(times)]
        finally:
            over.set()
        for worker in workers:
            worker.result()
        assert codes == [0] * times, f"the children ended with {codes}"


@pytest.mark.slow
def test_children_forked_from_a_busy_parent_use_its_store(location, tally):
    times = sized(2, 8)
    ledger = play(fork_while_busy, location, times)
    with quick_store(location, tenant="live") as store:
        store.flush()
        assert [card.support for card in store.cards.list(kind="recovery")] == [times]
    assert sum("child" in ticket for job, ticket in ledger.done if job == "learning") == times
    tally(forks=times, operations=len(ledger.done))


def parent_closes_first(pipe, location):
    store, (mine, theirs) = quick_store(location, background=False), multiprocessing.Pipe()
    do_every_job(pipe, store, "before")

    def in_child():
        do_every_job(pipe, store, "beside-the-parent")
        theirs.send("open")
        theirs.recv()
        do_every_job(pipe, store, "alone")  # and it dies without closing

    with store._context.read(), store._context.read():
        pass  # leaves a spare connection in the pool
    inherited = store._context.db.backend.engine.pool  # what a child would have, until a collection happened to run
    wait = bare_fork(pipe, in_child)
    assert mine.poll(PATIENCE)
    store.close()
    mine.send("closed")
    assert (wait(), inherited.checkedout()) == (0, 0)


def test_a_child_keeps_its_writes_after_the_parent_has_closed(location):
    assert len(play(parent_closes_first, location).done) == 3 * len(WORKLOADS)


def fork_beside_a_transaction(pipe, location, patience):
    forks.PATIENCE_SECONDS = patience
    store, begun, forked = quick_store(location), threading.Event(), threading.Event()
    mine, theirs = multiprocessing.Pipe()

    def write_slowly():
        with store._context.write() as tx:
            meta.put(tx, "colour", "blue")
            begun.set()
            forked.wait(0.5 if patience > 1 else PATIENCE)

    def in_child():
        theirs.recv()
        try:
            with store._context.write() as tx:
                pipe.send(("found", meta.get(tx, "colour")))
        except hardwon.StorageError as error:
            pipe.send(("refused", str(error)))
        store.close()

    (writer := threading.Thread(target=write_slowly)).start()
    begun.wait()
    wait = bare_fork(pipe, in_child)
    forked.set()
    writer.join()
    mine.send("go")
    assert wait() == 0
    with store._context.write() as tx:
        pipe.send(("found", meta.get(tx, "colour")))


def test_a_transaction_in_flight_commits_and_leaves_the_child_no_lock(location):
    with Child(fork_beside_a_transaction, location, PATIENCE) as application:
        assert list(iter(application.hear, None)) == [("found", "blue")] * 2


def test_a_child_forked_in_the_middle_of_an_endless_write_is_refused_and_harms_nothing(new_location):
    with Child(fork_beside_a_transaction, new_location(), 0.1) as application:
        (kind, refusal), parent = iter(application.hear, None)
    assert (kind, parent) == ("refused", ("found", "blue"))
    assert "forked in the middle" in refusal and "spawn" in refusal


def die_in_a_transaction(pipe, location):
    store = quick_store(location)

    def in_child():
        pipe.send(("forked",))
        pipe.recv()
        pipe.send(("added", store.cards.add("Be brief.", scope="general").version))

    if not (pid := os.fork()):
        _in_child(pipe, in_child)
        os._exit(0)
    with store._context.write() as tx:
        meta.put(tx, "child", pid)
        pipe.send(("writing",))
        signal.pause()


def test_a_living_child_does_not_keep_its_dead_parents_lock(location):
    with Child(die_in_a_transaction, location) as application:
        assert {application.hear(), application.hear()} == {("forked",), ("writing",)}
        application.kill()
        application.pipe.send("go")
        assert application.hear() == ("added", 1)


def fork_while_the_model_loads_and_runs(pipe, location, times):
    over, store = threading.Event(), hardwon.Store(location)

    def keep_embedding():
        for n in count():
            store.recall(f"Task number {n}", scopes=[SHOP], record=False)
            if over.is_set():
                return

    def in_child():
        card = store.cards.add(f"Refund from process {os.getpid()}.", scope="general")
        (best, *_) = store.recall(card.text, record=False).worked
        pipe.send(("similarity", round(best.similarity, 3)))

    with ThreadPoolExecutor(2) as pool:
        workers = [pool.submit(keep_embedding) for _ in range(2)]
        try:
            over.wait(0.15)  # by now one of them is importing the runtime
            assert [bare_fork(pipe, in_child)() for _ in range(times)] == [0] * times
        finally:
            over.set()
        assert [worker.result() for worker in workers] == [None] * 2


def test_a_fork_while_the_model_loads_or_runs_leaves_the_child_a_working_one(new_location):
    times = sized(3, 8)
    with Child(fork_while_the_model_loads_and_runs, new_location(), times) as application:
        assert list(iter(application.hear, None)) == [("similarity", 1)] * times
