"""From a figure to its runs, and from a run to what went wrong in it."""

import re

import pytest

from hardwon import Step, Trace
from tests.check.support import bash, session
from tests.dashboard.support import Html
from tests.holdout.support import SHOP, record
from tests.support import refund_run, run

FAILING = "FAILED tests/test_cart.py::test_total - assert 1 == 2\n1 failed"


def listed(page):
    links = (found["href"] for found in page.all("a", **{"class": "words"}))
    return sorted(link.partition("id=")[2] for link in links if "/traces/run" in link)


@pytest.fixture
def mixed(store, clock):
    store.learn(refund_run("old", 1, outcome="failure"))
    clock.advance(days=3)
    store.learn([refund_run("won", 2), refund_run("lost", 3, outcome="failure")])
    store.learn(refund_run("elsewhere", 4, outcome="failure", scopes=["service:Shop"]))
    store.learn(
        run("locked", "Ship a Päckchen", ("ship", {"id": 7}, "Error: 423 parcel 7 is locked"), outcome="failure")
    )
    store.learn(run("quiet", "Say why it was not settled", ("get", {"url": "https://example.com/a"}, "ok")))
    store.learn(session("tested", "Mend the cart", bash("pytest", FAILING, 1)))


def test_runs_are_filtered_by_scope_outcome_error_period_and_words(mixed, editor):
    for filters, expected in [
        ({"scope": SHOP, "outcome": "failure", "error": "Error: 409 order not settled"}, ["lost", "old"]),
        ({"scope": SHOP, "outcome": "failure", "error": "not settled", "days": 1}, ["lost"]),
        ({"error": "423 parcel <n> is locked"}, ["locked"]),
        ({"scope": "site:example.com"}, ["quiet"]),
        ({"words": "päckchen"}, ["locked"]),
        ({"words": "test_total CART"}, ["tested"]),
        ({"words": "elsewhere", "scope": "", "outcome": "", "days": "", "trouble": "", "status": ""}, ["elsewhere"]),
        ({"words": "%"}, []),
        ({"error": "x " * 1500}, []),
    ]:
        assert listed(Html(editor.open("/traces", **filters))) == expected, filters


def test_each_figure_of_the_overview_leads_to_its_runs(mixed, editor):
    page = Html(editor.open("/"))
    assert listed(editor.follow(page, "5 tool errors")) == ["elsewhere", "locked", "lost", "old", "won"]
    assert listed(editor.follow(page, "1 failure of the work")) == ["tested"]
    assert listed(editor.follow(page, "4 failed")) == ["elsewhere", "locked", "lost", "old"]
    assert listed(editor.follow(page, "43%")) == ["quiet", "tested", "won"]
    assert listed(editor.follow(page, "0.29")) == ["lost", "won"]
    assert listed(editor.follow(page, "3")) == ["lost", "old", "won"]  # the costliest error
    assert listed(editor.follow(page, "Run 3: runs 1, errors 1, repeats 1")) == ["lost"]


def test_each_scope_has_its_own_figures_and_trend(mixed, store, editor):
    store.learn(run("idle", "Say hello"))
    page = Html(editor.open("/scopes"))
    assert f"{SHOP} 6 4 2 0 50%" in page.text and len(listed(editor.follow(page, "6"))) == 6
    assert "Runs learned 1 1 tool error" in editor.follow(page, "service:Shop").text


def test_runs_without_dates_are_drawn_by_their_order_and_not_by_the_minutes_of_the_import(store, editor, clock):
    for n in range(22):
        store.learn(refund_run(f"r{n:02}", n))
        clock.advance(minutes=n)
    page = Html(editor.open("/"))
    assert "By order of runs" in page.text and not re.search(r"\d\d:\d\d", page.text)
    assert listed(editor.follow(page, "Runs 21 to 22: runs 2, errors 2, repeats 2")) == ["r20", "r21"]


def test_dated_runs_are_drawn_by_date_with_their_repeats_though_imported_newest_first(store, editor):
    store.learn([refund_run(f"r{day}", day, started_at=f"2025-12-{day:02}T10:00:00Z") for day in range(30, 0, -1)])
    page = Html(editor.open("/"))
    assert "29 that an earlier run had met" in page.text
    assert listed(editor.follow(page, "Dec 1: runs 1, errors 1, repeats 0")) == ["r1"]
    assert "Runs 1 to 2: runs 2, errors 2, repeats 1" in editor.follow(page, "By order of runs").text


def test_the_holdouts_groups_lead_to_their_runs(store, editor):
    card = store.cards.add("Guess.", scope=SHOP)
    store.learn([refund_run(id) for id in ("with", "without", "neither")])
    record(store, [card], shown=True, successes=1, run="with")
    record(store, [card], shown=False, successes=1, run="without")
    links = Html(editor.open("/holdout")).links("1")
    assert [listed(Html(editor.get(link))) for link in links] == [["with"], ["without"]]


def test_a_long_run_opens_on_its_failures_and_says_why_it_taught_nothing(store, editor):
    steps = [bash('pytest -k "cart"', FAILING, 1) if n % 12 == 5 else bash(f"cat f{n}.py") for n in range(131)]
    store.learn(session("long", "Mend the cart", *steps))
    page = Html(editor.open("/traces/run", id="long"))
    assert page.text.index("Failures of the work 11 calls") < page.text.index("All 131 steps")
    assert not [found for found in page.all("details") if "open" in found]
    assert 'bash pytest -k "cart"' in page.text and '\\"' not in page.text
    assert "what failed was the work itself" in page.text
    assert "Tool errors" not in page.text and "100%" not in page.text


def test_a_run_shows_each_error_with_the_call_that_got_past_it(store, editor):
    failed = Step("book", {"seat": "4A", "when": "noon"}, "Error: payment_id is required", failed=True)
    store.learn(Trace("a", "Book", (SHOP,), steps=(failed, Step("book", {**failed.arguments, "payment_id": 3}, "ok"))))
    text = editor.read("/traces/run", id="a")
    assert "Step 1 book payment_id: 3 (the rest is the same) Adding payment_id" in text


def test_an_outcome_that_nobody_knows_is_not_said_to_be_inferred(store, editor):
    store.learn(Trace("a", "Look", (SHOP,), steps=(Step("look", {}, "ok"),)))
    assert "unknown Outcome not reported" in editor.read("/traces/run", id="a")


def test_a_retracted_run_says_so(store, editor):
    store.learn(refund_run("a"))
    store.retract(run="a")
    assert "has been retracted" in editor.read("/traces/run", id="a")
