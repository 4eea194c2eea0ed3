import json

import pytest

from hardwon.replay import replay
from tests.check.support import without_pytest
from tests.check.test_contrast import alternating, shipping, trace
from tests.support import command, run


def test_a_replay_counts_what_the_check_knew_before_each_run(store):
    lucky = trace(20, False, *shipping("slow")(7020))
    report = replay(store, [*alternating(shipping("slow"), shipping("fast")), lucky])
    assert (report.failures, report.successes, report.stopped_successes) == (10, 11, 1)
    assert report.stopped_failures == 4  # the first six failures are the evidence


def test_a_stopped_call_that_would_have_raised_an_error_is_counted_apart(store):
    report = replay(store, [without_pytest(n) for n in range(5)])
    assert (report.stopped_failed_calls, report.stopped_successes) == (3, 0)


@pytest.mark.slow
def test_the_command_prints_the_stopped_runs(tmp_path):
    speeds = [("fast", "success"), ("slow", "failure")] * 10
    runs = (
        run(f"r{n}", f"Ship order {n}", ("ship", {"order": n, "speed": speed}, "ok"), outcome=outcome)
        for n, (speed, outcome) in enumerate(speeds)
    )
    (tmp_path / "runs.jsonl").write_text("\n".join(map(json.dumps, runs)))
    printed = command("replay", tmp_path / "runs.jsonl").stdout
    assert "4 (40%) of 10 failed runs" in printed
    assert "0 (0%) of 10 successful runs" in printed
