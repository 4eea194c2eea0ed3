"""The executors and verifiers that a request may name. Their addresses come from the settings alone."""

import threading
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from hardwon.decisions import HttpRuntime, PolicyVerifier
from hardwon.errors import InvalidInput
from hardwon.server.problems import busy
from hardwon.server.settings import Runtime, ServerSettings

POLICY = "policy"
"""The verifier that needs no runtime: it votes as the task's policy says."""


class Runtimes:
    def __init__(self, settings: ServerSettings) -> None:
        if POLICY in settings.runtimes:
            raise InvalidInput(f"{POLICY!r} is a built-in verifier. Give the runtime another name.")
        self._named = {name: _connect(runtime) for name, runtime in settings.runtimes.items()}
        self._places = threading.Semaphore(settings.max_deciding)

    def executor(self, name: str) -> HttpRuntime:
        if name not in self._named:
            known = ", ".join(self._named) or "none"
            raise InvalidInput(f"There is no runtime {name[:60]!r}. `hardwon serve --runtime` has named: {known}.")
        return self._named[name]

    def verifiers(self, names: Iterable[str]) -> dict[str, HttpRuntime | PolicyVerifier]:
        return {name: PolicyVerifier() if name == POLICY else self.executor(name) for name in names}

    def panel(self, names: Iterable[str]) -> dict[str, HttpRuntime | None]:
        """A runtime's version is part of the policy, so a lookup that names it has to find that version."""
        return {name: self._named.get(name) for name in names}

    @contextmanager
    def place(self) -> Iterator[None]:
        """Deciding holds a thread for as long as a runtime takes, and must leave some for the other routes."""
        if not self._places.acquire(blocking=False):
            raise busy("The server is deciding as many tasks as it may. Try again.")
        try:
            yield
        finally:
            self._places.release()

    def close(self) -> None:
        for runtime in self._named.values():
            runtime.close()


def _connect(runtime: Runtime) -> HttpRuntime:
    headers = {name: value.get_secret_value() for name, value in runtime.headers.items()}
    return HttpRuntime(**runtime.model_dump(exclude={"headers"}), headers=headers)
