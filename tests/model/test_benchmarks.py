"""The two benchmarks, against models that are not real."""

import json
import runpy

import pytest

from tests.model.fakes import completion, endpoint
from tests.support import ROOT, SHARED, needs_public_data

live = runpy.run_path(str(ROOT / "benchmarks" / "live_agent.py"))


def guesses_then_looks(request):
    """Needs the schema, or a hint that the table exists, and then knows the right query."""
    turns = [message["content"] for message in request["messages"][1 + len(live["EXAMPLE"]) :]]
    if turns[-1].startswith("Error"):
        return completion("SELECT sql FROM sqlite_master")
    if "CREATE TABLE" not in turns[0] and "What worked" not in turns[0]:
        return completion("```sql\nSELECT colour FROM bikes;\n```")
    return completion(next(question.sql for question in live["questions"](0) if turns[0].endswith(question.text)))


@pytest.mark.slow
def test_both_arms_get_the_same_tasks_and_a_stopped_run_goes_on(tmp_path, capsys):
    def down_once(request):
        return (503, {}) if len(requests) == 8 else guesses_then_looks(request)

    with endpoint(down_once) as (url, requests):
        arguments = ["--base-url", url, "--model", "mock", "--out", str(tmp_path), "--tasks", "5"]
        with pytest.raises(SystemExit, match="same command again"):
            live["main"](arguments)
        live["main"](arguments)
        with pytest.raises(SystemExit):
            live["main"]([*arguments, "--seed", "1"])
    episodes = [json.loads(line) for line in (tmp_path / "episodes.jsonl").read_text().splitlines()]
    without, with_ = episodes[::2], episodes[1::2]
    assert (
        [e["question"] for e in without] == [e["question"] for e in with_] == [q.text for q in live["questions"](0)[:5]]
    )
    assert [(e["success"], e["tool_errors"], e["prompt_tokens"]) for e in without] == [(True, 1, 2100)] * 5
    assert without[0]["transcript"] == with_[0]["transcript"]
    assert with_[-1]["tool_errors"] == 0
    assert "| success | 100% (57% to 100%) | 100% (57% to 100%) | +0% (+0% to +0%) |" in capsys.readouterr().out


def test_a_wrong_answer_and_a_write_both_fail(tmp_path, capsys):
    replies = iter(["DELETE FROM trips", "SELECT -1"] * 2)
    with endpoint(lambda _: completion(next(replies))) as (url, _):
        live["main"](["--base-url", url, "--model", "mock", "--out", str(tmp_path), "--tasks", "1"])
    printed = capsys.readouterr().out
    assert "| success | 0% " in printed
    assert "| tool errors a task | 1.00 " in printed


def test_the_statistics_match_their_textbook_values():
    assert live["wilson"](15, 30) == pytest.approx((0.3315, 0.6685), abs=1e-4)
    assert live["mcnemar"](0, 6) == 2 / 2**6
    assert live["mcnemar"](0, 0) == 1


@pytest.mark.slow
@needs_public_data
def test_prompts_on_the_airline_runs_are_within_the_budget(capsys):
    tokens = runpy.run_path(str(ROOT / "benchmarks" / "model_tokens.py"))
    assert tokens["main"]([str(SHARED / "data" / "replay" / "airline.traces.jsonl.gz"), "--limit", "12"]) == 0
    assert "12 runs" in capsys.readouterr().out
