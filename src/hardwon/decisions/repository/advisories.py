"""Advisories, and the admins who may approve them."""

from collections.abc import Mapping
from typing import NamedTuple

from sqlalchemy import bindparam, select

from hardwon.db.session import TENANT, Session
from hardwon.db.tables.decisions import admins, advisories
from hardwon.decisions.repository.mapping import build, narrowed, paged
from hardwon.decisions.results import Admin
from hardwon.decisions.rows import AdvisoryRow


class Kept(NamedTuple):
    advisory: AdvisoryRow
    in_effect: bool


_a = advisories.c
_ALL = select(advisories).where(_a.tenant == TENANT).order_by(_a.created_at.desc(), _a.advisory_id.desc())
_TUNINGS = select(_a.applied_at, _a.tuned, _a.task_type, _a.suggested_policy_hash, _a.changes).where(
    _a.tenant == TENANT, _a.policy_id == bindparam("policy_id"), _a.tuned.is_not(None)
)
_ADMINS = select(admins).where(admins.c.tenant == TENANT).order_by(admins.c.added_at, admins.c.admin_node_id)


def get(session: Session, advisory_id: str) -> Kept | None:
    row = session.get(advisories, advisory_id=advisory_id)
    return None if row is None else Kept(build(AdvisoryRow, row), row["tuned"] is not None)


def listed(session: Session, page: Mapping[str, int] | None, **equal: str | None) -> list[Kept]:
    statement = narrowed(_ALL, *((_a[name], value) for name, value in equal.items()))
    rows = session.rows(statement) if page is None else session.rows(paged(statement), **page)
    return [Kept(build(AdvisoryRow, row), row["tuned"] is not None) for row in rows]


def put(session: Session, advisory: AdvisoryRow, tuned: int | None = None) -> None:
    session.upsert(advisories, {**vars(advisory), "tuned": tuned})


def tunings(session: Session, policy_id: str, task_type: str | None) -> list[tuple[str, dict[str, object]]]:
    """The hash and the changes of each advisory in effect for this type, in the order they were applied."""
    rows = sorted(session.run(_TUNINGS, policy_id=policy_id), key=lambda row: (row.applied_at, row.tuned))
    return [(row.suggested_policy_hash, row.changes) for row in rows if row.task_type in (None, task_type)]


def in_effect(session: Session) -> list[AdvisoryRow]:
    """In the order they were applied."""
    statement = _ALL.where(_a.tuned.is_not(None)).order_by(None).order_by(_a.applied_at, _a.tuned)
    return [build(AdvisoryRow, row) for row in session.rows(statement)]


def delete_from(session: Session, node: str) -> int:
    """One that is in effect stays: it is an admin's by now, whichever node suggested it."""
    return session.run(advisories.delete().where(_a.tenant == TENANT, _a.node == node, _a.tuned.is_(None))).rowcount


def add_admin(session: Session, admin: Admin) -> bool:
    return session.insert_if_new(admins, vars(admin))


def remove_admin(session: Session, admin_node_id: str) -> bool:
    return session.delete(admins, admin_node_id=admin_node_id) > 0


def all_admins(session: Session) -> list[Admin]:
    return [build(Admin, row) for row in session.rows(_ADMINS)]
