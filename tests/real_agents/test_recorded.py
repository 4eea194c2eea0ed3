"""Logs that the real programs wrote. `make real-agents RECORD=1` records them anew."""

import json
from dataclasses import replace

import pytest

from hardwon import Step, read_traces
from tests.real_agents.recording import RECORDED
from tests.real_agents.sessions import SESSIONS, check
from tests.support import command


@pytest.mark.parametrize("session", SESSIONS)
def test_a_recorded_session_is_read_as_it_happened(session):
    scope = "repo:acme/shop" if "codex" in session.__name__ else "repo:shop"  # only Codex records the remote
    for trace, expected in zip(read_traces(RECORDED / session.__name__), SESSIONS[session], strict=True):
        check(trace, expected, scope)


@pytest.mark.parametrize(
    "file", sorted(RECORDED.rglob("*.jsonl")), ids=lambda file: file.relative_to(RECORDED).parts[0]
)
def test_a_log_that_grows_keeps_the_places_of_its_steps(file):
    records = [json.loads(line) for line in file.read_text().splitlines()]
    (whole,) = read_traces(records)
    for length in range(1, len(records)):
        for part in read_traces(records[:length]):
            calls = [(step.tool, step.arguments) for step in part.steps]
            assert calls == [(step.tool, step.arguments) for step in whole.steps[: len(calls)]]


@pytest.mark.slow
def test_learning_the_programs_folders_succeeds(tmp_path):
    result = command("learn", RECORDED, cwd=tmp_path)
    assert (result.returncode, result.stderr) == (0, "")


def test_a_session_that_the_first_release_stored_with_its_scripts_as_steps_is_read_anew(store):
    (today,) = read_traces(RECORDED / "codex_scripts")
    script = Step("exec", {"input": "text(await tools.exec_command({cmd: 'bin/check'}))"}, "SHOP_ENV is not set")
    store.learn(replace(today, steps=(script,), scopes=("repo:src", "team:web"), metadata={}, outcome="success"))

    assert not store.learn(RECORDED / "codex_scripts").unreadable

    record = store.traces.get(today.id)
    assert (record.steps, record.scopes, record.outcome) == (
        len(today.steps),
        ("team:web", "repo:acme/shop"),
        "success",
    )
