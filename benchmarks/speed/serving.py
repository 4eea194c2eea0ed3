"""`hardwon serve` under clients that each send their next request as soon as the last is answered."""

import json
import re
import selectors
import socket
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from http.client import HTTPConnection
from itertools import islice
from typing import Any, NamedTuple

from benchmarks.speed import corpus
from benchmarks.speed.corpus import ERROR_SCOPE, SCOPE
from benchmarks.speed.plan import Size, require
from benchmarks.speed.report import Row, percentiles, ratio
from benchmarks.speed.stores import Stores, Version

CLIENTS = 32

_HOST = "127.0.0.1"
_START_SECONDS = 120
_MOST_A_SECOND = 3000
_TURNS = 2
_LENGTH = re.compile(rb"^content-length: *(\d+)", re.IGNORECASE | re.MULTILINE)
_HAS_ID = re.compile(rb'\{"id": ?"[^"]')
_ANSWER_SECONDS = 120
_EVERY_CORE = ("--processes", "0")


class Server(NamedTuple):
    port: int
    token: str


class Load(NamedTuple):
    milliseconds: list[float]
    seconds: float

    @property
    def rate(self) -> float:
        return len(self.milliseconds) / self.seconds


def throughput(stores: Stores, size: Size) -> Iterator[Row]:
    where = f"{CLIENTS} clients, {size.large:,} cards"
    with ExitStack() as stack:
        servers = [
            stack.enter_context(_serving(stores, stores.with_errors("SQLite", size.large, version), version, *options))
            for version, *options in (["release"], ["checkout"], ["checkout", *_EVERY_CORE])
        ]
        release, one, many = _in_turns(servers, "/v1/recall", size)
        measure = f"`/v1/recall` a second, {where}, SQLite: `serve {' '.join(_EVERY_CORE)}` / release"
        yield ratio(measure, many.rate, release.rate, "", (">=", 3))
        yield ratio("`/v1/recall` a second with one process / release", one.rate, release.rate, "")
        yield _row("/v1/recall", "SQLite, the release", release)
        yield _row("/v1/recall", "SQLite", many)
        yield _row("/v1/recall-error", "SQLite", *_in_turns(servers[-1:], "/v1/recall-error", size))
    if "PostgreSQL" in stores.databases:
        with _serving(stores, stores.with_errors("PostgreSQL", size.large), "checkout", *_EVERY_CORE) as server:
            for path in ("/v1/recall", "/v1/recall-error"):
                yield _row(path, "PostgreSQL", *_in_turns([server], path, size))


def _row(path: str, where: str, load: Load) -> Row:
    return Row(f"`{path}` a second, {where}", percentiles(load.milliseconds), load.rate)


def _in_turns(servers: list[Server], path: str, size: Size) -> list[Load]:
    """The first turn warms up."""
    bodies = _bodies(path, int(_MOST_A_SECOND * size.server_seconds))
    seconds = size.server_seconds / _TURNS
    turns = [[_load(server, path, bodies, seconds) for server in servers] for _ in range(1 + _TURNS)]
    return [
        Load([spent for turn in its for spent in turn.milliseconds], sum(turn.seconds for turn in its))
        for its in zip(*turns[1:], strict=True)
    ]


def _bodies(path: str, count: int) -> Iterator[dict[str, Any]]:
    if path == "/v1/recall":
        return iter([{"task": task, "scopes": [SCOPE]} for task in islice(corpus.tasks("server"), count)])
    fields = ("tool", "arguments", "error")
    return iter([dict(zip(fields, corpus.refusal(n), strict=True), scopes=[SCOPE, ERROR_SCOPE]) for n in range(count)])


class _Client:
    """No more HTTP than the servers need, since it shares their cores."""

    def __init__(self, server: Server, path: str) -> None:
        self.socket = socket.create_connection((_HOST, server.port))
        self._head = (
            f"POST {path} HTTP/1.1\r\nHost: {_HOST}:{server.port}\r\nAuthorization: Bearer {server.token}\r\n"
            "Content-Type: application/json\r\n"
        )
        self._sent, self._received = 0.0, b""

    def ask(self, question: Any) -> None:
        body = json.dumps(question)
        self._sent, self._received = time.perf_counter(), b""
        self.socket.sendall(f"{self._head}Content-Length: {len(body)}\r\n\r\n{body}".encode())

    def listen(self) -> float | None:
        """The milliseconds that the answer took, once it is whole."""
        require([more := self.socket.recv(2**16)], "the server hung up")
        self._received += more
        head, is_whole, body = self._received.partition(b"\r\n\r\n")
        if not (is_whole and (length := _LENGTH.search(head)) and len(body) == int(length[1])):
            return None
        require([head.startswith(b"HTTP/1.1 200"), _HAS_ID.match(body)], f"the server answered {body[:200]!r}")
        return (time.perf_counter() - self._sent) * 1000


def _load(server: Server, path: str, bodies: Iterator[Any], seconds: float) -> Load:
    latencies, start = [], time.perf_counter()
    with ExitStack() as stack, selectors.DefaultSelector() as waiting:
        for body in islice(bodies, CLIENTS):
            client = _Client(server, path)
            waiting.register(stack.enter_context(client.socket), selectors.EVENT_READ, client)
            client.ask(body)
        while waiting.get_map():
            require([ready := waiting.select(_ANSWER_SECONDS)], "the server fell silent")
            for client in (key.data for key, _ in ready):
                if (milliseconds := client.listen()) is None:
                    continue
                latencies.append(milliseconds)
                if time.perf_counter() < start + seconds and (body := next(bodies, None)):
                    client.ask(body)
                else:
                    waiting.unregister(client.socket)
    return Load(latencies, time.perf_counter() - start)


@contextmanager
def _serving(stores: Stores, location: str, version: Version, *options: str) -> Iterator[Server]:
    command, variables = [sys.executable, "-m", "hardwon"], stores.variables(version) | {"HARDWON_DB": location}
    made = subprocess.run([*command, "tokens", "create"], env=variables, check=True, capture_output=True, text=True)
    with socket.create_server((_HOST, 0)) as probe:
        port = probe.getsockname()[1]
    log = stores.folder / f"server-{port}.log"
    with (
        log.open("w") as output,
        subprocess.Popen(
            [*command, "serve", "--port", str(port), *options], env=variables, stdout=output, stderr=output
        ) as process,
    ):
        try:
            deadline = time.monotonic() + _START_SECONDS
            while not _is_ready(port):
                require([process.poll() is None, time.monotonic() < deadline], f"no server: {log.read_text()}")
                time.sleep(0.2)
            yield Server(port, made.stdout.strip())
        finally:
            process.terminate()


def _is_ready(port: int) -> bool:
    with suppress(ConnectionError), closing(HTTPConnection(_HOST, port)) as connection:
        connection.request("GET", "/readyz")
        return connection.getresponse().status == 200
    return False
