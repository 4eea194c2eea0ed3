from concurrent.futures import ThreadPoolExecutor

import pytest

import hardwon
from hardwon.lessons.rewording import says_the_same
from tests.support import refund_run, run

SHOP = ["service:shop"]


def report(store, *outcomes):
    for success in outcomes:
        store.feedback(store.recall("Refund an order", scopes=SHOP).id, success=success)


@pytest.fixture
def card(store):
    return store.cards.add("Settle an order before you refund it.", scope=SHOP[0])


def test_confidence_follows_laplaces_rule(store, card):
    report(store, True, True, True, False)
    assert store.cards.get(card.id).confidence == (3 + 1) / (4 + 2)


def test_feedback_sent_twice_counts_once(store, card):
    id = store.recall("Refund", scopes=SHOP).id
    first, second = store.feedback(id, success=True), store.feedback(id, success=False)
    assert (first.counted, first.cards[0].successes, second.counted, second.cards) == (True, 1, False, [])
    assert store.cards.get(card.id).failures == 0


def test_feedback_on_an_unknown_recall_is_an_error(store):
    with pytest.raises(hardwon.NotFound):
        store.feedback("nothing", success=True)


def test_a_hundred_parallel_successes_count_a_hundred(store, card):
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda _: report(store, True), range(100)))
    assert store.cards.get(card.id).successes == 100


def test_reversed_advice_does_not_inherit_the_score(store, card):
    report(store, True, True)
    shown_before = store.recall("Refund", scopes=SHOP).id
    assert store.cards.edit(card.id, "Never settle an order before you refund it.").confidence == 0.5
    store.feedback(shown_before, success=True)
    assert store.cards.get(card.id).successes == 0
    assert store.cards.restore(card.id, 1).successes == 3


@pytest.mark.parametrize(
    ("old", "new", "same"),
    [
        ("Setle the order first", "Settle the order first.", True),
        ("Settle the order", "Settle the whole order first", True),
        ("Use /v1/export", "Use /v2/export", False),
        ("It is safe to retry", "It is unsafe to retry", False),
        ("Enable the cache", "Disable the cache", False),
        ("Do retry", "Don't retry", False),
    ],
)
def test_only_a_small_edit_keeps_the_score(old, new, same):
    assert says_the_same(old, new) is same


def scores_after(store, *steps, outcome):
    store.learn([refund_run("a"), run("b", "Ship", ("ship", {}, "Error: out of stock"), outcome="failure")])
    recall = store.recall("Refund and ship", scopes=SHOP)
    store.learn(run("c", "Refund and ship", *steps, outcome=outcome, recall_ids=[recall.id]))
    shown = [hit.card.id for hit in (*recall.worked, *recall.failed)]
    return [(card.successes, card.failures) for card in map(store.cards.get, shown)]


def test_a_card_about_a_tool_that_was_never_called_gets_no_credit(store):
    assert scores_after(store, ("refund", {"order": 2}, "ok"), outcome="success") == [(1, 0), (0, 0)]


def test_a_fix_that_was_tried_and_failed_gets_a_failure_though_the_run_succeeded(store):
    steps = [
        ("settle", {"order": 2}, "ok"),
        ("refund", {"order": 2}, "Error: 409 order not settled"),
        ("ship", {}, "ok"),
    ]
    assert scores_after(store, *steps, outcome="success") == [(0, 1), (1, 0)]


def test_a_given_outcome_replaces_the_critics_guess(store, card):
    recall = store.recall("Refund", scopes=SHOP)
    store.learn(refund_run("a", outcome=None, recall_ids=[recall.id]))
    assert store.cards.get(card.id).successes == 1
    assert store.feedback(recall.id, success=False).counted
    assert (store.cards.get(card.id).successes, store.cards.get(card.id).failures) == (0, 1)


def test_a_card_that_does_worse_than_its_scope_is_flagged_and_ranks_last(store, card):
    store.learn([run(f"r{n}", "Ping", ("ping", {}, "ok")) for n in range(20)])
    report(store, False, False, True, False, False, False)
    other = store.cards.add("The warehouse closes at five.", scope=SHOP[0])
    assert store.cards.get(card.id).status == "flagged"
    assert [hit.card.id for hit in store.recall(card.text, scopes=SHOP).worked] == [other.id, card.id]
    assert store.cards.approve(card.id).status == "active"


def test_a_low_confidence_in_a_scope_where_most_runs_fail_is_not_flagged(store, card):
    store.learn([run(f"r{n}", "Ping", outcome="success" if n % 5 == 0 else "failure") for n in range(30)])
    report(store, *[False, False, True, False, False] * 3)
    assert (store.cards.get(card.id).confidence < 0.35, store.cards.get(card.id).status) == (True, "active")


def test_a_collapse_is_flagged_though_confidence_is_still_high(store, card):
    report(store, *[True] * 100, *[False] * 10)
    collapsed = store.cards.get(card.id)
    assert (collapsed.confidence, collapsed.status) == (101 / 112, "flagged")


def test_the_sweep_archives_a_misleading_card_and_says_why(open_store):
    store = open_store(sweep_every_hours=None)
    card = store.cards.add("Refund twice to be sure.", scope=SHOP[0])
    report(store, *[False] * 8)
    (archived,) = store.sweep().archived
    assert (archived.id, archived.reason.partition(":")[0], store.cards.list()) == (card.id, "misleading", [])


def test_a_card_that_is_read_daily_and_never_confirmed_expires_by_itself(open_store, clock):
    store = open_store(card_ttl_days=10)
    read, pinned = store.cards.add_many(["Settle first.", "Refunds need a reason."], scope=SHOP[0])
    confirmed = store.cards.add("Ship on weekdays.", scope="service:post")
    store.cards.pin(pinned.id)
    for _ in range(12):
        clock.advance(days=1)
        store.recall("Refund", scopes=SHOP)
        store.feedback(store.recall("Ship", scopes=["service:post"]).id, success=True)
        store.flush()
    assert store.cards.get(read.id).reason.startswith("expired")
    assert {card.id for card in store.cards.list()} == {pinned.id, confirmed.id}


def test_an_expired_lesson_returns_when_a_run_shows_it_again(open_store, clock):
    store = open_store(sweep_every_hours=None)
    store.learn(refund_run("a"))
    clock.advance(days=91)
    assert len(store.sweep().archived) == 1
    store.learn(refund_run("a"))
    assert store.cards.list() == []
    clock.advance(days=1)
    store.learn(refund_run("b"))
    assert [card.support for card in store.cards.list()] == [2]


def test_retention_drops_traces_and_recalls_but_not_what_they_taught(open_store, clock):
    store = open_store(trace_retention_days=7, recall_retention_days=7, sweep_every_hours=None)
    store.learn(refund_run("a"))
    report(store, True)
    clock.advance(days=8)
    swept = store.sweep()
    assert (swept.traces_dropped, swept.recalls_dropped, store.traces.list()) == (1, 1, [])
    store.learn(refund_run("a"))
    assert [(card.support, card.successes) for card in store.cards.list()] == [(1, 1)]
