"""The SQL of spans, and of the traces that they belong to."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any, Literal

from sqlalchemy import bindparam, func, select

from hardwon.db.leases import Leases, new_lease
from hardwon.db.session import TENANT, Session, Transaction
from hardwon.db.tables.access import span_traces, spans
from hardwon.db.tables.core import tenants
from hardwon.ingest.spans.model import Span

Row = Mapping[Any, Any]
Status = Literal["waiting", "assembled", "ignored", "parked"]

_OURS = span_traces.c.tenant == TENANT
_DUE = (span_traces.c.status == "waiting", span_traces.c.due_at <= bindparam("now"))
_FREE = span_traces.c.leased_until <= bindparam("now")
_COUNT_DUE = select(func.count()).where(_OURS, *_DUE)
_NEXT = select(span_traces.c.id).where(_OURS, *_DUE, _FREE).order_by(span_traces.c.due_at).limit(1)
_LEASES = Leases(span_traces.c.id, span_traces.c.leased_by, span_traces.c.leased_until)
_CLAIM = _LEASES.claiming(_NEXT).returning(span_traces)
_TENANTS_DUE = select(tenants.c.tenant).where(
    select(span_traces.c.id).where(span_traces.c.tenant == tenants.c.tenant, *_DUE, _FREE).exists()
)
_OF_TRACE = (spans.c.tenant == TENANT, spans.c.trace_id == bindparam("id"))
_SPAN_IDS = select(spans.c.span_id).where(*_OF_TRACE)
_BODIES = select(spans.c.body).where(*_OF_TRACE)
_FINISHED = select(span_traces.c.id).where(
    _OURS, span_traces.c.status.in_(("assembled", "ignored")), span_traces.c.due_at < bindparam("before")
)


@dataclass(frozen=True)
class SpanTrace:
    id: str
    """Also the id of its run."""
    status: Status
    """`ignored` when no span is an agent's, or when another trace holds the same run."""
    spans: int
    attempts: int
    last_error: str
    first_seen_at: datetime
    last_seen_at: datetime
    root_seen_at: datetime | None
    assembled_at: datetime | None


def shown(row: Row) -> SpanTrace:
    return SpanTrace(**{name: row[name] for name in SpanTrace.__dataclass_fields__})


def get(session: Session, id: str) -> Row | None:
    return session.get(span_traces, id=id)


def listing(session: Session, status: Status | None, limit: int, offset: int) -> list[SpanTrace]:
    statement = select(span_traces).where(_OURS, *([span_traces.c.status == status] if status else []))
    newest = statement.order_by(span_traces.c.first_seen_at.desc(), span_traces.c.id)
    return [shown(row) for row in session.rows(newest.limit(limit).offset(offset))]


def open_trace(tx: Transaction, id: str) -> Row:
    times = dict.fromkeys(("due_at", "leased_until", "first_seen_at", "last_seen_at"), tx.now)
    blank = {"subject": "", "spans": 0, "attempts": 0, "leased_by": "", "last_error": "", "root_seen_at": None}
    row = {"id": id, "status": "waiting", **blank, **times}
    tx.insert(span_traces, row)
    return row


def change(tx: Transaction, id: str, **values: Any) -> None:
    tx.update(span_traces, values, id=id)


def span_ids(session: Session, id: str) -> set[str]:
    return set(session.run(_SPAN_IDS, id=id).scalars())


def add_spans(tx: Transaction, new: Sequence[Span]) -> None:
    tx.insert(spans, *({"trace_id": span["trace_id"], "span_id": span["span_id"], "body": span} for span in new))


def spans_of(session: Session, id: str) -> list[Span]:
    return list(session.run(_BODIES, id=id).scalars())


def seen_around(session: Session, row: Row, within: timedelta, limit: int) -> list[str]:
    """The other traces whose last span came nearest to this one's, up to `limit` on either side."""
    due, statuses = span_traces.c.due_at, span_traces.c.status.in_(("waiting", "assembled"))
    others = select(span_traces.c.id).where(_OURS, statuses, span_traces.c.id != row["id"]).limit(limit)
    after = others.where(due >= row["due_at"], due <= row["due_at"] + within).order_by(due)
    before = others.where(due < row["due_at"], due >= row["due_at"] - within).order_by(due.desc())
    return [id for statement in (after, before) for id in session.run(statement).scalars()]


def count_due(session: Session, now: datetime) -> int:
    return int(session.run(_COUNT_DUE, now=now).scalar_one())


def tenants_due(session: Session, now: datetime) -> set[str]:
    """Whichever tenant the session belongs to."""
    return set(session.run(_TENANTS_DUE, now=now).scalars())


def claim(session: Session, now: datetime, until: datetime) -> Row | None:
    return session.run(_CLAIM, now=now, until=until, lease=new_lease()).mappings().first()


def release(tx: Transaction, held: Row, **values: Any) -> None:
    _LEASES.release(tx, held["id"], held["leased_by"], tx.now, **values)


def finished_before(session: Session, before: datetime, limit: int) -> list[str]:
    return list(session.run(_FINISHED.limit(limit), before=before).scalars())


def drop(tx: Transaction, id: str) -> None:
    tx.delete(spans, trace_id=id)
    tx.delete(span_traces, id=id)
