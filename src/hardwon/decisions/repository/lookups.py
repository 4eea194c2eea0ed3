"""The record of lookups."""

from collections.abc import Mapping
from datetime import datetime

from sqlalchemy import bindparam, select

from hardwon.db.session import TENANT, Session
from hardwon.db.tables.decisions import lookups
from hardwon.decisions.repository.mapping import build, narrowed, paged
from hardwon.decisions.rows import LookupRecord

_ALL = select(lookups).where(lookups.c.tenant == TENANT).order_by(lookups.c.at.desc(), lookups.c.id.desc())
_OLD = select(lookups.c.id).where(lookups.c.tenant == TENANT, lookups.c.at < bindparam("before"))
_DROP = lookups.delete().where(lookups.c.tenant == TENANT, lookups.c.id.in_(_OLD.limit(bindparam("limit"))))


def add(session: Session, record: LookupRecord) -> None:
    """Call it outside a transaction, whose commit it would make asynchronous."""
    session.jot(lookups, vars(record))


def add_if_new(session: Session, record: LookupRecord) -> bool:
    return session.insert_if_new(lookups, vars(record))


def listed(session: Session, page: Mapping[str, int] | None, **equal: str | None) -> list[LookupRecord]:
    statement = narrowed(_ALL, *((lookups.c[name], value) for name, value in equal.items()))
    rows = session.rows(statement) if page is None else session.rows(paged(statement), **page)
    return [build(LookupRecord, row) for row in rows]


def drop_older(session: Session, before: datetime, limit: int) -> int:
    return session.run(_DROP, before=before, limit=limit).rowcount


def delete(session: Session, **equal: str) -> int:
    return session.delete(lookups, **equal)
