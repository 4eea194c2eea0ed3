"""A log line and Prometheus metrics for each request. Labels come from the code, never from a request."""

import logging
import os
import secrets
import time
from collections.abc import Iterator
from http import HTTPMethod

from fastapi import Request
from prometheus_client import CollectorRegistry, Counter, Histogram, ProcessCollector
from prometheus_client.core import GaugeMetricFamily
from prometheus_client.multiprocess import MultiProcessCollector
from prometheus_client.registry import Collector
from starlette.datastructures import MutableHeaders
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from hardwon.context import Context
from hardwon.errors import StorageError
from hardwon.server import backlog, logs
from hardwon.server import problems as errors

log = logging.getLogger("hardwon.server")

SHARED_METRICS = "PROMETHEUS_MULTIPROC_DIR"
"""Names a folder where the processes of one server keep their counts, so that any of them can tell the sum."""

_PROBES = ("/healthz", "/readyz", "/metrics")


class Meters:
    def __init__(self, context: Context) -> None:
        self.registry = CollectorRegistry()
        self.registry.register(_Queues(context))
        own: CollectorRegistry | None = self.registry
        if SHARED_METRICS in os.environ:
            MultiProcessCollector(self.registry)  # type: ignore[no-untyped-call]
            own = None
        ProcessCollector(registry=own)
        self.requests = Counter(
            "hardwon_http_requests", "Requests answered.", ["method", "route", "status"], registry=own
        )
        self.seconds = Histogram(
            "hardwon_http_request_seconds", "Time to answer a request.", ["method", "route"], registry=own
        )


class _Queues(Collector):
    """Totals over all tenants, read from the database, so that they cover workers in other processes."""

    def __init__(self, context: Context) -> None:
        self._context = context

    def collect(self) -> Iterator[GaugeMetricFamily]:
        try:
            queues = backlog.of_all_tenants(self._context)
        except StorageError:
            queues = []
        yield GaugeMetricFamily("hardwon_database_up", "Whether the database answered.", bool(queues))
        length = GaugeMetricFamily("hardwon_queue_length", "Runs and OTLP traces.", labels=["queue", "status"])
        age = GaugeMetricFamily("hardwon_queue_oldest_seconds", "The longest wait.", labels=["queue", "status"])
        for queue in queues:
            length.add_metric([queue.name, queue.status], queue.length)
            age.add_metric([queue.name, queue.status], queue.oldest_seconds)
        yield from (length, age)


class Observing:
    def __init__(self, app: ASGIApp, meters: Meters) -> None:
        self._app, self._meters = app, meters

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        id, status, started = secrets.token_hex(8), 0, time.perf_counter()

        async def noting(message: Message) -> None:
            nonlocal status
            if message["type"] == "http.response.start":
                status, headers = message["status"], MutableHeaders(scope=message)
                headers["X-Request-Id"] = id
                headers.setdefault("X-Content-Type-Options", "nosniff")
            await send(message)

        earlier = logs.request_id.set(id)
        try:
            await self._app(scope, receive, noting)
        except Exception as error:
            if status:
                raise
            await (await errors.answer(Request(scope), error))(scope, receive, noting)
        finally:
            self._record(scope, status or 499, time.perf_counter() - started)  # nginx's code for a caller that left
            logs.request_id.reset(earlier)

    def _record(self, scope: Scope, status: int, seconds: float) -> None:
        method = scope["method"] if scope["method"] in HTTPMethod.__members__ else "other"
        route = getattr(scope.get("route"), "path_format", "none")
        self._meters.requests.labels(method, route, status).inc()
        self._meters.seconds.labels(method, route).observe(seconds)
        fields = {"method": method, "route": route, "status": status, "ms": round(seconds * 1000, 1)}
        if caller := scope.get("state", {}).get("principal"):
            fields |= {"tenant": caller.tenant, "token_id": caller.token_id}
        log.log(logging.DEBUG if route in _PROBES else logging.INFO, logs.REQUEST, extra={"fields": fields})
