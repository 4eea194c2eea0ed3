"""A server or a worker as a process, which a signal ends cleanly."""

import logging
import signal
import threading
from collections.abc import Callable

import uvicorn
from fastapi import FastAPI

from hardwon.server import logs
from hardwon.server.app import create_app
from hardwon.server.settings import ServerSettings
from hardwon.server.tokens import create_first_token
from hardwon.server.worker import Worker
from hardwon.store import Store

log = logging.getLogger("hardwon.server")


def serve(store: Store, settings: ServerSettings) -> None:
    logs.configure()
    app = create_app(store, settings)
    if secret := create_first_token(store):
        print(f"The first token (admin of tenant {store.tenant}) is shown only once:\n{secret}", flush=True)
    config = uvicorn.Config(
        app,
        host=settings.host,
        port=settings.port,
        log_config=None,
        access_log=False,  # it would quote paths and queries
        server_header=False,
        lifespan="on",
        timeout_graceful_shutdown=settings.shutdown_seconds,
    )
    server = uvicorn.Server(config)
    # uvicorn raises the signal again when it is done, which would kill the process before the store is closed.
    _on_signal(lambda: setattr(server, "should_exit", True))
    app.state.starting = True
    loading = threading.Thread(target=_load_embedder, args=(app, store), name="hardwon-start", daemon=True)
    loading.start()
    try:
        server.run()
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
        store._context.search.try_embed(["ready"])
    finally:
        app.state.starting = False


def _on_signal(stop: Callable[[], None]) -> None:
    for number in (signal.SIGINT, signal.SIGTERM):
        # In a thread: a handler that sets an Event can deadlock with the main thread's own wait on it.
        signal.signal(number, lambda *_: threading.Thread(target=stop).start())
