"""Runs the real Claude Code and Codex in a scratch home and repository, with telemetry and updates off."""

import json
import os
import shlex
import subprocess
import time
from contextlib import contextmanager
from pathlib import Path

KEY = "scripted-model-needs-no-key"
PATIENCE = 120

_CODEX_SETTINGS = """
model_provider = "scripted"
check_for_update_on_startup = false
analytics.enabled = false
feedback.enabled = false
otel = {{exporter = "none", metrics_exporter = "none"}}
features = {{plugins = false, apps = false, daemon_auto_start = false, daemon_updates = false, in_app_updates = false}}
model_providers.scripted = {{name = "scripted", base_url = "{url}/v1", wire_api = "responses"}}
projects."{project}".trust_level = "trusted"
"""


def wait_until(condition, describe=lambda: ""):
    deadline = time.monotonic() + PATIENCE
    while not condition():
        assert time.monotonic() < deadline, f"waited in vain\n{describe()}"
        time.sleep(0.2)


class Desk:
    """A home folder with a repository in which `bin/check` fails until SHOP_ENV is set."""

    def __init__(self, folder, programs, model):
        self.folder, self.programs, self.model = folder, Path(programs), model
        self.home, self.project = folder / "home", folder / "shop"
        for made in (self.home / ".claude", self.home / ".codex", self.project / "bin", folder / "tmp"):
            made.mkdir(parents=True)
        self.environment = {
            **{name: os.environ[name] for name in ("PATH", "PYTHONPATH") if name in os.environ},
            **dict.fromkeys(("HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY", "ANTHROPIC_BASE_URL"), model.url),
            **dict.fromkeys(("DISABLE_TELEMETRY", "DISABLE_ERROR_REPORTING", "DISABLE_AUTOUPDATER"), "1"),
            **dict.fromkeys(("TMPDIR", "CLAUDE_CODE_TMPDIR"), str(folder / "tmp")),
            "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
            "CLAUDE_CODE_DISABLE_OFFICIAL_MARKETPLACE_AUTOINSTALL": "1",
            "ANTHROPIC_API_KEY": KEY,
            "NO_PROXY": "127.0.0.1",
            "HOME": str(self.home),
            "HF_HOME": os.environ.get("HF_HOME", str(Path.home() / ".cache/huggingface")),
            "HARDWON_HOOK_IDLE_SECONDS": "20",
            "SHELL": "/bin/bash",
            "LANG": "C.UTF-8",
        }
        self._furnish()

    def _furnish(self):
        self.write_program("bin/test", "echo '3 passed'")
        self.write_program("bin/check", """[ -n "$SHOP_ENV" ] || { echo 'check: SHOP_ENV is not set' >&2; exit 2; }""")
        (self.project / "cart.py").write_text("TOTAL = 1\n")
        self.run("git", "init", "--quiet")
        self.run("git", "remote", "add", "origin", "https://git.example.com/acme/shop.git")
        known = {
            "hasCompletedOnboarding": True,
            "customApiKeyResponses": {"approved": [KEY[-20:]]},
            "projects": {str(self.project): {"hasTrustDialogAccepted": True}},
        }
        (self.home / ".claude.json").write_text(json.dumps(known))
        (self.home / ".codex/config.toml").write_text(_CODEX_SETTINGS.format(url=self.model.url, project=self.project))

    def write_program(self, name, text):
        (self.project / name).write_text(f"#!/bin/sh\n{text}\n")
        (self.project / name).chmod(0o755)

    def set_up_claude(self, **settings):
        (self.home / ".claude/settings.json").write_text(json.dumps(settings))

    def run(self, *line):
        how = {"cwd": self.project, "env": self.environment, "stdin": subprocess.DEVNULL, "timeout": PATIENCE}
        done = subprocess.run(line, capture_output=True, text=True, check=False, **how)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    def headless(self, program, *arguments):
        return self.run(self.programs / program, *arguments)

    def tmux_line(self, *arguments):
        return ["tmux", "-S", self.folder / "tmux", *arguments]

    @contextmanager
    def terminal(self, program, *arguments):
        terminal = Terminal(self)
        line = shlex.join(map(str, [self.programs / program, *arguments]))
        terminal.tmux("new-session", "-d", "-x", "160", "-y", "60", line)
        try:
            yield terminal
        finally:
            subprocess.run(self.tmux_line("kill-server"), capture_output=True, check=False)


class Terminal:
    def __init__(self, desk):
        self._desk = desk

    def tmux(self, *arguments):
        return self._desk.run(*self._desk.tmux_line(*arguments))

    def screen(self):
        return self.tmux("capture-pane", "-p")

    def wait_for(self, text):
        wait_until(lambda: text in self.screen(), self.screen)

    def press(self, *keys):
        for key in keys:
            time.sleep(0.7)  # keys that come at once are taken for a paste
            self.tmux("send-keys", key)

    def type(self, text):
        time.sleep(0.7)
        self.tmux("send-keys", "-l", text)
        self.wait_for(text[-20:])
        self.press("Enter")

    def leave(self, line):
        self.type(line)
        wait_until(
            lambda: subprocess.run(self._desk.tmux_line("has-session"), capture_output=True, check=False).returncode
        )
