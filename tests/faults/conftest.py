"""Prints what the campaign did, and starts a PostgreSQL server that may be stopped."""

import os
import shutil
import subprocess
import tempfile
from collections import Counter, defaultdict
from pathlib import Path

import pytest

from tests.faults.support import FULL, SEED, missing
from tests.support import ROOT, free_port


@pytest.fixture
def tally(request):
    """Adds counts to the summary at the end of the run."""
    topic = request.module.__name__.rpartition("test_")[2]
    return lambda **counts: request.node.user_properties.append(("faults", (topic, counts)))


def pytest_terminal_summary(terminalreporter):
    totals = defaultdict(Counter)
    for report in terminalreporter.stats.get("passed", ()):
        for topic, counts in (value for name, value in report.user_properties if name == "faults"):
            totals[topic].update(counts)
    if totals:
        terminalreporter.section(f"faults survived ({'full' if FULL else 'short'} campaign, seed {SEED})")
    for topic, counts in sorted(totals.items()):
        terminalreporter.line(f"{topic}: " + ", ".join(f"{number} {what}" for what, number in counts.items()))


class Server:
    def __init__(self, home, binaries):
        port = free_port()
        self.home, self.pid_file = home, home / f"data-{port}" / "postmaster.pid"
        self._environment = {
            **os.environ,
            "HARDWON_PG_HOME": str(home),
            "HARDWON_PG_BIN": str(binaries),
            "HARDWON_PG_PORT": str(port),
        }
        self.url = ""

    def start(self):
        self.url = self._script("start")

    def stop(self):
        if self.pid_file.exists():
            self._script("stop")

    def _script(self, action):
        line = [ROOT / "scripts" / "postgres", action]
        return subprocess.check_output(line, env=self._environment, text=True, timeout=120).strip()


@pytest.fixture(scope="session")
def _own_server():
    usual_home = Path(os.environ.get("HARDWON_PG_HOME") or Path(os.environ.get("TMPDIR", "/tmp"), "hardwon-postgres"))
    binaries = Path(os.environ.get("HARDWON_PG_BIN") or usual_home / "env" / "bin")
    if not (binaries / "pg_ctl").exists():
        missing("PostgreSQL's programs: run `scripts/postgres start`, or set HARDWON_PG_BIN")
    server = Server(Path(tempfile.mkdtemp(prefix="hardwon-faults-")), binaries)
    server.home.chmod(0o755)  # the server may run as another user
    try:
        yield server
    finally:
        server.stop()
        shutil.rmtree(server.home)


@pytest.fixture
def own_server(_own_server):
    _own_server.start()
    return _own_server
