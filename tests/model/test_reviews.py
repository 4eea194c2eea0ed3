"""The model as critic, and which runs it is asked about."""

import asyncio

from tests.model.fakes import LESSON, create, quiet_run, reply
from tests.support import refund_run, run

WRONG = reply(correctness="failure", complete=False, quality=2, reason="It refunded the other item.")


def kinds(store):
    return sorted(card.kind for card in store.cards.list())


def test_a_run_that_went_wrong_with_no_tool_error_is_caught(scripted):
    store, script = scripted(WRONG)
    store.learn(quiet_run("a"))
    assert script.prompts[0].endswith("Outcome: not known.")
    record = store.traces.get("a")
    assert (record.outcome, record.model_state, record.model_calls) == ("failure", "reviewed", 1)
    assert (record.review.basis, record.review.complete, record.review.quality) == ("model", False, 0.25)
    assert "It refunded the other item." in record.review.notes[0]


def test_its_procedure_is_withdrawn_and_stays_so_through_relearn(scripted):
    seen = []
    store, script = scripted(lambda _: seen.append(kinds(store)) or WRONG)
    store.learn([quiet_run("a"), quiet_run("b", "Refund the red toaster")])
    assert seen[0] == ["procedure"]
    assert kinds(store) == []
    store.relearn()
    assert (kinds(store), len(script.prompts)) == ([], 2)
    assert store.traces.get("a").review.basis == "model"


def test_the_cards_that_it_was_shown_are_scored_as_a_failure_once(scripted):
    store, _ = scripted(WRONG)
    card = store.cards.add("Refund the first item of an order.", scope="service:shop")
    recall = store.recall("Refund the blue kettle", scopes=["service:shop"])
    store.learn(quiet_run("a", recall_ids=[recall.id]))
    store.relearn()
    assert (store.cards.get(card.id).successes, store.cards.get(card.id).failures) == (0, 1)


def test_a_given_outcome_wins_and_so_does_one_that_comes_late(scripted):
    store, _ = scripted(WRONG)
    store.learn([quiet_run("given", outcome="success"), quiet_run("late")])
    assert store.traces.get("late").outcome == "failure"
    store.learn(quiet_run("late", outcome="success"))
    for id in ("given", "late"):
        assert (store.traces.get(id).outcome, store.traces.get(id).review.basis) == ("success", "given")
    assert kinds(store) == ["procedure"]


def test_a_model_that_cannot_tell_leaves_the_rules_verdict(scripted):
    store, _ = scripted(reply(correctness="unknown"))
    store.learn(quiet_run("a"))
    assert (store.traces.get("a").outcome, store.traces.get("a").review.basis) == ("success", "steps")


def test_relearn_keeps_insights_and_makes_no_call(scripted):
    store, script = scripted(reply(create()))
    store.learn(quiet_run("a"))
    store.relearn()
    store.flush()
    assert ([card.text for card in store.cards.list()], len(script.prompts)) == ([LESSON], 1)


def test_smooth_runs_that_change_no_card_cost_no_call(scripted):
    store, script = scripted(reply())
    store.learn([run(f"r{n}", "Is it up?", ("ping", {}, "ok")) for n in range(5)])
    assert (script.prompts, store.status().model.skipped) == ([], 5)


def test_runs_that_differ_only_in_their_values_cost_one_call(scripted):
    store, script = scripted(reply())
    store.learn([refund_run(f"r{n}", order=100 + n, outcome=None) for n in range(4)])
    assert len(script.prompts) == 1


def test_a_run_that_acts_on_another_value_than_it_was_asked_to_is_not_routine(scripted):
    store, script = scripted(reply())
    store.learn([quiet_run("a", "Refund order 17"), quiet_run("b", "Refund order 71")])
    assert len(script.prompts) == 2


def test_the_like_of_a_run_that_went_wrong_unseen_is_not_routine(scripted):
    store, _ = scripted(WRONG)
    store.learn([quiet_run("a"), quiet_run("b")])
    assert [record.outcome for record in store.traces.list()] == ["failure", "failure"]


def test_a_run_that_keeps_growing_gets_two_calls_in_all(scripted):
    store, script = scripted(reply())
    steps = [(f"tool_{name}", {}, "done") for name in "abcd"]
    for length in range(1, 5):
        store.learn(run("a", "Tidy up", *steps[:length], outcome=None))
    assert (len(script.prompts), store.traces.get("a").steps) == (2, 4)


def test_learn_works_inside_an_event_loop(scripted):
    store, _ = scripted(reply(create()))

    async def notebook_cell():
        return store.learn(quiet_run("a"))

    report = asyncio.run(notebook_cell())
    assert (report.created, report.model_calls, report.skipped) == (1, 1, [])
