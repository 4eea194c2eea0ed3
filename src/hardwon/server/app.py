"""Assembles the application."""

import logging
import threading
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from functools import partial
from typing import Any

from fastapi import Depends, FastAPI
from fastapi.concurrency import run_in_threadpool

import hardwon
from hardwon.server import dashboard, idempotency, mcp
from hardwon.server import problems as errors
from hardwon.server.gate import Gate
from hardwon.server.observing import Meters, Observing
from hardwon.server.pacing import batches_help
from hardwon.server.routes import advisories, cards, deciding, decisions, fleet, health, otlp, recall, runs, tokens
from hardwon.server.routes.common import known_query
from hardwon.server.runtimes import Runtimes
from hardwon.server.settings import ServerSettings, load_server_settings
from hardwon.server.worker import Worker
from hardwon.store import Store, context_of

log = logging.getLogger("hardwon.server")

_KEY_PARAMETER = {
    "name": idempotency.HEADER,
    "in": "header",
    "description": "The same request with the same key and token gets the first answer again.",
    "schema": {"type": "string", "minLength": 1, "maxLength": idempotency.MAX_KEY_LENGTH},
}


def create_app(store: Store, settings: ServerSettings | None = None) -> FastAPI:
    """Serves every tenant of the store, which stays the caller's to close."""
    settings = settings or load_server_settings()
    app = FastAPI(
        title="hardwon",
        summary="Lessons from agents' runs, and verified decisions to reuse.",
        version=hardwon.__version__,
        docs_url=None,  # both pages load their scripts from other hosts
        redoc_url=None,
        lifespan=_lifespan,
        responses={status: {"model": errors.Failure} for status in ("4XX", "5XX")},
        separate_input_output_schemas=False,
        telemetry={"tracing": False, "metrics": False, "logs": False, "auto_configure": False},
    )
    app.state.store, app.state.settings, app.state.starting = store, settings, False
    app.state.runtimes, app.state.meters = Runtimes(settings), Meters(context_of(store))
    app.state.batches = batches_help(store, settings.processes)
    errors.install(app)
    app.include_router(health.router)
    # Routes are tried in this order, so those that an agent waits for come first.
    for module in (recall, runs, otlp, cards, deciding, decisions, advisories, tokens, fleet):
        app.include_router(module.router, dependencies=[Depends(known_query)])
    app.router.add_route(mcp.PATH, mcp.Endpoint(), ["POST"], "mcp", include_in_schema=False)  # type: ignore[arg-type]
    app.add_middleware(Gate)
    dashboard.mount(app)
    app.add_middleware(Observing, app.state.meters)
    app.openapi = partial(_openapi, app)  # type: ignore[method-assign]
    return app


def _openapi(app: FastAPI) -> dict[str, Any]:
    """The gate reads the idempotency key, so no route declares it."""
    schema = FastAPI.openapi(app)
    for methods in schema["paths"].values():
        for method, operation in methods.items():
            if method != "get" and _KEY_PARAMETER not in operation.setdefault("parameters", []):
                operation["parameters"].append(_KEY_PARAMETER)
    return schema


@asynccontextmanager
async def _lifespan(app: FastAPI) -> AsyncIterator[None]:
    async with AsyncExitStack() as stack:
        stack.callback(app.state.runtimes.close)
        await stack.enter_async_context(mcp.running(app))
        if app.state.settings.worker:
            await stack.enter_async_context(_working(app.state.store, app.state.settings))
        yield


@asynccontextmanager
async def _working(store: Store, settings: ServerSettings) -> AsyncIterator[None]:
    worker = Worker(store, settings)
    thread = threading.Thread(target=worker.run, name="hardwon-worker", daemon=True)
    thread.start()
    try:
        yield
    finally:
        worker.stop()
        await run_in_threadpool(thread.join, settings.shutdown_seconds)
        if thread.is_alive():
            log.warning("The worker did not finish in time. Its run stays in the queue, for the next worker.")
