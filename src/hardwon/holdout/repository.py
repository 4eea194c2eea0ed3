"""The SQL behind the report, the learning curve and the costliest errors. Long tables are read a page at a time."""

from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime
from typing import Any

from sqlalchemy import BigInteger, RowMapping, Select, bindparam, func, literal_column, select, type_coerce

from hardwon.context import Context
from hardwon.db.session import TENANT, Session
from hardwon.db.tables.cards import cards, marks, revisions
from hardwon.db.tables.runs import recalls, traces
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


def error_cards(context: Context) -> Iterator[RowMapping]:
    """Those of single scopes. A general card is made of the same runs again."""
    lent = cards.c.signature.startswith(LENT)
    return _paged(context, _CARDS.where(cards.c.family == "error", ~lent))


def cards_by_id(session: Session, ids: Iterable[str]) -> Iterator[RowMapping]:
    """Archived ones too."""
    wanted = sorted(ids)
    for start in range(0, len(wanted), PAGE):
        yield from session.rows(_CARDS.where(cards.c.id.in_(wanted[start : start + PAGE])))


def titles_of_runs(session: Session, ids: Sequence[str]) -> dict[str, str]:
    """Of those that are still kept."""
    statement = select(traces.c.id, traces.c.title).where(traces.c.tenant == TENANT, traces.c.id.in_(ids))
    return dict(session.run(statement).all())


def restored_at(session: Session) -> dict[str, datetime]:
    return dict(session.run(_RESTORED).all())


def reworded_in(session: Session) -> dict[str, int]:
    """The version of each card's latest edit by a person."""
    return dict(session.run(_REWORDED).all())


def span_of_runs(session: Session, since: datetime | None) -> tuple[datetime | None, datetime | None]:
    ends = (select(end(traces.c.started_at)).where(*_learned(since)).scalar_subquery() for end in (func.min, func.max))
    first, last = session.run(select(*ends)).one()  # apart, each is one probe of an index
    return first, last


def runs_by_period(session: Session, since: datetime | None, origin: int, length: int) -> list[list[int]]:
    """For each period of `length` microseconds: its number, counted from `origin`, and then its totals."""
    statement = select(
        ((_MICROSECONDS - origin) // length).label("period"),
        func.count().label("runs"),
        func.sum(traces.c.errors).label("errors"),
        func.sum(traces.c.repeat_errors).label("repeat_errors"),
        func.count().filter(traces.c.outcome == "success").label("successes"),
        func.count().filter(traces.c.outcome == "failure").label("failures"),
    )
    period = literal_column("period", BigInteger)
    rows = session.run(statement.where(*_learned(since)).group_by(period).order_by(period))
    return [[int(total) for total in row] for row in rows]


def _learned(since: datetime | None) -> list[Any]:
    return [*_LEARNED, *([traces.c.started_at >= since] if since else [])]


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
