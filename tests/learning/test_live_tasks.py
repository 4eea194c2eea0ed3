import threading

import pytest

from tests.support import refund_run

SHOP = ["site:shop.example.com"]


def refund(task, order=17):
    hint = task.step("refund", {"order": order}, error="409 order not settled")
    task.step("settle", {"order": order}, result="ok")
    task.step("refund", {"order": order}, result="refunded")
    return hint


def test_a_recovery_can_be_recalled_while_its_run_is_still_going(store):
    with store.task("Refund order 17", scopes=SHOP) as first:
        assert (first.prompt, refund(first)) == ("", "")
        with store.task("Refund order 18", scopes=SHOP) as parallel:
            assert "settle" in parallel.prompt
            assert "settle" in parallel.step("refund", {"order": 18}, error="409 order not settled")


def test_a_recovery_outlives_a_run_that_never_ends(open_store):
    refund(open_store().task("Refund order 17", scopes=SHOP))
    later = open_store()
    assert ([card.kind for card in later.cards.list()], later.traces.list()) == (["recovery"], [])


def test_the_live_capture_and_the_end_of_the_run_count_once(store):
    with store.task("Refund order 17", scopes=SHOP) as task:
        refund(task)
        task.succeed()
    store.flush()
    assert [(card.support, card.version) for card in store.cards.list()] == [(1, 1)]
    assert store.traces.get(task.id).outcome == "success"


def test_an_exception_fails_the_run_and_propagates(store):
    with pytest.raises(KeyError), store.task("Refund") as task:
        task.succeed()
        raise KeyError
    store.flush()
    assert (store.traces.get(task.id).outcome, store.traces.get(task.id).review.basis) == ("failure", "given")


def test_a_card_shown_in_the_prompt_and_as_a_hint_is_scored_once(store):
    store.learn(refund_run("earlier", scopes=SHOP))
    with store.task("Refund order 18", scopes=SHOP) as task:
        assert refund(task, 18)
    store.flush()
    assert [(card.successes, card.failures) for card in store.cards.list()] == [(1, 0)]


def test_closing_waits_for_submitted_runs(open_store):
    with open_store() as store:
        store.submit([refund_run(str(n)) for n in range(5)])
    assert open_store(background=False).cards.list()[0].support == 5


def test_the_next_open_picks_up_what_was_left(open_store):
    with open_store(background=False) as store:
        assert store.for_tenant("other").submit(refund_run("a")).ids == ["a"]
        assert store.for_tenant("other").status().traces["pending"] == 1
    open_store().close()
    assert open_store(background=False).for_tenant("other").traces.get("a").status == "learned"


def test_a_store_that_is_down_costs_a_warning_not_the_run(store, caplog):
    store.close()
    with store.task("Refund order 17") as task:
        assert (task.prompt, refund(task)) == ("", "")
    assert "closed" in caplog.text


def test_a_store_that_hangs_is_not_waited_for_and_the_run_still_arrives(open_store, caplog):
    released = threading.Event()

    class Stuck:
        name = "stuck"

        def embed(self, texts):
            released.wait(60)
            return [[1.0, 0.0]] * len(texts)

    store = open_store(embedder=Stuck(), deadline_seconds=0.05)
    with store.task("Refund order 17", scopes=SHOP) as task:
        assert (task.prompt, refund(task)) == ("", "")
    assert "not waiting" in caplog.text
    released.set()
    store.flush()
    assert [card.support for card in store.cards.list()] == [1]
