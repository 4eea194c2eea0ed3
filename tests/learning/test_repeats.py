from random import Random

import pytest

from tests.support import refund_run, run


@pytest.mark.parametrize("order", ["oldest first", "newest first", "shuffled"])
def test_every_run_but_the_earliest_repeats_the_error_whatever_the_order_of_import(store, order):
    runs = [refund_run(f"r{n:02}", n, started_at=f"2026-01-{1 + n // 2:02}T00:00:00Z") for n in range(8)]
    store.learn({"oldest first": runs, "newest first": runs[::-1], "shuffled": Random(1).sample(runs, 8)}[order])
    assert [one.repeat_errors for one in store.traces.list()] == [1] * 7 + [0]


def test_an_error_is_no_repeat_in_another_scope(store):
    store.learn([refund_run("a"), refund_run("b", scopes=["service:other"])])
    assert [one.repeat_errors for one in store.traces.list()] == [0, 0]


def test_a_failing_test_is_a_failure_of_the_work_and_never_a_repeat(store):
    step = ("bash", {"command": "pytest"}, "Exit code 1\nFAILED tests/test_a.py::test_b - assert 1 == 2\n1 failed")
    store.learn([run(id, "Mend it", step, scopes=["repo:a"]) for id in "ab"])
    assert [(one.errors, one.work_failures, one.repeat_errors) for one in store.traces.list()] == [(1, 1, 0)] * 2
