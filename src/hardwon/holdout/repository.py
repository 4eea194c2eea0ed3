"""The SQL behind the report, the learning curve and the costliest errors. Long tables are read a page at a time."""

from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime
from typing import Any

from sqlalchemy import BigInteger, RowMapping, Select, bindparam, func, literal_column, select, type_coerce

from hardwon.context import Context
from hardwon.db.session import TENANT, Session
from hardwon.db.tables.cards import cards, evidence, marks, revisions
from hardwon.db.tables.runs import recalls, traces
from hardwon.lessons.form import ANY_RUN, Forms
from hardwon.lessons.model import LENT

PAGE = 2000

_TASKS = (recalls.c.tenant == TENANT, recalls.c.kind == "task")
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
_MICROSECONDS = type_coerce(traces.c.started_at, BigInteger)


def task_recalls(context: Context, since: datetime | None, *, randomised: bool) -> Iterator[RowMapping]:
    statement = select(*(recalls.c if randomised else recalls.c["id", "scopes"]))
    return _paged(context, statement.where(*_tasks(since, randomised=randomised)))


def count_not_randomised(session: Session, since: datetime | None) -> int:
    return int(session.run(select(func.count()).where(*_tasks(since, randomised=False))).scalar_one())


def alike_trials(session: Session, since: datetime | None) -> Sequence[RowMapping]:
    """Each way in which randomised tasks went, and how many `times`."""
    alike = recalls.c["arm", "success", "inferred", "errors", "steps"]
    return session.rows(
        select(*alike, func.count().label("times")).where(*_tasks(since, randomised=True)).group_by(*alike)
    )


def _tasks(since: datetime | None, *, randomised: bool) -> list[Any]:
    return [*_TASKS, recalls.c.randomised == randomised, *([recalls.c.at >= since] if since else [])]


def error_cards(context: Context, scope: str | None) -> Iterator[RowMapping]:
    """Those of single scopes. A general card is made of the same runs again."""
    lent = cards.c.signature.startswith(LENT)
    return _paged(context, _CARDS.where(cards.c.family == "error", ~lent, *([cards.c.scope == scope] if scope else [])))


def cards_by_id(session: Session, ids: Iterable[str]) -> Iterator[RowMapping]:
    """Archived ones too."""
    wanted = sorted(ids)
    for start in range(0, len(wanted), PAGE):
        yield from session.rows(_CARDS.where(cards.c.id.in_(wanted[start : start + PAGE])))


def outcomes_of_runs(session: Session, ids: Sequence[str]) -> dict[str, str | None]:
    """Of those that are still kept."""
    statement = select(traces.c.id, traces.c.outcome).where(traces.c.tenant == TENANT, traces.c.id.in_(ids))
    return dict(session.run(statement).all())


def restored_at(session: Session) -> dict[str, datetime]:
    return dict(session.run(_RESTORED).all())


def reworded_in(session: Session) -> dict[str, int]:
    """The version of each card's latest edit by a person."""
    return dict(session.run(_REWORDED).all())


def span_of_runs(session: Session, where: Sequence[Any]) -> tuple[datetime | None, datetime | None]:
    ends = (select(end(traces.c.started_at)).where(*_LEARNED, *where).scalar_subquery() for end in (func.min, func.max))
    first, last = session.run(select(*ends)).one()  # apart, each is one probe of an index
    return first, last


def runs_by_period(session: Session, where: Sequence[Any], origin: int, length: int) -> Sequence[Any]:
    """For each period of `length` microseconds: its number from `origin`, its first and last start, and its totals."""
    return _grouped(session, (_MICROSECONDS - origin) // length, traces.c, [*_LEARNED, *where])


def runs_by_batch(session: Session, where: Sequence[Any], batches: int) -> Sequence[Any]:
    """The same for batches of equal size. Runs that started at one moment have no order, and stay together."""
    count = session.run(select(func.count()).where(*_LEARNED, *where)).scalar_one()
    place = func.rank(type_=BigInteger).over(order_by=traces.c.started_at).label("place")
    summed = traces.c["started_at", "errors", "repeat_errors", "work_failures", "outcome"]
    ranked = select(place, *summed).where(*_LEARNED, *where).subquery()
    return _grouped(session, (ranked.c.place - 1) // max(-(-count // batches), 1), ranked.c, [])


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
    return [recalls.c.tenant == TENANT, recalls.c.kind == "check", *([recalls.c.at >= since] if since else [])]


def _grouped(session: Session, number: Any, runs: Any, where: Sequence[Any]) -> Sequence[Any]:
    statement = select(number.label("period"), func.min(runs.started_at), func.max(runs.started_at), *_totals(runs))
    period = literal_column("period", BigInteger)
    return session.run(statement.where(*where).group_by(period).order_by(period)).all()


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
