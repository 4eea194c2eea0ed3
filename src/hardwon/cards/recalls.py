"""The SQL of recalls, and of the results that a scope's usual success rate is taken from."""

from collections.abc import Iterable, Mapping
from datetime import datetime
from typing import Any

from sqlalchemy import bindparam, func, select

from hardwon.db.session import TENANT, Session, Transaction
from hardwon.db.tables.runs import recalls, results
from hardwon.db.totals import TASKS

Row = Mapping[Any, Any]

_RECENT_RESULTS = (
    select(results.c.success)
    .where(results.c.tenant == TENANT, results.c.scope == bindparam("scope"))
    .order_by(results.c.at.desc())
    .limit(200)
    .subquery()
)
_RESULT_COUNTS = select(func.count().filter(_RECENT_RESULTS.c.success), func.count().filter(~_RECENT_RESULTS.c.success))


def add(session: Session, row: Row) -> None:
    session.jot(recalls, row)


def get(session: Session, id: str) -> Row | None:
    return session.get(recalls, id=id)


def settle(tx: Transaction, id: str, **ending: Any) -> None:
    TASKS.reopen(tx, id)
    tx.update(recalls, ending, id=id)
    tx.record("RECALL_SETTLED", id, success=ending.get("success"))


def put_result(tx: Transaction, run: str, scopes: Iterable[str], success: bool) -> None:
    tx.upsert(results, *({"run": run, "scope": scope, "success": success, "at": tx.now} for scope in set(scopes)))


def drop_result(tx: Transaction, run: str) -> None:
    tx.delete(results, run=run)


def recent_results(session: Session, scope: str) -> tuple[int, int]:
    """Successes and failures among the scope's latest runs."""
    successes, failures = session.run(_RESULT_COUNTS, scope=scope).one()
    return successes, failures


def delete_before(tx: Transaction, moment: datetime) -> int:
    tx.run(results.delete().where(results.c.tenant == TENANT, results.c.at < moment))
    return TASKS.delete(tx, recalls.c.at < moment)
