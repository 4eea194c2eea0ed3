import json
from datetime import datetime, timedelta

import pytest

import hardwon
from hardwon.holdout import repository
from hardwon.holdout.comparison import MIN_TASKS, Group
from hardwon.holdout.costs import costliest_errors
from hardwon.holdout.curve import MAX_PERIODS, learning_curve, period_for
from hardwon.holdout.report import report
from tests.holdout.support import SHOP, record, record_harm
from tests.support import printed_by, refund_run, run


@pytest.fixture
def store(open_store):
    return open_store(holdout=0.5, background=False)


@pytest.mark.slow
def test_live_tasks_are_compared_on_success_errors_and_steps(store):
    store.learn(refund_run("lesson"))
    held_out = 0
    for n in range(60):
        with store.task(f"Refund order {n}", scopes=[SHOP]) as task:
            if task.recall.withheld:
                held_out += 1
                assert task.prompt == task.step("refund", {"order": n}, error="Error: 409 order not settled") == ""
            task.step("settle", {"order": n}, result="ok")
            task.step("refund", {"order": n}, result="refunded")
            task.succeed()
    store.flush()

    report = store.report()
    overall = report.overall
    assert (overall.shown.tasks, overall.holdout.tasks, report.notes) == (60 - held_out, held_out, [])
    assert (overall.success.difference, overall.success.finding) == (0, "unclear")
    assert (overall.errors.shown, overall.errors.holdout, overall.errors.finding) == (0, 1, "better")
    assert (overall.steps.shown, overall.steps.holdout, overall.steps.finding) == (2, 3, "better")
    assert report.cards[0].comparison == overall


def test_too_little_data_gets_no_interval(store):
    record(store, [], shown=True, successes=100)
    record(store, [], shown=False, failures=MIN_TASKS - 1, unknown=5)
    report = store.report()
    assert report.summary.startswith("Too little data")
    assert (report.overall.success.finding, report.overall.success.low) == ("too little data", None)
    record(store, [], shown=False, failures=1)
    assert store.report().overall.success.finding == "better"


@pytest.mark.parametrize("settings", [{}, {"mode": "shadow", "holdout": 0.1}, {"holdout": 1}])
def test_tasks_that_chance_did_not_assign_are_left_out(open_store, settings):
    store = open_store(**settings)
    store.feedback(store.recall("Refund").id, success=True)
    store.recall_error("refund", "409")
    report = store.report()
    assert report.summary.startswith("No holdout is set")
    assert (report.overall.shown.tasks, report.overall.holdout.tasks, report.not_randomised) == (0, 0, 1)


def test_missing_and_inferred_outcomes_are_counted(store, monkeypatch):
    monkeypatch.setattr(repository, "PAGE", 3)
    record(store, [], shown=True, successes=4, unknown=2, inferred=True)
    record(store, [], shown=False, failures=2, unknown=1)
    report = store.report()
    assert report.overall.shown == Group(tasks=6, missing=2, inferred=4)
    assert report.overall.holdout == Group(tasks=3, missing=1, inferred=0)
    assert "2 of 6 shown and 1 of 3 held-out" in report.notes[0]
    assert "4 shown and 0 held-out tasks is only inferred" in report.notes[1]


def test_a_report_keeps_to_its_scope_period_and_tenant(store, clock):
    record(store, [], shown=True, successes=1, scopes=["site:shop.example.com"])
    clock.advance(days=1)
    record(store, [], shown=True, successes=2)
    assert store.report(scope="site:example.com").overall.shown.tasks == 1
    assert store.report(since=clock.now).overall.shown.tasks == 2
    assert store.for_tenant("other").report().overall.shown.tasks == 0
    with pytest.raises(hardwon.InvalidInput, match="time zone"):
        store.report(since=datetime.fromisoformat("2026-01-01"))


@pytest.mark.parametrize("backend", ["sqlite"])
def test_the_command_prints_the_report(store, location):
    card = store.cards.add("Guess.\x1b[2J", scope=SHOP)
    record_harm(store, card)
    text = printed_by("--db", location, "report")
    assert "50% against 80% in the holdout (-30.0 points, 95% interval" in text
    assert card.id in text and "Harmful, so the next sweep withdraws it." in text and "\x1b" not in text
    data = json.loads(printed_by("--db", location, "report", "--json", "--since", "2026-01-01", "-s", SHOP))
    assert data["cards"][0]["comparison"]["success"]["difference"] == pytest.approx(-0.3)
    printed_by("--db", location, "report", "--since", "lately", status=2)


def test_the_curve_sums_runs_by_the_day_on_which_they_started(store):
    starts = ["2026-01-01T00:00:00Z", "2026-01-01T23:59:59Z", *(f"2026-01-{day}T12:00:00Z" for day in (10, 20, 30))]
    store.learn([refund_run(at, started_at=at, outcome="failure" if n else "success") for n, at in enumerate(starts)])
    curve = learning_curve(store._context)
    assert curve.every == timedelta(days=1)
    found = [(p.start.day, p.totals.runs, p.totals.repeat_errors, p.totals.success_rate) for p in curve.periods]
    assert found == [(1, 2, 1, 0.5), (10, 1, 1, 0), (20, 1, 1, 0), (30, 1, 1, 0)]


@pytest.mark.parametrize("days", [0, 0.4, 44, 45, 400, 20_000])
def test_a_curve_has_few_periods_however_long_it_is(days):
    assert timedelta(days=days) / period_for(timedelta(days=days)) <= MAX_PERIODS - 1


def test_errors_are_ranked_by_the_calls_that_they_cost(store):
    store.learn([refund_run(f"r{n}", scopes=[f"service:s{n // 2}"]) for n in range(4)])
    store.learn(run("stubborn", "Ship it", *[("ship", {"parcel": 1}, "Error: 503 carrier is down")] * 5))
    costs = [(one.scope, one.wasted_calls) for one in costliest_errors(store._context)]
    assert (costs[0], sorted(costs[1:])) == ((SHOP, 5), [("service:s0", 2), ("service:s1", 2)])


def test_the_overviews_totals_are_those_of_the_full_report(store, clock):
    card = store.cards.add("Use the v2 export.", scope=SHOP)
    for day in range(2):
        clock.advance(days=1)
        record(store, [card], shown=True, successes=30, failures=10, unknown=3, errors=day, steps=7, inferred=bool(day))
        record(store, [card], shown=False, successes=20, failures=20, errors=2, steps=9 + day)
        record(store, [card], shown=True, successes=5, randomised=False)
    for since, left_out in ((None, 10), (clock(), 5)):
        totals = report(store._context, since=since, by_card=False)
        assert (totals.overall, totals.not_randomised) == (store.report(since=since).overall, left_out)
