"""What a store costs the process that hosts it."""

import os
import sys

import pytest

from hardwon.search import embedder
from tests.faults.support import python, sized

OPEN_RECALL_CLOSE = """
import gc, os, sys, time
calls = []
sys.addaudithook(lambda event, _: event in ("socket.connect", "socket.getaddrinfo") and calls.append(event))
import hardwon

def held():
    return len(os.listdir("/proc/self/task")), len(os.listdir("/proc/self/fd"))

def use(n):
    with hardwon.Store(sys.argv[1], deadline_seconds=60) as store:
        assert "Settle" in store.recall(f"Refund order {n % 10}", scopes=["service:shop"]).prompt
        if n % 10 == 0:
            with store.task("Refund an order", scopes=["service:shop"]) as task:
                assert task.prompt

with hardwon.Store(sys.argv[1]) as store:
    store.cards.add("Settle an order before you refund it.", scope="service:shop")
use(0)
gc.disable()  # closing must be enough
at_first = held()
for n in range(int(sys.argv[2])):
    use(n)
time.sleep(0.2)  # a joined thread takes a moment to leave /proc
assert all(now <= before for now, before in zip(held(), at_first)), (at_first, held())
sockets = [fd for fd in os.scandir("/proc/self/fd") if int(fd.name) > 2 and os.readlink(fd).startswith("socket:")]
assert not calls and not sockets, (calls, sockets)
"""


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux", reason="counts threads and files in /proc")
@pytest.mark.parametrize("mode", [0o555, 0o755], ids=["read-only home", "writable home"])
def test_opening_recalling_and_closing_leaks_nothing_calls_nobody_and_leaves_home_alone(
    new_location, tmp_path, mode, tally
):
    home, times = tmp_path / "home", sized(40, 500) if mode == 0o555 else 1
    home.mkdir(mode)
    environment = {"HOME": str(home), "HF_HUB_CACHE": str(embedder.download().parents[2]), "PATH": os.environ["PATH"]}
    finished = python("-c", OPEN_RECALL_CLOSE, new_location(), times, unprivileged=True, env=environment, cwd=home)
    assert (finished.returncode, finished.stderr, list(home.iterdir())) == (0, "", [])
    tally(opens=times)
