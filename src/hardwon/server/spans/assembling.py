"""Workers make runs of the traces whose root has ended, or that have gone quiet."""

import logging
from datetime import timedelta

from hardwon.context import Context
from hardwon.errors import Conflict, InvalidInput, NotFound, StorageError
from hardwon.ingest.spans import loops
from hardwon.ingest.spans.model import Span, overlap
from hardwon.ingest.spans.runs import SpanTree, trace_from_spans
from hardwon.server.spans import repository
from hardwon.server.spans.repository import Row, SpanTrace, Status
from hardwon.store import Store, context_of

log = logging.getLogger("hardwon.server")

_PRUNE_BATCH = 200
_NEIGHBOURS = 20
_NEIGHBOURHOOD = timedelta(seconds=30)  # well above the five seconds for which exporters hold spans back


def assemble_next(store: Store) -> bool:
    """False when no trace is due."""
    context, now = context_of(store), context_of(store).now()
    with context.append() as session:
        row = repository.claim(session, now, now + timedelta(seconds=store.settings.lease_seconds))
    if row is None:
        return False
    attempts, most = row["attempts"], store.settings.max_attempts
    if attempts > most:
        _finish(context, row, "parked", most, row["last_error"] or "its worker died or ran out of time")
        return True
    try:
        _finish(context, row, _assemble(store, row), 0, "")
    except StorageError:
        _finish(context, row, "waiting", attempts - 1, row["last_error"])  # not the trace's fault
        raise
    except InvalidInput as error:
        _finish(context, row, "parked", attempts, str(error))
    except Exception as error:
        log.exception("Could not assemble trace %s (attempt %d)", row["id"], attempts)
        _finish(context, row, "parked" if attempts == most else "waiting", attempts, f"{type(error).__name__}: {error}")
    return True


def retry(context: Context, id: str) -> SpanTrace:
    with context.write() as tx:
        row = repository.get(tx, id)
        if row is None:
            raise NotFound(f"There is no trace {id!r}. It may be past its retention.")
        if row["status"] != "parked":
            raise Conflict(f"Trace {id!r} is {row['status']}, not parked.")
        again = {"status": "waiting", "attempts": 0, "due_at": tx.now}
        repository.change(tx, id, **again)
    return repository.shown({**row, **again})


def prune(context: Context, hours: float) -> None:
    """Spans outlast their run's assembly only for the sake of stragglers."""
    dropped = _PRUNE_BATCH
    while dropped == _PRUNE_BATCH:
        with context.write() as tx:
            ids = repository.finished_before(tx, tx.now - timedelta(hours=hours), _PRUNE_BATCH)
            for id in ids:
                repository.drop(tx, id)
        dropped = len(ids)


def _assemble(store: Store, row: Row) -> Status:
    with context_of(store).read() as session:
        spans = repository.spans_of(session, row["id"])
    trace = None if _is_told_elsewhere(context_of(store), row, spans) else trace_from_spans(spans)
    if trace is None:
        return "ignored"
    if unreadable := store.submit(trace, replace=True).unreadable:
        raise InvalidInput(unreadable[0].reason)
    return "assembled"


def _is_told_elsewhere(context: Context, row: Row, spans: list[Span]) -> bool:
    """A request that a model's client traced alone is in the next request's history, or in a framework's trace."""
    tree = SpanTree(spans)
    if not tree.is_only_a_client or (request := tree.lone_request) is None:
        return False
    if request.requests:
        return True
    with context.read() as session:
        ids = repository.seen_around(session, row, _NEIGHBOURHOOD, _NEIGHBOURS)
        neighbours = [SpanTree(repository.spans_of(session, id)) for id in ids]
    near = (other for other in neighbours if any(overlap(span, request.span) for span in other.spans))
    return any(loops.repeats(request, exchange) for other in near for exchange in other.exchanges)


def _finish(context: Context, claimed: Row, status: Status, attempts: int, error: str) -> None:
    id, note = claimed["id"], context.redact(error)[:500]
    with context.write() as tx:
        row = repository.get(tx, id)
        if row is None:
            return
        grew = row["spans"] != claimed["spans"]
        if status == "assembled":
            repository.change(tx, id, assembled_at=tx.now)
        if row["leased_by"] != claimed["leased_by"]:
            # Too slow. If this older reading may have replaced a fuller one, the trace is read once more.
            if status == "assembled" and grew:
                repository.release(tx, row, status="waiting")
            return
        repository.release(tx, row, status="waiting" if grew else status, attempts=attempts, last_error=note)
