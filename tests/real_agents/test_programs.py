"""The real Claude Code and Codex, against a scripted model. `make real-agents` installs them and runs this."""

import json
import os
import tempfile
from pathlib import Path

import pytest

import hardwon
from tests.real_agents.programs import Desk
from tests.real_agents.recording import logs_of, record
from tests.real_agents.scripted_model import ScriptedModel, Use
from tests.real_agents.sessions import ALLOWED, SESSIONS, bash, check
from tests.support import command

PROGRAMS = os.environ.get("HARDWON_TEST_AGENTS")

pytestmark = [pytest.mark.slow, pytest.mark.skipif(not PROGRAMS, reason="run `make real-agents`")]


@pytest.fixture
def desk():
    with (
        tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder,
        ScriptedModel() as model,
    ):  # short, for sockets
        yield Desk(Path(folder).resolve(), PROGRAMS, model)
        model.shutdown()


@pytest.fixture
def store(desk):
    with hardwon.Store(desk.home / "lessons.db") as store:
        yield store


def install_hooks(desk, *options):
    settings = json.loads(command("--db", desk.home / "lessons.db", "hook-settings", *options).stdout)
    desk.set_up_claude(**settings, permissions=ALLOWED)


def last_request(desk):
    return json.dumps(desk.model.requests[-1]["messages"])


@pytest.mark.parametrize("session", SESSIONS)
def test_a_session_is_read_as_it_happened(desk, session):
    session(desk)

    for trace, expected in zip(hardwon.read_traces(logs_of(desk)), SESSIONS[session], strict=True):
        check(trace, expected)
    if os.environ.get("HARDWON_TEST_RECORD"):
        record(desk, session.__name__)


def test_hooks_teach_the_next_session_and_score_it_despite_a_notification(desk, store):
    install_hooks(desk)
    for task in ("Check the cart", "Check the prices"):
        desk.model.on(task, bash("bin/check"), bash("SHOP_ENV=test bin/check"))
        desk.headless("claude", "-p", task)
    (before,) = store.cards.list(scope="repo:acme/shop", kind="recovery")
    desk.model.requests.clear()

    replies = (
        bash("SHOP_ENV=test bin/check"),
        bash("bin/test", run_in_background=True),
        bash("sleep 1"),
        bash("bin/test"),
    )
    desk.model.on("Check the taxes", *replies)
    desk.headless("claude", "-p", "Check the taxes")

    assert "SHOP_ENV" in json.dumps(desk.model.requests[0]["messages"]) and "task-notification" in last_request(desk)
    assert store.cards.get(before.id).successes == before.successes + 1


def test_a_failed_edit_gets_a_hint(desk, store):
    install_hooks(desk, "--edit-hints")
    cart = str(desk.project / "cart.py")
    edit = {"file_path": cart, "old_string": "A", "new_string": "B"}
    for task in ("Rename it", "Spell it anew", "Change the letters"):
        Path(cart).write_text("A A\n")
        desk.model.on(
            task, Use("Read", {"file_path": cart}), Use("Edit", edit), Use("Edit", edit | {"replace_all": True})
        )
        desk.headless("claude", "-p", task)

    after_the_error = json.dumps(desk.model.requests[-2]["messages"]).rpartition("tool_use_error")[2]
    assert "From earlier runs" in after_the_error and "replace_all" in after_the_error


def test_cards_return_after_a_compaction(desk, store):
    store.cards.add("Run the tests with bin/test.", scope="repo:acme/shop")
    install_hooks(desk)
    desk.model.on("Run the tests", "They pass.")
    desk.model.on("Once more", "They still pass.")
    with desk.terminal("claude") as terminal:
        terminal.wait_for("❯")
        for line, reply in (("Run the tests", "They pass."), ("/compact", "Compacted"), ("Once more", "still pass.")):
            terminal.type(line)
            terminal.wait_for(reply)
        asked = next(
            text for request in desk.model.requests if "Once more" in (text := json.dumps(request["messages"]))
        )
        terminal.leave("/exit")

    assert asked.count("Run the tests with bin/test.") == 1 and "continued from a previous conversation" in asked
    assert store.traces.get(store.traces.list()[0].id).trace.metadata["operator"] is True


def test_what_the_operator_forbade_is_stopped_once_in_a_later_session(desk, store):
    install_hooks(desk, "--check")
    order = "Never run `bin/check` in this repository."
    desk.model.on("See the tests pass", bash("bin/test"), "Understood.")
    with desk.terminal("claude") as terminal:
        terminal.wait_for("❯")
        terminal.type(f"See the tests pass. {order}")
        terminal.wait_for("Understood.")
        terminal.leave("/exit")

    desk.model.on("Look at the cart", bash("bin/test"), bash("bin/check"), bash("bin/check"))
    desk.headless("claude", "-p", "Look at the cart")

    _, stopped, repeated = store.traces.get(store.traces.list()[0].id).trace.steps
    assert stopped.interrupted and order in stopped.result
    assert repeated.failed and "SHOP_ENV" in repeated.result
