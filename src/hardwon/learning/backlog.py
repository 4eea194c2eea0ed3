"""Whether anything waits to be learned. Every open asks, so this imports nothing of the learner."""

from sqlalchemy import select

from hardwon.db.session import Session
from hardwon.db.tables.core import tenants
from hardwon.db.tables.runs import traces
from hardwon.learning.llm import consultations

_PENDING = select(traces.c.id).where(traces.c.tenant == tenants.c.tenant, traces.c.status == "pending")
_WITH_RUNS = select(tenants.c.tenant).where(_PENDING.exists())


def tenants_with_work(session: Session) -> set[str]:
    """Whichever tenant the session belongs to."""
    return set(session.connection.scalars(_WITH_RUNS)) | consultations.tenants_with_work(session)
