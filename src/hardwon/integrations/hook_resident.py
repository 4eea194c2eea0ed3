"""The process that keeps a store and its embedder open between hooks. `hook_client` starts it."""

import json
import logging
import os
import socket
import sys
import sysconfig
import threading
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

from hardwon.integrations import claude_code
from hardwon.integrations.hook_client import IDLE_SECONDS, IDLE_VARIABLE, READY

if TYPE_CHECKING:
    from hardwon.store import Store

_LOOK_EVERY_SECONDS = 2
_SECONDS_TO_SEND = 30
_SECONDS_TO_FINISH = 120


class Resident:
    def __init__(self, listener: socket.socket, address: Path, inode: int, db: str, tenant: str) -> None:
        self._listener, self._address, self._inode, self._db, self._tenant = listener, address, inode, db, tenant
        self._code = [sysconfig.get_path("purelib"), *map(str, Path(__file__).parents[1].rglob("*.py"))]
        self._at_start = self._fingerprint()
        self._store: Store | None = None
        self._opening = threading.Lock()
        self._threads: list[threading.Thread] = []

    def serve(self, idle_seconds: float) -> None:
        """Until it has been idle so long, or is out of date. A client that it leaves ungreeted starts the next."""
        self._listener.settimeout(min(_LOOK_EVERY_SECONDS, idle_seconds))
        last_used = time.monotonic()
        while time.monotonic() - last_used < idle_seconds:
            try:
                connection, _ = self._listener.accept()
            except TimeoutError:
                if self._has_address() and self._fingerprint() == self._at_start:
                    continue
                return
            if self._fingerprint() != self._at_start:
                connection.close()
                return
            last_used = time.monotonic()
            thread = threading.Thread(target=self._answer, args=[connection], daemon=True)
            self._threads = [*filter(threading.Thread.is_alive, self._threads), thread]
            thread.start()

    def close(self) -> None:
        if self._has_address():
            self._address.unlink(missing_ok=True)
        self._listener.close()
        for thread in self._threads:
            thread.join(_SECONDS_TO_FINISH)
        if self._store:
            self._store.close()

    def _has_address(self) -> bool:
        return _status(str(self._address), "st_ino") == self._inode

    def _fingerprint(self) -> list[object]:
        """It changes when a package is installed, hardwon's code is edited, or the store's file is replaced."""
        return [_status(self._db, "st_ino"), *(_status(path, "st_mtime_ns") for path in self._code)]

    def _answer(self, connection: socket.socket) -> None:
        with connection, suppress(OSError, ValueError), _warnings() as complaints:  # the client may have been stopped
            connection.settimeout(_SECONDS_TO_SEND)
            connection.sendall(READY)
            header, _, event = connection.makefile("rb").read().partition(b"\n")
            folder, environment = json.loads(header)
            answer = claude_code.respond(event, self._open, complaints.append, folder=folder, environment=environment)
            connection.sendall(json.dumps([answer, "".join(f"{line}\n" for line in complaints)]).encode())

    def _open(self, **_: Any) -> AbstractContextManager["Store"]:
        from hardwon.store import Store  # slow, so not before the first client is greeted

        with self._opening:
            self._store = self._store or Store(self._db, tenant=self._tenant)
            return nullcontext(self._store)


def _status(path: str, field: str) -> object:
    try:
        return getattr(os.stat(path), field)  # noqa: PTH116 (hundreds at each event)
    except (OSError, ValueError):
        return None


class _ThreadsWarnings(logging.Handler):
    def __init__(self) -> None:
        super().__init__(logging.WARNING)
        self.lines: list[str] = []
        self._thread = threading.get_ident()

    def emit(self, record: logging.LogRecord) -> None:
        if record.thread == self._thread:
            self.lines.append(f"{record.levelname}: {record.getMessage()}")


@contextmanager
def _warnings() -> Iterator[list[str]]:
    """What this thread logs, for its client to print."""
    handler = _ThreadsWarnings()
    claude_code.log.addHandler(handler)
    try:
        yield handler.lines
    finally:
        claude_code.log.removeHandler(handler)


def main() -> None:
    descriptor, inode, address, db, tenant = sys.argv[1:]
    os.chdir("/")  # so as not to hold on to a project's folder
    sys.setswitchinterval(0.0005)  # a prompt must not wait behind a thread that is learning
    resident = Resident(socket.socket(fileno=int(descriptor)), Path(address), int(inode), db, tenant)
    try:
        resident.serve(float(os.environ.get(IDLE_VARIABLE) or IDLE_SECONDS))
    finally:
        resident.close()


if __name__ == "__main__":
    main()
