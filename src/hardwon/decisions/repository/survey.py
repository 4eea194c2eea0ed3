"""Tasks as an operator looks through them: decided or not, and with what has become of each answer."""

from collections.abc import Mapping, Sequence
from datetime import datetime
from typing import Any, Literal

from sqlalchemy import case, select

from hardwon.db.session import TENANT, Session
from hardwon.db.tables.decisions import decisions, tasks, verdicts
from hardwon.decisions.repository.decisions import BLACKLISTED, UNEXPIRED
from hardwon.decisions.repository.mapping import narrowed, paged
from hardwon.decisions.repository.tasks import joined_to

Sort = Literal["exact", "tried", "saved", "similar", "checked", "failed", "open", "blacklisted"]

_t, _d = tasks.c, decisions.c
_STANDING = case(
    (_d.task.is_(None), _t.state),
    (_d.status != "active", _d.status),
    (BLACKLISTED, "blacklisted"),
    (~UNEXPIRED, "expired"),
    else_="active",
)
_IS_SIMILAR = _t.reused & (_t.guess_use == "offered")
_SORTS: dict[Sort, Any] = {
    "exact": _t.exact_hit_count > 0,
    "tried": _t.reuse_attempts > 0,
    "saved": _t.reused & (_t.executor_calls == 0),
    "similar": _IS_SIMILAR,
    "checked": (_t.guess_use == "checked") & _t.guess_right.is_not(None),
    "failed": _t.state == "failed",
    "open": _t.state == "open",
    "blacklisted": BLACKLISTED,
}
_TASKS = (
    select(
        *_t["task_id", "task_type", "inputs", "error", "reused", "started_at", "guess_use", "guess_right"],
        _d.output,
        _d.task.is_not(None).label("is_decided"),
        _IS_SIMILAR.label("reused_similar"),
        _STANDING.label("standing"),
    )
    .select_from(tasks.outerjoin(decisions, joined_to(decisions)))
    .where(_t.tenant == TENANT)
    .order_by(_t.started_at.desc(), _t.task_id.desc())
)


def listed(
    session: Session,
    now: datetime,
    *,
    task_type: str | None,
    since: datetime | None,
    only: Sort | None,
    verifier: str | None,
    limit: int,
    offset: int,
) -> Sequence[Mapping[Any, Any]]:
    """The newest first."""
    judged = select(verdicts.c.task).where(joined_to(verdicts), verdicts.c.verifier == verifier).exists()
    statement = narrowed(_TASKS, (_t.task_type, task_type)).where(
        *([_t.started_at >= since] if since else []), *([_SORTS[only]] if only else []), *([judged] if verifier else [])
    )
    return session.rows(paged(statement), now=now, limit=limit, offset=offset)


def one(session: Session, now: datetime, key: str) -> Mapping[Any, Any]:
    return session.rows(_TASKS.where(_t.task == key), now=now)[0]
