"""Results that look like what they are not, and steps that come without a verdict."""

import pytest
from langgraph.errors import GraphInterrupt

from hardwon import Step, Trace, read_traces
from hardwon.ingest.failure import make_step
from hardwon.traces import repository
from tests.ingest import samples


@pytest.mark.parametrize(
    "notice",
    [
        "An error occurred while running the tool.",
        "An error occurred while running the tool. Please try again.",
        "Error executing tool refund_order",
        "Error calling tool 'refund_order'",
        "Error: something went wrong",
    ],
)
def test_a_failure_whose_message_says_nothing_has_none(notice):
    step = make_step("refund_order", result=notice)
    assert (step.failed, step.result) == (True, "")


@pytest.mark.parametrize(
    ("result", "kept"),
    [
        ("An error occurred while running the tool. Please try again. Error: not settled", "not settled"),
        ("Error: 409", "Error: 409"),
        ("Unknown tool: refund", "Unknown tool: refund"),
        ("Error: refund failed", "Error: refund failed"),
    ],
)
def test_a_failure_that_says_something_keeps_it(result, kept):
    step = make_step("refund", result=result)
    assert (step.failed, step.result) == (True, kept)


@pytest.mark.parametrize(
    "error", [GraphInterrupt(), type("Pause", (GraphInterrupt,), {})(), "ParentCommand(Command(goto='billing'))"]
)
def test_an_exception_that_steers_the_run_is_no_failure(error):
    step = make_step("refund", error=error)
    assert (step.failed, step.interrupted) == (False, True)


@pytest.mark.parametrize(
    ("result", "failed"),
    [
        ([{"type": "text", "text": "not settled", "isError": True}], True),
        ([{"content": [{"type": "text", "text": "not settled"}], "isError": True}], True),
        ([{"error": "not settled"}], True),
        ([{"success": False, "reason": "not settled"}], True),
        ({"result": [{"status": "error", "message": "not settled"}]}, True),
        ('{"error": "not settled", "order": {"lines": [1, 2', True),
        ('{"status": "error", "message": "not se...[truncated]', True),
        ([{"success": True}, {"success": False}], False),
        ([{"id": 1, "success": False}], False),
        ([{"error": "disk full", "host": "a"}], False),
        ('{"error": null, "rows": [{"error": "x', False),
    ],
)
def test_a_verdict_counts_inside_a_list_and_before_a_cut(result, failed):
    assert make_step("refund", result=result).failed == failed


@pytest.mark.parametrize("wrap", [list, lambda messages: {"messages": messages}])
def test_a_trimmed_history_is_read_without_the_result_whose_call_is_gone(wrap, caplog):
    skips, trimmed = [], wrap(samples.chat()[3:])
    (trace,) = read_traces(trimmed, on_skip=skips.append)
    assert samples.steps_of(trace) == samples.STEPS[2:]
    assert ["answers call 'c1'" in skip.reason for skip in skips] == [True]
    assert list(read_traces(trimmed)) == [trace] and "answers call 'c1'" in caplog.text


BY_HAND = (
    Step("refund", {"order": 17}, "Error: 409"),
    Step("make", result="no rule", exit_code=2),
    Step("read_log", result="Error: 409", failed=False),
    Step("refund", result="no", failed=True),
    Step("refund", result="refunded"),
    Step("refund"),
)
VERDICTS = [True, True, False, True, False, False]


@pytest.mark.parametrize("enter", ["learn", "submit"])
def test_a_step_built_by_hand_is_judged_unless_it_has_a_verdict(store, enter):
    getattr(store, enter)(Trace("by-hand", "Refund", steps=BY_HAND))
    kept = store.traces.get("by-hand").trace
    assert [step.failed for step in kept.steps] == VERDICTS
    assert list(read_traces(kept)) == [kept]


def test_a_verdict_of_success_is_not_stored_so_runs_keep_their_digests():
    assert repository.as_body(Trace("a", steps=(Step("find", failed=False),)))["steps"] == [{"tool": "find"}]
