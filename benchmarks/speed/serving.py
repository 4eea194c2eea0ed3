"""One `hardwon serve` under clients that each send their next request as soon as the last is answered."""

import json
import socket
import subprocess
import sys
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager, suppress
from http.client import HTTPConnection
from itertools import islice
from typing import Any, NamedTuple

from benchmarks.speed import corpus
from benchmarks.speed.plan import Size, require
from benchmarks.speed.report import Row, percentiles
from benchmarks.speed.stores import Stores
from benchmarks.speed.with_hardwon import ERROR_SCOPE, SCOPE

CLIENTS = 32

_HOST = "127.0.0.1"
_START_SECONDS = 120
_MOST_A_SECOND = 3000


class Server(NamedTuple):
    port: int
    token: str


def throughput(stores: Stores, size: Size) -> Iterator[Row]:
    count = int(_MOST_A_SECOND * size.server_seconds)
    tasks = [{"task": task, "scopes": [SCOPE]} for task in islice(corpus.tasks("server"), count)]
    errors = [
        {"tool": tool, "arguments": arguments, "error": error, "scopes": [SCOPE, ERROR_SCOPE]}
        for tool, arguments, error in map(corpus.refusal, range(count))
    ]
    for database in stores.databases:
        with _serving(stores, stores.with_errors(database, size.large)) as server:
            for path, bodies in (("/v1/recall", tasks), ("/v1/recall-error", errors)):
                pending = iter(bodies)
                _load(server, path, pending, size.server_seconds / 5)  # a warm-up
                latencies, seconds = _load(server, path, pending, size.server_seconds)
                measure = f"{path} a second, {CLIENTS} clients, {size.large:,} cards, {database}"
                yield Row(measure, percentiles(latencies), len(latencies) / seconds)


def _load(server: Server, path: str, bodies: Iterator[Any], seconds: float) -> tuple[list[float], float]:
    """Each request's milliseconds, and the seconds that all of them took."""
    headers = {"Authorization": f"Bearer {server.token}", "Content-Type": "application/json"}
    start = time.perf_counter()

    def client(_: int) -> list[float]:
        latencies = []
        with closing(
            HTTPConnection(_HOST, server.port)
        ) as connection:  # the lightest: clients share the server's cores
            while (sent := time.perf_counter()) < start + seconds and (body := next(bodies, None)):
                connection.request("POST", path, json.dumps(body).encode(), headers)
                answer = (response := connection.getresponse()).read()
                latencies.append((time.perf_counter() - sent) * 1000)
                require([response.status == 200 and json.loads(answer)["id"]], f"{path} answered {answer[:200]!r}")
        return latencies

    with ThreadPoolExecutor(CLIENTS) as pool:
        latencies = [one for its in pool.map(client, range(CLIENTS)) for one in its]
    return latencies, time.perf_counter() - start


@contextmanager
def _serving(stores: Stores, location: str) -> Iterator[Server]:
    command, variables = [sys.executable, "-m", "hardwon"], stores.variables | {"HARDWON_DB": location}
    made = subprocess.run([*command, "tokens", "create"], env=variables, check=True, capture_output=True, text=True)
    with socket.create_server((_HOST, 0)) as probe:
        port = probe.getsockname()[1]
    log = stores.folder / "server.log"
    with (
        log.open("w") as output,
        subprocess.Popen(
            [*command, "serve", "--port", str(port)], env=variables, stdout=output, stderr=output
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
