"""The hook's command as `hook-settings` writes it, with real processes."""

import json
import os
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

import pytest

import hardwon
from tests.support import command

pytestmark = [pytest.mark.slow, pytest.mark.skipif(sys.platform != "linux", reason="finds processes in /proc")]


class Hooks:
    def __init__(self, folder, sockets):
        self.db, self.sockets = folder / "lessons.db", sockets / f"hardwon-{os.getuid()}"
        self.environment = os.environ | {"XDG_RUNTIME_DIR": str(sockets), "HARDWON_HOOK_IDLE_SECONDS": "60"}
        self.teach("Run the tests with bin/test.")
        settings = json.loads(command("--db", self.db, "hook-settings").stdout)
        self._line = settings["hooks"]["UserPromptSubmit"][0]["hooks"][0]["command"]

    def teach(self, lesson):
        with hardwon.Store(self.db) as store:
            store.cards.add(lesson, scope="repo:shop")

    def send(self, text, **environment):
        how = {"input": text, "env": self.environment | environment, "capture_output": True, "text": True}
        return subprocess.run(["sh", "-c", self._line], check=True, timeout=100, **how)

    def ask(self, **environment):
        event = {"hook_event_name": "UserPromptSubmit", "cwd": "/src/shop", "prompt": "Run the tests"}
        return self.send(json.dumps(event), **environment)

    def resident(self):
        """Its process id."""
        (address,) = self.sockets.iterdir()
        lines = Path("/proc").glob("[0-9]*/cmdline")
        (pid,) = (int(line.parent.name) for line in lines if str(address).encode() in read(line))
        return pid


def read(path):
    with suppress(OSError):
        return path.read_bytes()
    return b""


def wait_for_the_end_of(pid):
    deadline = time.monotonic() + 60
    while read(Path(f"/proc/{pid}/cmdline")):
        assert time.monotonic() < deadline
        time.sleep(0.1)


@pytest.fixture
def hooks(tmp_path):
    with tempfile.TemporaryDirectory() as sockets:  # a socket's path has to be short; without it, a resident ends
        yield Hooks(tmp_path, Path(sockets))


def test_one_private_process_answers_every_hook_with_what_the_store_knows_now(hooks):
    assert "bin/test" in hooks.ask().stdout
    first = hooks.resident()
    hooks.teach("The tests need SHOP_ENV.")

    again = hooks.ask(PYTHONPROFILEIMPORTTIME="1")

    assert "SHOP_ENV" in again.stdout and hooks.resident() == first
    assert not any(heavy in again.stderr for heavy in ("typer", "sqlalchemy", "pydantic"))
    assert hooks.sockets.stat().st_mode & 0o777 == 0o700
    assert "not a Claude Code hook event" in hooks.send("not json").stderr


def test_it_goes_when_idle(hooks):
    hooks.ask(HARDWON_HOOK_IDLE_SECONDS="8")
    wait_for_the_end_of(hooks.resident())
    assert not list(hooks.sockets.iterdir())


def test_a_killed_one_is_replaced_also_by_hooks_that_come_at_once(hooks):
    hooks.ask()
    os.kill(killed := hooks.resident(), signal.SIGKILL)
    wait_for_the_end_of(killed)

    with ThreadPoolExecutor() as pool:
        assert all("bin/test" in done.stdout for done in pool.map(lambda _: hooks.ask(), range(3)))
    assert len(list(hooks.sockets.iterdir())) == 1


def test_an_upgrade_is_in_force_at_the_next_hook(hooks, tmp_path):
    installed = Path(shutil.copytree(Path(hardwon.__file__).parent, tmp_path / "site/hardwon"))
    hooks.environment["PYTHONPATH"] = str(installed.parent)
    hooks.ask()
    old = hooks.resident()
    changed = installed / "integrations/claude_code.py"
    changed.write_text(changed.read_text().replace("skipped a hook", "passed over a hook"))

    assert "passed over a hook" in hooks.send("not json").stderr
    wait_for_the_end_of(old)


def test_a_store_that_was_made_anew_is_opened_anew(hooks):
    hooks.ask()
    for file in hooks.db.parent.glob("lessons.db*"):
        file.unlink()
    hooks.teach("Run the tests with make check.")

    said = hooks.ask().stdout

    assert "make check" in said and "bin/test" not in said


def test_a_changed_setting_is_in_force_at_once(hooks):
    assert hooks.ask().stdout and not hooks.ask(HARDWON_MODE="shadow").stdout


def test_a_folder_that_others_can_enter_is_not_used_and_the_hook_answers_itself(hooks):
    hooks.sockets.mkdir()
    hooks.sockets.chmod(0o777)

    assert "bin/test" in hooks.ask().stdout
    assert not list(hooks.sockets.iterdir())
