"""Nodes of the first release: its own code, taken from git's history, in another process."""

import json
import os
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import pytest

import hardwon
from hardwon.fleet.protocol import PullAnswer, PullRequest, PushAnswer, PushRequest, encode
from tests.fleet import acts
from tests.support import ROOT

COMMIT = "54c1d78"


def extract(folder):
    """Returns the environment in which Python imports that release."""
    try:
        archive = subprocess.run(["git", "archive", COMMIT, "src", "tests"], cwd=ROOT, capture_output=True, check=True)
    except (OSError, subprocess.CalledProcessError):
        pytest.skip("needs git, and the history with the first release")
    subprocess.run(["tar", "-x"], cwd=folder, input=archive.stdout, check=True)
    return {**os.environ, "PYTHONPATH": os.pathsep.join([str(folder / "src"), str(folder)])}


@contextmanager
def hosting(environment):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, "-P", acts.__file__], env=environment, **pipes) as process:
        _, imported = json.loads(process.stdout.readline())
        assert not Path(imported).is_relative_to(ROOT / "src")
        yield process


class Released:
    """A store in the host. It can be a pod, or the other end of a pod's sync."""

    def __init__(self, host, path, clock, *, admin=False):
        self._host, self.path, self.clock, self._admin = host, str(path), clock, admin

    def do(self, act, *arguments, wire=None):
        self._tell([self.path, self.clock().isoformat(), act.__name__, arguments])
        while True:
            kind, said = json.loads(self._host.stdout.readline())
            if kind == "done":
                return said
            if kind == "raised":
                raise getattr(hardwon, said[0])(said[1])
            self._relay(wire, kind, said)

    def sync(self, wire):
        return self.do(acts.sync, wire=wire)

    def pull(self, request):
        return PullAnswer.model_validate_json(self.do(acts.pull, encode(request), self._admin))

    def push(self, request):
        return PushAnswer.model_validate_json(self.do(acts.push, encode(request), self._admin))

    def upgraded(self, fleet):
        self.do(acts.close)
        return fleet.open(self.path, clock=self.clock)

    def _relay(self, wire, way, request):
        shape = PullRequest if way == "pull" else PushRequest
        try:
            self._tell(encode(getattr(wire, way)(shape.model_validate_json(request))))
        except hardwon.SyncError:
            self._tell(None)

    def _tell(self, message):
        print(json.dumps(message), file=self._host.stdin, flush=True)
