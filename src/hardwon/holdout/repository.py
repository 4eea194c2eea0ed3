"""The SQL behind the report, the table of scopes and the costliest errors. Long tables are read a page at a time."""

from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime
from typing import Any

from sqlalchemy import RowMapping, Select, bindparam, func, select

from hardwon.context import Context
from hardwon.db.chunks import in_chunks
from hardwon.db.session import TENANT, Session
from hardwon.db.tables.cards import cards, evidence, marks, revisions
from hardwon.db.tables.runs import recalls, traces
from hardwon.lessons.form import ANY_RUN, Forms
from hardwon.lessons.model import LENT

PAGE = 2000

_CARDS = select(cards).where(cards.c.tenant == TENANT)
_RESTORED = select(marks.c.card, marks.c.at).where(
    marks.c.tenant == TENANT, marks.c.name == "archived", marks.c.value == ""
)
_REWORDED = (
    select(revisions.c.card, func.max(revisions.c.version))
    .where(revisions.c.tenant == TENANT, revisions.c.author == "person", revisions.c.version > 1)
    .group_by(revisions.c.card)
)
_LEARNED = (traces.c.tenant == TENANT, traces.c.status == "learned")


def trials(context: Context, since: datetime | None) -> Iterator[RowMapping]:
    """The recalls of the tasks whose group was drawn by chance."""
    drawn = (recalls.c.tenant == TENANT, recalls.c.kind == "task", recalls.c.randomised)
    columns = (column for column in recalls.c if column.name != "counted")
    return _paged(context, select(*columns).where(*drawn, *([recalls.c.at >= since] if since else [])))


def error_cards(context: Context, scope: str | None) -> Iterator[RowMapping]:
    """Those of single scopes. A general card is made of the same runs again."""
    lent = cards.c.signature.startswith(LENT)
    return _paged(context, _CARDS.where(cards.c.family == "error", ~lent, *([cards.c.scope == scope] if scope else [])))


def cards_by_id(session: Session, ids: Iterable[str]) -> Iterator[RowMapping]:
    """Archived ones too."""
    for some in in_chunks(sorted(ids), PAGE):
        yield from session.rows(_CARDS.where(cards.c.id.in_(some)))


def outcomes_of_runs(session: Session, ids: Sequence[str]) -> dict[str, str | None]:
    """Of those that are still kept."""
    statement = select(traces.c.id, traces.c.outcome).where(traces.c.tenant == TENANT, traces.c.id.in_(ids))
    return dict(session.run(statement).all())


def restored_at(session: Session) -> dict[str, datetime]:
    return dict(session.run(_RESTORED).all())


def reworded_in(session: Session) -> dict[str, int]:
    """The version of each card's latest edit by a person."""
    return dict(session.run(_REWORDED).all())


def runs_by_scope(session: Session, node: str, where: Sequence[Any]) -> Iterator[tuple[str, Sequence[int]]]:
    """Totals with their scope, which may come more than once. A run without calls has no evidence of its scopes."""
    counted = (evidence.c.node == node, evidence.c.family == Forms.family, evidence.c.signature == ANY_RUN)
    of_run = (evidence.c.tenant == traces.c.tenant) & (evidence.c.run == traces.c.id)
    busy = select(evidence.c.scope, *_totals(traces.c)).join(traces, of_run).where(*_LEARNED, *where, *counted)
    yield from ((scope, sums) for scope, *sums in session.run(busy.group_by(evidence.c.scope)).all())
    idle = select(traces.c.scopes, *_totals(traces.c)).where(*_LEARNED, *where, traces.c.steps == 0)
    yield from ((one, sums) for scopes, *sums in session.run(idle.group_by(traces.c.scopes)).all() for one in scopes)


def checks(
    session: Session, since: datetime | None, told: bool | None, equal: dict[str, Any], limit: int, offset: int
) -> Sequence[RowMapping]:
    arms = [] if told is None else [(recalls.c.arm == "shown") == told]
    alike = (recalls.c[name] == value for name, value in equal.items())
    statement = select(recalls).where(*_checks(since), *arms, *alike).order_by(recalls.c.at.desc(), recalls.c.id)
    return session.rows(statement.limit(limit).offset(offset))


def alike_checks(session: Session, since: datetime | None) -> Sequence[Any]:
    alike = recalls.c["arm", "success"]
    return session.run(select(*alike, func.count()).where(*_checks(since)).group_by(*alike)).all()


def recalls_of_run(session: Session, run: str) -> Sequence[RowMapping]:
    return session.rows(select(recalls).where(recalls.c.tenant == TENANT, recalls.c.run == run).order_by(recalls.c.at))


def _checks(since: datetime | None) -> list[Any]:
    uncounted = recalls.c.counted.is_(None)  # as every check is; saying so lets the index serve
    return [
        recalls.c.tenant == TENANT,
        recalls.c.kind == "check",
        uncounted,
        *([recalls.c.at >= since] if since else []),
    ]


def _totals(runs: Any) -> list[Any]:
    """In the order of `curve.Totals`."""
    sums = map(func.sum, (runs.errors - runs.work_failures, runs.repeat_errors, runs.work_failures))
    return [func.count(), *sums, *(func.count().filter(runs.outcome == one) for one in ("success", "failure"))]


def _paged(context: Context, statement: Select[*tuple[Any, ...]]) -> Iterator[RowMapping]:
    id = statement.selected_columns.id
    page, after = statement.where(id > bindparam("after")).order_by(id).limit(PAGE), ""
    while True:
        with context.read() as session:
            rows = session.rows(page, after=after)
        yield from rows
        if len(rows) < PAGE:
            return
        after = rows[-1]["id"]
