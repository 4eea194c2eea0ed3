"""A place in a tenant's event log. By its fingerprint, a log that was restored or replaced gives itself away."""

from hardwon.db import events
from hardwon.db.session import Session
from hardwon.db.tables.core import tenants
from hardwon.ids import digest


def head(session: Session) -> int:
    """Events are numbered under the tenant's lock, so none below this number can still commit."""
    row = session.get(tenants)
    return int(row["seq"]) if row else 0


def at(event: events.Event, log: str) -> str:
    return f"{event.seq}-{digest(log, event.seq, event.kind, event.at.timestamp(), length=16)}"


def locate(session: Session, cursor: str, log: str) -> int | None:
    """The number of the cursor's event: 0 for the start, and None when it is not of this log."""
    if not cursor:
        return 0
    seq = int(cursor.partition("-")[0])
    found = events.since(session, seq - 1, limit=1)
    return seq if found and at(found[0], log) == cursor else None
