"""A server or a worker as a process, which a signal ends cleanly."""

import gc
import logging
import os
import signal
import socket
import tempfile
import threading
from collections.abc import Callable
from functools import partial

import uvicorn
from fastapi import FastAPI

from hardwon.server import address, logs, processes
from hardwon.server.app import create_app
from hardwon.server.observing import SHARED_METRICS
from hardwon.server.settings import ServerSettings
from hardwon.server.tokens import create_first_token
from hardwon.server.worker import Worker
from hardwon.store import Store, context_of

log = logging.getLogger("hardwon.server")

_OBJECTS_BETWEEN_COLLECTIONS = 20_000
"""At Python's default, the collector goes through the objects of the requests in hand several times each."""


def serve(store: Store, settings: ServerSettings, reopen: Callable[[], Store]) -> None:
    """`reopen` opens the same store in another process, so it must be picklable."""
    logs.configure()
    app = create_app(store, settings)
    if secret := create_first_token(store):
        print(f"The first token (admin of tenant {store.tenant}) is shown only once:\n{secret}", flush=True)
    if (count := settings.processes or processes.usable_cores()) == 1:
        _run(app, store, settings)
    else:
        _run_several(count, _config(app, settings), settings, reopen)


def _run_several(count: int, config: uvicorn.Config, settings: ServerSettings, reopen: Callable[[], Store]) -> None:
    """They share one port and their counts of requests. Only the first also learns."""
    stopping = threading.Event()
    _on_signal(stopping.set)
    each = [settings, *[settings.model_copy(update={"worker": False})] * (count - 1)]
    with config.bind_socket() as listener, tempfile.TemporaryDirectory(prefix="hardwon-metrics-") as metrics:
        # asyncio sets this only on a socket that it made. Without it, each answer would wait 40 ms for an ACK.
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        listener.listen(config.backlog)  # until then clients are refused, and another server could take the port
        os.environ[SHARED_METRICS] = metrics
        address.announce(settings, listener.getsockname()[1])
        jobs = [partial(_run_one_of_several, reopen, own, listener) for own in each]
        processes.supervise(jobs, stopping, listener.close)


def _run_one_of_several(reopen: Callable[[], Store], settings: ServerSettings, listener: socket.socket) -> None:
    logs.configure()
    with reopen() as store:
        _run(create_app(store, settings), store, settings, [listener])


def _config(app: FastAPI, settings: ServerSettings) -> uvicorn.Config:
    return uvicorn.Config(
        app,
        host=settings.host,
        port=settings.port,
        root_path=settings.path_prefix,
        log_config=None,
        access_log=False,  # it would quote paths and queries
        server_header=False,
        lifespan="on",
        timeout_graceful_shutdown=settings.shutdown_seconds,
    )


class _Server(uvicorn.Server):
    def __init__(self, app: FastAPI, settings: ServerSettings) -> None:
        super().__init__(_config(app, settings))
        self._settings = settings

    async def startup(self, sockets: list[socket.socket] | None = None) -> None:
        if sockets is not None:
            await self._share(sockets)
            return
        await super().startup()
        if self.started:
            address.announce(self._settings, self.servers[0].sockets[0].getsockname()[1])

    async def _share(self, sockets: list[socket.socket]) -> None:
        """asyncio accepts a whole backlog at a time, so the first process to wake would take all of a client's pool."""
        backlog, self.config.backlog = self.config.backlog, 1
        await super().startup(sockets)
        for listener in sockets:
            listener.listen(backlog)


def _run(app: FastAPI, store: Store, settings: ServerSettings, sockets: list[socket.socket] | None = None) -> None:
    server = _Server(app, settings)
    # uvicorn raises the signal again when it is done, which would kill the process before the store is closed.
    _on_signal(lambda: setattr(server, "should_exit", True))
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    app.state.starting = True
    loading = threading.Thread(target=_load_embedder, args=(app, store), name="hardwon-start", daemon=True)
    loading.start()
    try:
        server.run(sockets)
    finally:
        loading.join(settings.shutdown_seconds)  # exiting in the middle of native code can abort the process


def work(store: Store, settings: ServerSettings, *, once: bool) -> bool:
    """False if a job failed in a single pass."""
    logs.configure()
    worker = Worker(store, settings)
    _on_signal(worker.stop)
    log.info("The worker has started")
    worker.drain() if once else worker.run()
    log.info("The worker has stopped")
    return not (once and worker.failures)


def _load_embedder(app: FastAPI, store: Store) -> None:
    """So that the first recall is as quick as the rest."""
    try:
        context_of(store).search.try_embed(["ready"])
    finally:
        app.state.starting = False


def _on_signal(stop: Callable[[], None]) -> None:
    for number in (signal.SIGINT, signal.SIGTERM):
        # In a thread: a handler that sets an Event can deadlock with the main thread's own wait on it.
        signal.signal(number, lambda *_: threading.Thread(target=stop).start())
