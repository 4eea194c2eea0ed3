import json
import shlex
import subprocess
import sys
from contextlib import nullcontext

import pytest

from hardwon.integrations import claude_code
from hardwon.live import session_recalls
from hardwon.live.sessions import arm_of
from tests.integrations.claude import FAILING, MISSING, WORKING, Claude
from tests.support import command, run


@pytest.fixture
def claude(tmp_path, store):
    def start(id, using=store):
        return Claude(tmp_path, id, lambda event: claude_code.answer(event, lambda **_: nullcontext(using)))

    return start


def printed(*options, **how):
    result = command(*options, "hook-settings", **how)
    return json.loads(result.stdout)["hooks"], result.stderr


@pytest.mark.slow
def test_the_printed_settings_teach_the_next_session_from_any_folder(tmp_path, monkeypatch):
    monkeypatch.setenv("HARDWON_HOOK_IDLE_SECONDS", "0")
    (home := tmp_path / "it's $HOME; a `folder`").mkdir()
    (project := tmp_path / "project").mkdir()
    (project / "typer.py").write_text("raise SystemExit(2)")
    hooks, _ = printed("--db", "lessons.db", cwd=home)

    def send(event):
        line = hooks[event["hook_event_name"]][0]["hooks"][0]["command"]
        result = subprocess.run(
            ["sh", "-c", line], input=json.dumps(event), cwd=project, capture_output=True, text=True
        )
        assert (result.returncode, result.stderr) == (0, "")
        return result.stdout and json.loads(result.stdout)

    assert Claude(tmp_path, "s1", send).run_the_tests() == ("", "")
    assert "bin/test" in Claude(tmp_path, "s2", send).ask("Run the tests")
    assert (home / "lessons.db").exists()


def test_the_settings_leave_out_a_password():
    hooks, warning = printed("--db", "postgresql://ada:s3cret@127.0.0.1/lessons?password=s3cret")

    assert "--db=postgresql://ada@127.0.0.1/lessons" in shlex.split(hooks["Stop"][0]["hooks"][0]["command"])
    assert "PGPASSWORD" in warning and "s3cret" not in warning


def test_a_later_session_is_told_and_its_turn_scores_the_card_once(claude, store):
    claude("s1").run_the_tests()
    second = claude("s2")

    prompt, hint = second.run_the_tests()
    second.event("SessionEnd")

    (card,) = store.cards.list(scope="repo:shop", kind="recovery")
    assert "bin/test" in prompt and "bin/test" in hint
    assert (card.support, card.successes, card.failures) == (2, 1, 0)


def test_a_later_turn_adds_its_steps_and_does_not_rescore_an_earlier_one(claude, store):
    claude("s1").run_the_tests()
    session = claude("s2")
    session.run_the_tests()

    repeated = session.ask("Now publish it")
    session.bash("git push", "Exit code 128\nfatal: no configured push destination")
    session.stop()

    (card,) = store.cards.list(scope="repo:shop", kind="recovery")
    assert repeated == ""
    assert (store.traces.get("s2").steps, card.support, card.successes, card.failures) == (3, 2, 1, 0)


def test_the_scope_stays_that_of_the_folder_where_the_session_began(claude):
    claude("s1").run_the_tests()
    moved, elsewhere = claude("s2"), claude("s3")
    moved.ask("Look around")
    moved.cwd = elsewhere.cwd = "/src/shop/docs"

    assert "bin/test" in moved.bash(FAILING, MISSING)
    assert elsewhere.ask("Run the cart's tests") == ""


def test_a_session_is_in_the_holdout_or_out_of_it_throughout(claude, open_store):
    claude("s0").run_the_tests()
    halved, told = open_store(holdout=0.5), set()

    for n in range(1, 9):
        session = claude(f"s{n}", halved)
        shown = [session.ask("Run the tests"), session.bash(FAILING, MISSING), session.bash(FAILING, MISSING)]
        told.add(tuple(map(bool, shown)))

    assert told == {(True, True, True), (False, False, False)}


def test_the_holdout_takes_its_share_of_sessions():
    held_out = sum(arm_of(f"s{n}", shadow=False, holdout=0.1) == "holdout" for n in range(10_000))

    assert abs(held_out - 1000) < 4 * 30  # four standard deviations
    assert arm_of("s", shadow=True, holdout=0) == "shadow"


def test_a_subagent_is_learned_as_a_run_of_its_own(claude, store):
    agent = claude("s1")
    agent.extra = {"isSidechain": True, "agentId": "a7"}
    agent.bash(FAILING, MISSING), agent.bash(WORKING)

    agent.event("SubagentStop", agent_id="a7", agent_transcript_path=str(agent.path), transcript_path="")

    assert [(record.id, record.steps) for record in store.traces.list()] == [("s1/a7", 2)]


def test_cards_return_after_a_compaction(claude):
    claude("s1").run_the_tests()
    session = claude("s2")
    session.run_the_tests()
    assert session.ask("Run the cart's tests") == ""

    session.note("system", subtype="compact_boundary")
    assert "bin/test" in session.ask("Run the cart's tests")

    session.note("system", subtype="compact_boundary")
    reminder = session.event("SessionStart", source="compact")
    session.note(
        "attachment", attachment={"type": "hook_additional_context", "hookEvent": "SessionStart", "content": [reminder]}
    )
    assert "bin/test" in reminder and session.ask("Run the cart's tests") == ""


def test_a_held_out_session_is_not_reminded(claude, open_store):
    claude("s1").run_the_tests()
    session = claude("s2", open_store(holdout=1))
    session.ask("Run the cart's tests")
    assert session.event("SessionStart", source="compact") == ""


@pytest.mark.parametrize(
    "interjection", ["<task-notification>\n<task-id>b1</task-id>\n</task-notification>", "Be brief"]
)
def test_a_prompt_is_scored_although_another_comes_in_mid_turn(claude, store, interjection):
    claude("s1").run_the_tests()
    session = claude("s2")
    session.ask("Run the cart's tests")
    session.bash(WORKING)
    session.ask(interjection)
    session.bash("ls")

    session.stop(), session.event("SessionEnd")

    (card,) = store.cards.list(scope="repo:shop", kind="recovery")
    assert (card.successes, card.failures) == (1, 0)


def test_a_refused_edit_gets_its_hint_after_the_batch(claude, store):
    edit, error = {"file_path": "/src/shop/cart.py"}, "File has not been read yet. Read it first before writing to it."
    for n in range(3):
        steps = [("Edit", edit, f"<tool_use_error>{error}</tool_use_error>"), ("Read", edit, "x"), ("Edit", edit, "ok")]
        store.learn(run(f"r{n}", f"Task {n}", *steps, scopes=["repo:shop"]))

    def batch(said):
        call = {"tool_name": "Edit", "tool_input": edit, "tool_response": said}
        return claude("s1").event("PostToolBatch", tool_calls=[call])

    assert "Read" in batch(f"<tool_use_error>{error}</tool_use_error>")
    assert batch(error) == ""


@pytest.mark.parametrize(
    ("entrypoint", "environment", "is_operator"),
    [
        ("cli", {}, True),
        ("cli", {"CI": "true"}, False),
        ("sdk-cli", {"CLAUDE_CODE_ENTRYPOINT": "cli"}, False),
        (None, {"CLAUDE_CODE_ENTRYPOINT": "cli"}, True),
        (None, {}, False),
    ],
)
def test_a_hook_takes_only_an_attended_session_for_the_operators(tmp_path, store, entrypoint, environment, is_operator):
    session = Claude(
        tmp_path, "s1", lambda event: claude_code.answer(event, lambda **_: nullcontext(store), environment)
    )
    session.extra = {"entrypoint": entrypoint} if entrypoint else {}
    session.run_the_tests()
    assert store.traces.get("s1").trace.metadata.get("operator", False) is is_operator


def test_an_interrupted_tool_gets_no_hint(claude):
    claude("s1").run_the_tests()
    call = {"tool_name": "Bash", "tool_input": {"command": FAILING}, "error": MISSING}

    assert claude("s2").event("PostToolUseFailure", **call, is_interrupt=True) == ""
    assert "bin/test" in claude("s2").event("PostToolUseFailure", **call, is_interrupt=False)


@pytest.mark.parametrize(
    ("sent", "complaint"),
    [
        ("not json", "not a Claude Code hook event"),
        ('{"hook_event_name": "UserPromptSubmit", "prompt": "hello"}', "not a database"),
        ('{"hook_event_name": "SessionEnd", "transcript_path": "gone.jsonl"}', ""),
        ('{"hook_event_name": "PreCompact"}', ""),
    ],
)
def test_a_hook_never_blocks(tmp_path, sent, complaint):
    (tmp_path / "hardwon.db").write_text("damaged" * 100)

    result = command("hook", "--unknown", input=sent, cwd=tmp_path)

    assert result.returncode == 0
    assert complaint in result.stderr if complaint else not result.stderr
    assert json.loads(result.stdout or "{}").keys() <= {"systemMessage"}


def test_a_hook_with_nothing_to_do_loads_no_store(tmp_path):
    line = [sys.executable, "-X", "importtime", "-m", "hardwon", "hook"]
    sent = '{"hook_event_name": "UserPromptSubmit", "prompt": "hello"}'

    imports = subprocess.run(line, input=sent, cwd=tmp_path, capture_output=True, text=True, check=True).stderr

    assert "hardwon.integrations.claude_code" in imports and "sqlalchemy" not in imports
    assert not list(tmp_path.iterdir())


def test_a_session_is_one_sample_for_the_report(claude, open_store, store):
    session = claude("s1", open_store(holdout=0.5))

    session.ask("Run the tests"), session.ask("And again")

    with store._context.read() as reading:
        assert [row["randomised"] for row in session_recalls.of_run(reading, "s1")] == [True, False]
