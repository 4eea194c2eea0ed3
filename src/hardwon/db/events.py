"""Reads the append-only event log. `Transaction.record` writes it."""

from dataclasses import dataclass
from datetime import datetime
from typing import Any

from sqlalchemy import bindparam, select

from hardwon.db.session import TENANT, Session
from hardwon.db.tables.core import events, tenants


@dataclass(frozen=True)
class Event:
    seq: int
    kind: str
    ref: str
    data: dict[str, Any]
    at: datetime


_EVENTS = (
    select(events.c.seq, events.c.kind, events.c.ref, events.c.data, events.c.at)
    .where(events.c.tenant == TENANT, events.c.seq > bindparam("after"))
    .order_by(events.c.seq)
    .limit(bindparam("limit"))
)
_EVENTS_OF = _EVENTS.where(events.c.ref == bindparam("ref"))


def since(session: Session, after: int = 0, *, ref: str | None = None, limit: int = 1000) -> list[Event]:
    statement = _EVENTS if ref is None else _EVENTS_OF
    return [Event(*row) for row in session.run(statement, after=after, ref=ref, limit=limit)]


def tenant_names(session: Session) -> list[str]:
    """Every tenant that has written, whichever the session belongs to."""
    return list(session.connection.scalars(select(tenants.c.tenant).where(tenants.c.tenant != "").order_by("tenant")))
