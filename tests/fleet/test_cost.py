"""Sync's work, counted in the steps of SQLite's virtual machine, which do not depend on how busy the machine is."""

from contextlib import contextmanager
from datetime import timedelta

import pytest
from sqlalchemy import Pool, event

from hardwon.cards import evidence
from hardwon.cards.recount import recount
from hardwon.lessons.model import LessonKey
from tests.fleet.support import card_on, lesson, rows, score

pytestmark = pytest.mark.slow

SIZE = 150


@contextmanager
def counting():
    steps = [0]

    def count():
        steps[0] += 1

    def watch(connection, *_):
        connection.set_progress_handler(count, 20)

    event.listen(Pool, "checkout", watch)
    try:
        yield steps
    finally:
        event.remove(Pool, "checkout", watch)


def with_history(pod, runs):
    """As if it had learned and scored so many runs like one."""
    pod.learn(lesson("first"))
    score(pod)
    found = rows(pod)
    with pod._context.write() as tx:
        for n in range(runs):
            earlier = tx.now - timedelta(seconds=n + 1)
            for row in found["evidence"]:
                evidence.put(tx, {**row, "run": f"r{n}", "started_at": earlier})
            for row in found["outcomes"]:
                evidence.put_outcome(tx, {**row, "recall": f"{n:x}"})
        recount(pod._context, tx, map(LessonKey.of, found["evidence"]))


def costs(fleet, runs):
    """Of passing one run and its outcome from pod to pod, and of refilling a lost central."""
    fleet.central, (a, b) = fleet.open(), fleet.pods(2)
    with_history(a, runs)
    fleet.settle(a, b)
    fleet.clock.advance(minutes=1)
    a.learn(lesson("one more"))
    score(a)
    with counting() as one_run:
        fleet.sync(a), fleet.sync(b)
    fleet.central = fleet.open()
    with counting() as refill:
        fleet.sync(b)
    assert (card_on(fleet.central).support, card_on(b).successes) == (runs + 2, runs + 2)
    return one_run[0], refill[0]


def test_with_ten_times_the_evidence_one_run_costs_the_same_and_a_refill_ten_times(fleet):
    small, large = costs(fleet, SIZE), costs(fleet, 10 * SIZE)
    one_run, refill = (more / less for less, more in zip(small, large, strict=True))
    assert one_run < 1.3 and refill < 13, (small, large)
