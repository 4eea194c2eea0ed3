from dataclasses import replace

import pytest

import hardwon
from hardwon.learning.distil import distil
from tests.support import refund_run, run

REFUSED, LOOK = ("refund", {"order": 1}, "Error: not settled"), ("get_order", {"order": 1}, "{}")


def review_of(*steps, outcome=None):
    (trace,) = hardwon.read_traces(run("r", "Refund", *steps, outcome=outcome))
    return distil(trace).review


@pytest.mark.parametrize(
    ("steps", "correctness"),
    [
        ([], "unknown"),
        ([LOOK], "unknown"),
        ([LOOK, REFUSED], "failure"),
        ([REFUSED, LOOK], "failure"),
        ([REFUSED, ("refund", {"order": 1}, "ok")], "success"),
        ([REFUSED, ("send_apology", {}, "sent")], "unknown"),
    ],
)
def test_without_an_outcome_correctness_comes_from_the_steps(steps, correctness):
    review = review_of(*steps)
    assert (review.correctness, review.basis) == (correctness, "steps")


def test_the_given_outcome_wins_but_an_unresolved_error_is_still_told():
    review = review_of(LOOK, REFUSED, outcome="success")
    assert (review.correctness, review.complete, review.unresolved_steps) == ("success", False, (1,))


def test_a_last_call_without_a_result_is_work_cut_off():
    (trace,) = hardwon.read_traces(refund_run("r", outcome=None))
    review = distil(replace(trace, steps=(*trace.steps, hardwon.Step("notify")))).review
    assert (review.cut_off, review.complete, review.correctness) == (True, False, "unknown")


def test_a_loop_costs_quality():
    review = review_of(LOOK, LOOK, LOOK, ("refund", {"order": 1}, "ok"))
    assert (review.looping_steps, review.wasted_calls, review.quality) == ((0, 1, 2), 2, 0.5)


def test_looking_again_after_a_change_is_not_waste():
    assert review_of(LOOK, ("refund", {"order": 1}, "ok"), LOOK).quality == 1


def test_the_review_is_stored_with_the_trace(store):
    store.learn(refund_run("r", outcome=None))
    record = store.traces.get("r")
    assert (record.outcome, record.review.wasted_calls, len(record.trace.steps)) == ("success", 1, 3)
