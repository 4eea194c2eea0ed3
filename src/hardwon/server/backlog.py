"""How much is waiting for the workers."""

from dataclasses import dataclass

from sqlalchemy import func, select

from hardwon.context import Context
from hardwon.db.tables.access import span_traces
from hardwon.db.tables.core import tenants
from hardwon.db.tables.runs import traces
from hardwon.learning import queue
from hardwon.server.problems import busy
from hardwon.server.spans import repository

_QUEUES = {
    (name, status): select(func.count(), func.min(since)).where(
        since.table.c.tenant.in_(select(tenants.c.tenant)),  # lets the index, which the tenant leads, be used
        since.table.c.status == status,
    )
    for name, since, statuses in (
        ("runs", traces.c.submitted_at, ("pending", "parked")),
        ("otlp", span_traces.c.last_seen_at, ("waiting", "parked")),
    )
    for status in statuses
}


@dataclass(frozen=True)
class Queue:
    name: str
    status: str
    length: int
    oldest_seconds: float


def of_all_tenants(context: Context) -> list[Queue]:
    now = context.now()
    with context.read() as session:
        found = {key: session.run(statement).one() for key, statement in _QUEUES.items()}
    return [Queue(*key, length, (now - (since or now)).total_seconds()) for key, (length, since) in found.items()]


def require_room(context: Context, limit: int) -> None:
    """Traces that still await their root do not count: they would keep out the very spans that end them."""
    with context.read() as session:
        waiting = queue.pending(session) + repository.count_due(session, context.now())
    if waiting >= limit:
        raise busy(f"The queue is full: {waiting:,} runs wait to be learned. Try again, or start a `hardwon worker`.")
