"""The SQL of stored traces."""

from collections.abc import Mapping, Sequence
from datetime import datetime
from typing import Any

from pydantic import TypeAdapter
from sqlalchemy import bindparam, func, select, tuple_

from hardwon.db.session import TENANT, Session, Transaction
from hardwon.db.tables.runs import traces
from hardwon.db.totals import RUNS
from hardwon.ids import as_name
from hardwon.traces.model import Trace

Row = Mapping[Any, Any]

_BODY = TypeAdapter(Trace)
_OURS = traces.c.tenant == TENANT
_SUMMARIES = select(*(column for column in traces.c if column.name != "body")).where(_OURS)
_DIGEST = select(traces.c.digest, traces.c.status).where(_OURS, traces.c.id == bindparam("id"))
_MET = select(traces.c.met).where(_OURS, traces.c.id == bindparam("id"), traces.c.status == "learned")
_IN_ORDER = (traces.c.started_at, traces.c.id)


def as_body(trace: Trace) -> Any:
    return _BODY.dump_python(trace, mode="json", exclude_defaults=True, fallback=str)


def as_trace(row: Row) -> Trace:
    body = row["body"]  # an earlier version stored a subject that was a number as one
    steps = [{"failed": False, **step} for step in body.get("steps", ())]  # left out, but a verdict all the same
    return _BODY.validate_python({**body, "steps": steps, "subject": as_name(body.get("subject")) or None})


def get(session: Session, id: str) -> Row | None:
    return session.get(traces, id=id)


def state(session: Session, id: str) -> tuple[str, str]:
    """The digest and status of a stored trace; both "" if there is none."""
    digest, status = session.run(_DIGEST, id=id).first() or ("", "")
    return digest, status


def save(tx: Transaction, row: Row) -> None:
    RUNS.reopen(tx, row["id"])
    tx.upsert(traces, {**row, "counted": None})


def errors_met(session: Session, id: str) -> Any:
    return session.run(_MET, id=id).scalar()


def note_repeats(tx: Transaction, id: str, count: int) -> None:
    RUNS.reopen(tx, id)
    tx.update(traces, {"repeat_errors": count}, id=id)


def listing(session: Session, where: Sequence[Any], limit: int | None, offset: int) -> Sequence[Row]:
    """The newest first, without their bodies."""
    statement = _SUMMARIES.where(*where).order_by(*(column.desc() for column in _IN_ORDER))
    return session.rows(statement.limit(limit).offset(offset))


def having(**values: str | None) -> list[Any]:
    """Conditions for `listing`. A value that is empty asks for nothing."""
    return [traces.c[name] == value for name, value in values.items() if value]


def learned_after(session: Session, previous: Row | None, limit: int) -> Sequence[Row]:
    """The next page of learned traces, the oldest first, without their bodies."""
    after = [tuple_(*_IN_ORDER) > (previous["started_at"], previous["id"])] if previous else []
    return session.rows(_SUMMARIES.where(traces.c.status == "learned", *after).order_by(*_IN_ORDER).limit(limit))


def waiting(session: Session) -> dict[str, tuple[int, datetime]]:
    """For each status but `learned`, how many traces have it and when the first of them was submitted."""
    statement = select(traces.c.status, func.count(), func.min(traces.c.submitted_at)).group_by(traces.c.status)
    rows = session.run(statement.where(_OURS, traces.c.status.in_(["pending", "parked"])))
    return {status: (count, since) for status, count, since in rows}


def delete_learned_before(tx: Transaction, moment: datetime) -> int:
    return RUNS.delete(tx, traces.c.status == "learned", traces.c.submitted_at < moment)
