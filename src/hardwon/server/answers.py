"""The SQL of idempotency keys: who is answering a request, and what the answer was."""

from collections.abc import Mapping
from datetime import timedelta
from typing import Any

from sqlalchemy import bindparam

from hardwon.context import Context
from hardwon.db import leases
from hardwon.db.session import TENANT
from hardwon.db.tables.access import idempotency_keys as keys

LEASE = timedelta(seconds=15)

_LEASES = leases.Leases(keys.c.id, keys.c.holder, keys.c.expires_at)
_EXPIRED = keys.delete().where(keys.c.tenant == TENANT, keys.c.expires_at <= bindparam("now"))


def claim(context: Context, id: str, request: str, lease: str) -> Mapping[Any, Any]:
    """The key's row. Its `holder` is `lease` if the key was free, had expired, or was held by a dead process."""
    now = context.now()
    mine = {"id": id, "request": request, "holder": lease, "expires_at": now + LEASE, "status": None, "answer": None}
    with context.append() as session:
        while not session.insert_if_new(keys, mine):
            if row := session.get(keys, id=id):
                if row["expires_at"] > now and not (row["status"] is None and leases.is_dead(row["holder"])):
                    return row
                session.delete(keys, id=id, holder=row["holder"], expires_at=row["expires_at"])
    return mine


def renew(context: Context, id: str, lease: str) -> None:
    with context.append() as session:
        _LEASES.renew(session, id, lease, context.now() + LEASE)


def keep(context: Context, id: str, lease: str, status: int, answer: bytes, hours: float) -> None:
    # No holder is left, so a renewal that comes late cannot shorten the answer's life.
    with context.append() as session:
        _LEASES.release(session, id, lease, context.now() + timedelta(hours=hours), status=status, answer=answer)


def release(context: Context, id: str, lease: str) -> None:
    with context.append() as session:
        session.delete(keys, id=id, holder=lease)


def prune(context: Context) -> None:
    with context.append() as session:
        session.run(_EXPIRED, now=context.now())
