"""The learning curve: repeat errors and success as the runs go by, from those that are kept."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import astuple, dataclass
from datetime import UTC, datetime, timedelta
from operator import add
from typing import Any

from hardwon.context import Context
from hardwon.db.session import Session
from hardwon.holdout import repository
from hardwon.holdout.selection import Selection

MAX_PERIODS = 45

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_A_MONDAY = datetime(1, 1, 1, tzinfo=UTC)
_MICROSECOND = timedelta(microseconds=1)
_LENGTHS = [timedelta(hours=6), *(timedelta(days=n) for n in (1, 2, 7, 28))]
_TELLING_SPAN, _TELLING_PERIODS = timedelta(days=2), 4
_BATCHES = 20


@dataclass(frozen=True)
class Totals:
    runs: int = 0
    errors: int = 0
    """The failed calls that were a tool's errors, repeats included."""
    repeat_errors: int = 0
    work_failures: int = 0
    """The other failed calls, such as a failing test."""
    successes: int = 0
    failures: int = 0

    def __add__(self, other: "Totals") -> "Totals":
        return Totals(*map(add, astuple(self), astuple(other)))

    @property
    def success_rate(self) -> float | None:
        """Among the runs whose outcome is known."""
        known = self.successes + self.failures
        return self.successes / known if known else None


@dataclass(frozen=True)
class Period:
    slot: int
    """Its place on the axis, from 0."""
    start: datetime
    last: datetime
    """When its last run started."""
    totals: Totals


@dataclass(frozen=True)
class Curve:
    every: timedelta | None
    """None where the periods are batches of runs, in the order in which they started."""
    periods: list[Period]
    """The oldest first. Those without a run are left out."""

    def total(self) -> Totals:
        return sum((period.totals for period in self.periods), Totals())


def learning_curve(context: Context, selection: Selection | None = None, *, by_order: bool = False) -> Curve:
    """By date only where the runs are spread over days: a run without a date has that of its import."""
    where = (selection or Selection()).conditions(context)
    with context.read() as session:
        first, last = repository.span_of_runs(session, where)
        if first is None or last is None:
            return Curve(None, [])
        if not by_order and last - first >= _TELLING_SPAN:
            curve = _by_date(session, where, first, period_for(last - first))
            if len(curve.periods) >= _TELLING_PERIODS:
                return curve
        batches = repository.runs_by_batch(session, where, _BATCHES)
    return Curve(None, [Period(n, start, end, Totals(*sums)) for n, (_, start, end, *sums) in enumerate(batches)])


def by_scope(context: Context, *, since: datetime | None) -> list[tuple[str, Totals]]:
    """The busiest first. A run counts in each of its scopes."""
    found: dict[str, Totals] = defaultdict(Totals)
    with context.read() as session:
        for scope, sums in repository.runs_by_scope(
            session, context.db.node, Selection(since=since).conditions(context)
        ):
            found[scope] += Totals(*sums)
    return sorted(found.items(), key=lambda pair: (-pair[1].runs, pair[0]))


def period_for(span: timedelta) -> timedelta:
    """The shortest round length that cuts the span into at most MAX_PERIODS."""
    fitting = (length for length in _LENGTHS if span <= length * (MAX_PERIODS - 1))
    return next(fitting, timedelta(weeks=span.days // (7 * (MAX_PERIODS - 1)) + 1))


def _by_date(session: Session, where: Sequence[Any], first: datetime, every: timedelta) -> Curve:
    origin = first - (first - _A_MONDAY) % every
    rows = repository.runs_by_period(session, where, (origin - _EPOCH) // _MICROSECOND, every // _MICROSECOND)
    return Curve(every, [Period(n, origin + n * every, last, Totals(*sums)) for n, _, last, *sums in rows])
