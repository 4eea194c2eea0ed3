"""`kill -9` in the middle of each kind of work. The full campaign has 1,000: six rounds of 20 for each job and database
here, each round on a new store, and 10 for each kind of migration and database."""

from collections import Counter
from itertools import count

import pytest
from sqlalchemy import Engine, event

from hardwon.cards import evidence, outcomes
from tests.faults.aiming import INSIDE, PLACES, aims, strike
from tests.faults.support import chance, quick_store, sized
from tests.faults.workloads import WORKLOADS, Ledger, perform, repeat

# A run is parked once it has killed `max_attempts` workers, and here the run is never to blame.
PATIENT = {"max_attempts": 100}


def work_for_ever(pipe, location, job, life, in_doubt, flaw):
    if flaw:
        flaw()
    store = quick_store(location, **PATIENT)
    for entry in in_doubt:
        repeat(pipe.send, store, *entry)
    for n in count():
        perform(pipe.send, store, job, f"{life}-{n}")


def campaign(location, job, kills, flaw=None, round=0):
    ledger, landed = Ledger((job,)), Counter()
    threads = ("MainThread", "hardwon-background") if job == "submitting" else ("MainThread",)
    with quick_store(location) as store:
        ledger.prepare(store)
    for life, aim in enumerate(aims(chance(job, round), kills, writes=40, commits=6, threads=threads)):
        landed[strike(work_for_ever, aim, location, job, life, ledger.in_doubt(), flaw, hear=ledger.note)] += 1
        with quick_store(location, background=False) as store:
            with store._context.write():
                pass  # PostgreSQL may still be committing for the dead
            ledger.check(store)
    with quick_store(location, **PATIENT) as store:
        ledger.settle(store)
    return ledger, landed


@pytest.mark.parametrize("job", WORKLOADS)
@pytest.mark.parametrize("round", range(sized(1, 6)))
def test_a_kill_loses_nothing_acknowledged_and_counts_nothing_twice(location, job, round, tally):
    kills = sized(4, 20)
    ledger, landed = campaign(location, job, kills, round=round)
    assert landed[PLACES[INSIDE]] >= kills / 2
    assert ledger.done
    tally(kills=kills, operations=len(ledger.done), **landed)


def without_transactions():
    event.listen(Engine, "after_cursor_execute", _commit_at_once, named=True)


def _commit_at_once(conn, statement, **_):
    driver = conn.connection.driver_connection
    if driver.in_transaction and not statement.startswith("SELECT") and "RETURNING" not in statement:
        driver.executescript("BEGIN")  # which first commits what is pending


def without_commits():
    @event.listens_for(Engine, "before_cursor_execute", named=True)
    def discard(conn, statement, **_):
        if statement == "COMMIT":
            conn.connection.driver_connection.rollback()
            conn.connection.driver_connection.execute("BEGIN")


def without_memory_of_feedback():
    outcomes._is_open = lambda recall: True
    evidence.outcome = lambda *_: None


@pytest.mark.parametrize(
    ("job", "flaw", "finding"),
    [
        ("learning", without_transactions, "half learned"),
        ("learning", without_commits, "is lost"),
        ("feedback", without_memory_of_feedback, "counted twice"),
    ],
)
def test_the_campaign_catches_a_store_that_is_broken_on_purpose(new_location, job, flaw, finding):
    with pytest.raises(AssertionError, match=finding):
        campaign(new_location(), job, 12, flaw)
