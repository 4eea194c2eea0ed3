"""Sidecar: `hardwon serve` runs beside the agent and holds the pod's store. Needs the `server` extra."""

import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import httpx2
from standalone import SCOPES, refund

import hardwon

HARDWON = [sys.executable, "-m", "hardwon"]


def wait_until(what: str, check: Callable[[], object]) -> None:
    deadline = time.monotonic() + 120
    while time.monotonic() < deadline:
        with suppress(httpx2.TransportError):
            if check():
                return
        time.sleep(0.1)
    raise SystemExit(f"Gave up waiting until {what}.")


@contextmanager
def server(db: Path) -> Iterator[tuple[str, str]]:
    """Runs `hardwon serve` on a free port, and yields its address and a write token."""
    made = subprocess.run([*HARDWON, "--db", db, "tokens", "create"], capture_output=True, text=True, check=True)
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    url, line = f"http://127.0.0.1:{port}", [*HARDWON, "--db", db, "serve", "--port", str(port)]
    with db.with_suffix(".log").open("w") as log, subprocess.Popen(line, stdout=log, stderr=log) as process:
        try:
            wait_until("the server is ready", lambda: httpx2.get(f"{url}/readyz", trust_env=False).is_success)
            yield url, made.stdout.strip()
        finally:
            process.terminate()


def main(folder: Path) -> None:
    with server(folder / "pod.db") as (url, token), hardwon.Client(url, token=token) as sidecar:
        print("The first task:")
        refund(sidecar, 17)
        wait_until("the run is learned", lambda: sidecar.recall("Refund an order", scopes=SCOPES, record=False).prompt)
        print("The second task:")
        refund(sidecar, 42)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
