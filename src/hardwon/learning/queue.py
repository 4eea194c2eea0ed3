"""Submitted runs wait in the traces table. Any number of workers take them from it, each under a lease."""

import logging
from collections.abc import Iterator
from datetime import timedelta
from itertools import islice

from sqlalchemy import bindparam, func, select

from hardwon.cards import indexing
from hardwon.context import Context
from hardwon.db import leases
from hardwon.db.session import TENANT, Session, Transaction
from hardwon.db.tables.runs import traces
from hardwon.errors import Conflict, NotFound, StorageError
from hardwon.learning.learner import Learner
from hardwon.learning.llm import consultations
from hardwon.learning.llm.consultant import Consultant
from hardwon.learning.report import LearnReport

log = logging.getLogger("hardwon")

_PENDING = (traces.c.tenant == TENANT, traces.c.status == "pending")
_COUNT = select(func.count()).where(*_PENDING)
_LEASES = leases.Leases(traces.c.id, traces.c.leased_by, traces.c.available_at)
_NEXT = (
    select(traces.c.id)
    .where(*_PENDING, traces.c.available_at <= bindparam("now"))
    .order_by(traces.c.submitted_at, traces.c.started_at)
    .limit(1)
)
_CLAIM = _LEASES.claiming(_NEXT).where(*_PENDING).returning(traces.c.id, traces.c.attempts, traces.c.last_error)


def pending(session: Session) -> int:
    return int(session.run(_COUNT).scalar_one())


def drain(context: Context, *, limit: int | None = None) -> LearnReport:
    """Learns the runs that are queued now, or tries `limit` of them. The model's work comes last.

    The oldest go first, so a bound on the turns covers them all, and ends even while others keep submitting.
    """
    report = LearnReport()
    for _ in islice(turns(context, report), _turns_needed(context) if limit is None else limit):
        pass
    return report


def _turns_needed(context: Context) -> int:
    """At the most: every attempt at each run, one turn to park it, and the model's two."""
    with context.read() as session:
        waiting = pending(session) + consultations.counts(session).get("waiting", 0)
    return waiting * (context.settings.max_attempts + 3)


def turns(context: Context, report: LearnReport) -> Iterator[bool]:
    """Yields after each piece of work, be it a run for the rules or one for the model, until there is none."""
    consultant = Consultant(context, report)
    while _work_on_one(context, report) or consultant.work_on_one():
        indexing.embed_new(context)
        yield True


def release_orphans(context: Context) -> None:
    """Ends the leases of this machine's dead processes, so that a restart need not wait for them to run out."""
    with context.read() as session:
        orphans = _LEASES.orphans(session, *_PENDING)
        unanswered = consultations.orphans(session)
    for id, lease in unanswered:
        with context.write() as tx:
            consultations.move(tx, id, lease, "waiting")
    for id, lease in orphans:
        with context.append() as session:
            _LEASES.release(session, id, lease, context.now())


def retry(context: Context, id: str) -> None:
    with context.write() as tx:
        if not tx.update(traces, {"status": "pending", "attempts": 0, "available_at": tx.now}, id=id, status="parked"):
            _ask_the_model_again(tx, id)
        tx.record("TRACE_RETRIED", id)


def _ask_the_model_again(tx: Transaction, id: str) -> None:
    row, asked = tx.get(traces, id=id), consultations.get(tx, id)
    if row is None:
        raise NotFound(f"There is no run {id!r}.")
    if asked is None or not asked["error"]:
        raise Conflict(f"Run {id!r} is {row['status']}, not parked, and no model has failed on it.")
    consultations.reopen(tx, id)


def _work_on_one(context: Context, report: LearnReport) -> bool:
    now, lease = context.now(), leases.new_lease()
    with context.read() as session:
        if session.run(_NEXT, now=now).first() is None:
            return False
    with context.append() as session:
        until = now + timedelta(seconds=context.settings.lease_seconds)
        claimed = session.run(_CLAIM, now=now, until=until, lease=lease).first()
    if claimed is None:
        return False
    id, attempts, last_error = claimed
    if attempts > context.settings.max_attempts:
        _give_back(context, id, lease, attempts - 1, last_error or "its worker died or ran out of time")
        return True
    try:
        Learner(context).learn_stored(id, report)
    except StorageError:
        _forgive(context, id, lease, attempts)
        raise
    except Exception as error:
        log.exception("Could not learn from run %s (attempt %d)", id, attempts)
        _give_back(context, id, lease, attempts, context.redact(f"{type(error).__name__}: {error}")[:500])
    return True


def _forgive(context: Context, id: str, lease: str, attempts: int) -> None:
    """The database's trouble is not the run's fault. If it lasts, the lease is ended with the orphans'."""
    try:
        with context.append() as session:
            _LEASES.release(session, id, lease, context.now(), attempts=attempts - 1)
    except StorageError:
        leases.abandon(lease)


def _give_back(context: Context, id: str, lease: str, attempts: int, error: str) -> None:
    status = "parked" if attempts >= context.settings.max_attempts else "pending"
    with context.write() as tx:
        if _LEASES.release(tx, id, lease, tx.now, status=status, attempts=attempts, last_error=error):
            tx.record("TRACE_PARKED" if status == "parked" else "TRACE_FAILED", id, attempts=attempts)
