"""Helpers that tests share."""

import itertools
import json
import os
import socket
import subprocess
import sys
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
SHARED = ROOT.parent / "shared"

needs_public_data = pytest.mark.skipif(not (SHARED / "data").is_dir(), reason="the public data in ../shared is absent")


class Clock:
    def __init__(self):
        self.now = datetime(2026, 1, 5, 9, tzinfo=UTC)

    def __call__(self):
        return self.now

    def advance(self, **by):
        self.now += timedelta(**by)


def run(id, task, *steps, scopes=("service:shop",), outcome="success", **fields):
    """A run in the plain format. A step is (tool, arguments, result)."""
    messages = [{"role": "user", "content": task}]
    for n, (tool, arguments, result) in enumerate(steps):
        call = {"id": f"c{n}", "type": "function", "function": {"name": tool, "arguments": json.dumps(arguments)}}
        content = result if isinstance(result, str) else json.dumps(result)
        messages.append({"role": "assistant", "content": None, "tool_calls": [call]})
        messages.append({"role": "tool", "tool_call_id": f"c{n}", "content": content})
    messages.append({"role": "assistant", "content": "That is all."})
    return {"id": id, "task": task, "scopes": list(scopes), "outcome": outcome, "messages": messages, **fields}


def refund_run(id, order=17, **fields):
    """A refund that is refused until the order is settled."""
    return run(
        id,
        f"Refund order {order}",
        ("refund", {"order": order}, "Error: 409 order not settled"),
        ("settle", {"order": order}, "ok"),
        ("refund", {"order": order}, "refunded"),
        **fields,
    )


_PORTS = itertools.count(20_000 + 1_000 * (int(os.environ.get("PYTEST_XDIST_WORKER", "gw0")[2:]) % 12))


def free_port():
    """From below the range that the system hands out, so that nothing takes it while a server starts or restarts."""
    for port in _PORTS:
        with socket.socket() as probe, suppress(OSError):
            probe.bind(("127.0.0.1", port))
            return port
    return None


def printed_by(*arguments, status=0):
    """Runs a `hardwon` command in this process, which spares the second that a new one takes to start."""
    from typer.testing import CliRunner  # some of the processes that tests start import this module too

    from hardwon.cli.app import app

    result = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result.stdout


def command(*arguments, **options):
    """Runs the real `hardwon` command."""
    line = [sys.executable, "-m", "hardwon", *map(str, arguments)]
    return subprocess.run(line, capture_output=True, text=True, timeout=120, check=False, **options)
