"""A server for tests: in this process, or as the real command."""

import os
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

import httpx2
from fastapi.testclient import TestClient

import hardwon
from hardwon.server.app import create_app
from hardwon.server.settings import ServerSettings
from hardwon.server.tokens import create_token
from tests.support import free_port
from tests.thrift import with_known_routes


def bearer(secret):
    return {"Authorization": f"Bearer {secret}"}


class Api(TestClient):
    """Calls as an admin of the store's tenant, unless given `headers=api.as_role(...)`."""

    def __init__(self, store, **settings):
        super().__init__(with_known_routes(create_app(store, ServerSettings(**{"worker": False, **settings})), "api"))
        self.store = store
        self.tokens = {role: self.token(role) for role in ("read", "write", "admin")}
        self.headers.update(bearer(self.tokens["admin"]))

    def token(self, role="admin", tenant=None):
        return create_token(self.store.for_tenant(tenant or self.store.tenant), role)[1]

    def as_role(self, role, tenant=None):
        return bearer(self.token(role, tenant) if tenant else self.tokens[role])


def token_for(location, role="admin", tenant="default"):
    with hardwon.Store(location, tenant=tenant, background=False) as store:
        return create_token(store, role)[1]


def eventually(check, seconds=60):
    """The first true result of `check`."""
    deadline = time.monotonic() + seconds
    while not (result := check()):
        assert time.monotonic() < deadline, f"still not so after {seconds} seconds"
        time.sleep(0.05)
    return result


class Server:
    """`hardwon serve` on a free port. It can be killed, and started again on the same port."""

    def __init__(self, location, *arguments, env=None):
        self.port = free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        self._line = ["--db", str(location), "serve", "--port", str(self.port), *map(str, arguments)]
        self._env = {name: str(value) for name, value in (env or {}).items()}
        self._folder = tempfile.TemporaryDirectory()
        self._log = Path(self._folder.name, "output")
        self.process = None

    @property
    def output(self):
        return self._log.read_text()

    def start(self, *, wait=True):
        with self._log.open("a") as log:
            line = [sys.executable, "-m", "hardwon", *self._line]
            self.process = subprocess.Popen(line, stdout=log, stderr=log, env=os.environ | self._env)
        return self.wait_until_ready() if wait else self

    def wait_until_ready(self):
        eventually(self._is_ready, 240)  # a busy machine starts several at once
        return self

    def kill(self):
        if self.process:
            self.process.kill()
            self.process.wait()

    def stop(self):
        """Sends SIGTERM, and returns the exit code."""
        self.process.terminate()
        return self.process.wait(60)

    def close(self):
        self.kill()
        self._folder.cleanup()

    def _is_ready(self):
        assert self.process.poll() is None, self.output
        try:
            return httpx2.get(f"{self.url}/readyz", trust_env=False, verify=False).is_success
        except httpx2.TransportError:
            return False


@contextmanager
def serving(location, *arguments, env=None, wait=True):
    server = Server(location, *arguments, env=env)
    try:
        yield server.start(wait=wait)
    finally:
        server.close()
