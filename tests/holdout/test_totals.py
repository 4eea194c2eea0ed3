"""The overview reads running totals. Whatever happens to runs and recalls, they say what the rows say."""

from collections import Counter
from dataclasses import astuple
from datetime import timedelta
from random import Random

import pytest
from sqlalchemy import select

import hardwon
from hardwon.cards import evidence, recalls
from hardwon.db import totals
from hardwon.db.tables import runs as tables
from hardwon.fleet.backup import copy_store
from hardwon.holdout import costs
from hardwon.holdout.costs import costliest_errors
from hardwon.holdout.curve import learning_curve
from hardwon.holdout.report import compare, report
from hardwon.holdout.selection import Selection
from hardwon.live import session_recalls
from hardwon.server.settings import ServerSettings
from hardwon.server.worker import Worker
from hardwon.traces import repository as traces
from tests.dashboard.support import Visitor
from tests.fleet.support import Fleet
from tests.fleet.test_cost import counting
from tests.holdout.support import SHOP
from tests.support import refund_run, run

SITE = "site:docs.example.com"


@pytest.fixture
def small_spans(monkeypatch):
    """So that a few rows make a deep tree, and take several pages to count."""
    monkeypatch.setattr(totals, "_SPLIT_ABOVE", 2)
    monkeypatch.setattr(totals, "_KEYS_AT_A_TIME", 5)


def a_run(chance, id, now):
    """Some start at one moment, some within a second, and some weeks apart. The site is taken from the call."""
    ago = timedelta(seconds=chance.choice([0, 1, 3600, 40 * 86400]) * chance.random())
    fields = {"started_at": (now - ago).isoformat(), "outcome": chance.choice(["success", "failure", None])}
    fields["subject"] = f"customer-{chance.randrange(8)}"
    visit = run(id, "Read it", ("fetch", {"url": "https://docs.example.com/a"}, "ok"), scopes=[], **fields)
    return chance.choice([refund_run(id, **fields), visit, run(id, "Say hello", **fields)])


def added_up(context, **selection):
    where = Selection(status="learned", **selection).conditions(context)
    with context.read() as session:
        rows = session.rows(select(tables.traces).where(tables.traces.c.tenant == context.tenant, *where))
    errors, repeats, work = (sum(row[name] for row in rows) for name in ("errors", "repeat_errors", "work_failures"))
    ended = Counter(row["outcome"] for row in rows)
    return len(rows), errors - work, repeats, work, ended["success"], ended["failure"]


def check(store, chance):
    for scope in (None, SHOP, SITE):
        check_scope(store, chance, scope)


def check_scope(store, chance, scope):
    context = store._context
    since = chance.choice([None, context.now() - timedelta(days=20 * chance.random() ** 4)])
    curve = learning_curve(context, scope=scope, since=since, by_order=chance.random() < 0.5)
    assert astuple(curve.total()) == added_up(context, scope=scope, since=since)
    for period in chance.sample(curve.periods, min(2, len(curve.periods))):
        start = max(period.start, since or period.start)
        assert astuple(period.totals) == added_up(context, scope=scope, since=start, until=period.last)
    assert store.status().traces["learned"] == added_up(context)[0]
    summed = report(context, scope=scope, since=since, by_card=False)
    assert summed.overall == compare(context, scope=scope, since=since)[0]
    with context.read() as session:
        tasks = session.rows(select(tables.recalls).filter_by(kind="task", randomised=False))
    left_out = [row for row in tasks if scope in (None, *row["scopes"]) and row["at"] >= (since or row["at"])]
    assert summed.not_randomised == len(left_out)


@pytest.mark.slow
@pytest.mark.usefixtures("small_spans")
def test_the_totals_follow_whatever_happens_to_runs_and_recalls(open_store, location, clock, new_location):
    store = open_store(holdout=0.5, background=False, trace_retention_days=12, recall_retention_days=9)
    chance, ids = Random(3), []

    def learn():
        clock.advance(seconds=1)
        ids.append(f"r{len(ids)}")
        asked = store.recall("Refund an order", scopes=[chance.choice([SHOP, SITE])]).id
        store.learn(a_run(chance, ids[-1], clock()) | {"recall_ids": [asked] * chance.randrange(2)})

    def kept(table, order):
        """One that has been counted, if there is any."""
        with store._context.read() as session:
            rows = session.rows(select(table).order_by(order))
        return chance.choice([row for row in rows if row["counted"]] or rows)["id"]

    changes = [
        lambda id, _: store.submit(a_run(chance, id, clock())),
        lambda id, _: store.record_outcome(id, success=chance.random() < 0.5),
        lambda _, recall: store.feedback(recall, success=chance.random() < 0.5),
        lambda id, recall: session_recalls.attach(store._context, recall, id, randomised=False),
        lambda *_: [store.retract(run=one) for one in chance.sample(ids, 4)],
        lambda id, _: store.erase(run=id),
        lambda *_: store.erase(subject=f"customer-{chance.randrange(8)}"),
        lambda *_: store.relearn(),
        lambda *_: store.flush(),
    ]
    for _ in range(3):
        for _ in range(10):
            learn()
        store.sweep()
        for change in chance.sample(changes, len(changes)):
            change(kept(tables.traces, tables.traces.c.id), kept(tables.recalls, tables.recalls.c.at))
            check(store, chance)
            learn()
        clock.advance(days=7)
    copy = new_location("sqlite", migrated=False)
    copy_store(location, copy)
    with hardwon.Store(copy, clock=clock, background=False) as copied:
        check(copied, chance)


@pytest.mark.usefixtures("small_spans")
def test_an_erasure_that_arrives_by_sync_leaves_the_totals_without_its_scope(new_location, clock, backend):
    with Fleet(new_location, clock, backend) as fleet:
        central, (pod,) = fleet.central, fleet.pods(1)
        central.learn([refund_run(f"r{n}") for n in range(4)])
        central.learn(refund_run("private", scopes=["service:clinic"], subject="ana"))
        pod.learn(refund_run("elsewhere"))
        fleet.settle(pod)
        central.sweep()
        assert learning_curve(central._context, scope="service:clinic").total().runs == 1
        pod.erase(subject="ana")
        fleet.sync(pod, admin=True)
        assert astuple(learning_curve(central._context).total()) == added_up(central._context)
        with central._context.read() as session:
            assert {row["scope"] for row in session.rows(select(tables.totals))} == {totals.EVERY_SCOPE, SHOP}
        assert central.status().traces["learned"] == 4


@pytest.mark.usefixtures("small_spans")
def test_a_worker_counts_tasks_between_sweeps(open_store):
    store = open_store(background=False, sweep_every_hours=None)
    store.cards.add("Settle first.", scope=SHOP)
    for _ in range(7):
        store.recall("Refund an order", scopes=[SHOP])
    Worker(store, ServerSettings()).drain()
    with store._context.read() as session:
        assert (totals.TASKS.uncounted(session), totals.TASKS.size(session)) == ([], 7)


def test_a_counted_run_gains_a_repeat_when_an_earlier_one_is_learned(store):
    store.learn(refund_run("later", started_at="2026-01-02T00:00:00Z"))
    store.sweep()
    store.learn(refund_run("earlier", started_at="2026-01-01T00:00:00Z"))
    assert [period.totals.repeat_errors for period in learning_curve(store._context).periods] == [0, 1]


def test_an_error_without_a_card_is_ranked_while_its_scope_has_met_it_lately(store, monkeypatch):
    monkeypatch.setattr(costs, "_LATEST_OF_A_SCOPE", 2)

    def guesses():
        return [(one.scope, one.runs) for one in costliest_errors(store._context) if one.card is None]

    store.learn(run("odd", "Find it", ("get_order", {"id": 1}, "Error: order not found")))
    store.learn([refund_run(f"other{n}", scopes=["service:other"]) for n in range(3)])
    assert guesses() == [(SHOP, 1)]
    store.learn([refund_run(f"r{n}") for n in range(2)])
    assert guesses() == []


def with_history(store, size):
    """As if it had learned so many runs like one over a month, and had as many tasks."""
    store.learn(refund_run("first"))
    chance = Random(0)
    with store._context.write() as tx:
        first, shown = traces.get(tx, "first"), evidence.of_run(tx, store._context.db.node, "first").values()
        starts = {f"r{n}": tx.now - timedelta(days=30 * chance.random()) for n in range(size)}
        tx.insert(tables.traces, *({**first, "id": id, "started_at": at} for id, at in starts.items()))
        tx.insert(evidence.evidence, *({**row, "run": id, "started_at": starts[id]} for id in starts for row in shown))
        for id, at in starts.items():
            task = {"kind": "task", "arm": chance.choice(["shown", "holdout"]), "randomised": True, "success": True}
            recalls.add(tx, {**task, "id": id, "scopes": [SHOP], "cards": [], "at": at})
    store.sweep()
    return store


@pytest.mark.slow
def test_with_ten_times_the_runs_the_overview_costs_about_the_same(new_location, clock):
    def cost(size):
        with hardwon.Store(new_location(), clock=clock, background=False) as store:
            visitor, found = Visitor(with_history(store, size), "read"), []
            for query in ({}, {"scope": SHOP}, {"days": 7}, {"by": "order"}):
                with counting() as steps:
                    assert visitor.open("/", **query).status_code == 200
                found.append(steps[0])
            return found

    small, large = cost(500), cost(5000)
    assert all(more < 1.5 * less for less, more in zip(small, large, strict=True)), (small, large)
