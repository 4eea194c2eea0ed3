"""`hardwon serve --processes`."""

import os
import re
import signal
import socket
import sys
from contextlib import ExitStack
from pathlib import Path

import httpx2
import pytest

from tests.server.support import bearer, eventually, serving, token_for
from tests.support import command, refund_run

pytestmark = [pytest.mark.slow, pytest.mark.skipif(sys.platform != "linux", reason="finds child processes in /proc")]


def answering(server):
    """The ids of the processes that answer requests."""
    children = Path(f"/proc/{server.process.pid}/task/{server.process.pid}/children").read_text().split()
    return [int(pid) for pid in children if "spawn_main" in Path(f"/proc/{pid}/cmdline").read_text()]


def is_closed(server):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", server.port)) != 0


def test_each_process_answers_on_the_one_port_and_any_tells_the_sum_of_their_requests(tmp_path):
    with serving(tmp_path / "store.db", "--processes", 2) as server:
        headers = bearer(token_for(tmp_path / "store.db", "write", "shop")) | {"Connection": "close"}
        with httpx2.Client(base_url=server.url, headers=headers, timeout=120, trust_env=False) as api:
            api.post("/v1/learn", json=refund_run("r1")).raise_for_status()
            # Without a record, since the process that is stopped may hold the write lock.
            question = {"task": "Refund order 5", "scopes": ["service:shop"], "record": False}
            for other in answering(server):
                os.kill(other, signal.SIGSTOP)
                try:
                    found = api.post("/v1/recall", json=question)
                finally:
                    os.kill(other, signal.SIGCONT)
                assert "settle" in found.text
            counted = re.compile(r'requests_total\{[^}]*route="/v1/recall"[^}]*\} 2.0')
            eventually(lambda: counted.search(api.get("/metrics").text))
        assert server.output.count("The first token") == 1
        assert server.output.count(f"The dashboard is at {server.url}/dashboard/") == 1
        assert server.stop() == 0


def test_a_killed_process_is_replaced_and_none_outlives_a_killed_parent(tmp_path):
    with serving(tmp_path / "store.db", "--processes", 2, env={"TMPDIR": tmp_path}) as server:
        victim, _ = answering(server)
        os.kill(victim, signal.SIGKILL)
        eventually(lambda: len(set(answering(server)) - {victim}) == 2)
        server.kill()
        eventually(lambda: is_closed(server), 120)


def test_a_shutdown_refuses_new_clients_while_it_finishes_a_request(tmp_path):
    env = {"HARDWON_SERVER_SHUTDOWN_SECONDS": "600"}
    with serving(tmp_path / "store.db", "--processes", 2, env=env) as server:
        token, body = token_for(tmp_path / "store.db", "write", "shop"), b'{"task": "Refund order 5"}'
        head = (
            f"POST /v1/recall HTTP/1.1\r\nHost: 127.0.0.1\r\nAuthorization: Bearer {token}\r\nExpect: 100-continue\r\n"
            f"Content-Type: application/json\r\nContent-Length: {len(body)}\r\n\r\n"
        )
        with socket.create_connection(("127.0.0.1", server.port), timeout=120) as slow, slow.makefile("rb") as answer:
            slow.sendall(head.encode())
            assert b" 100 " in answer.readline()
            server.process.terminate()
            eventually(lambda: is_closed(server), 60)
            slow.sendall(body)
            assert b"HTTP/1.1 200 " in answer.read()
        assert server.process.wait(120) == 0


def test_the_port_takes_clients_from_the_moment_that_it_is_announced(tmp_path):
    with serving(tmp_path / "store.db", "--processes", 2, env={"TMPDIR": tmp_path}, wait=False) as server:
        eventually(lambda: "The dashboard is at" in server.output, 240)
        assert not is_closed(server)
        assert server.wait_until_ready().stop() == 0


def test_a_port_that_is_taken_ends_the_server_with_an_error(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        done = command("--db", tmp_path / "store.db", "serve", "--processes", 2, "--port", taken.getsockname()[1])
    assert done.returncode != 0
    assert "in use" in done.stderr


def test_a_burst_of_connections_waits_while_every_process_is_busy(tmp_path):
    """Each process accepts one at a time, which must not shorten the port's own queue."""
    with serving(tmp_path / "store.db", "--processes", 2) as server, ExitStack() as stack:
        eventually(lambda: server.output.count("Application startup complete") == 2, 240)
        for process in answering(server):  # with the other stopped, so that each has shown that it listens
            os.kill(process, signal.SIGSTOP)
            try:
                server.wait_until_ready()
            finally:
                os.kill(process, signal.SIGCONT)
        for process in answering(server):
            os.kill(process, signal.SIGSTOP)
            stack.callback(os.kill, process, signal.SIGCONT)
        for _ in range(32):
            stack.enter_context(socket.create_connection(("127.0.0.1", server.port), timeout=10))
