"""The learning curve: repeat errors and success over time, from the runs that are kept."""

from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

from hardwon.context import Context
from hardwon.holdout import repository

MAX_PERIODS = 45

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_A_MONDAY = datetime(1, 1, 1, tzinfo=UTC)
_MICROSECOND = timedelta(microseconds=1)
_LENGTHS = [timedelta(minutes=n) for n in (1, 10, 60, 6 * 60)] + [timedelta(days=n) for n in (1, 2, 7, 28)]


@dataclass(frozen=True)
class Period:
    start: datetime
    runs: int
    errors: int
    repeat_errors: int
    successes: int
    failures: int

    @property
    def success_rate(self) -> float | None:
        """Among the runs whose outcome is known."""
        known = self.successes + self.failures
        return self.successes / known if known else None


@dataclass(frozen=True)
class Curve:
    every: timedelta
    periods: list[Period]
    """The oldest first. Those without a run are left out."""

    def total(self) -> Period | None:
        if not self.periods:
            return None
        counts = ("runs", "errors", "repeat_errors", "successes", "failures")
        return Period(self.periods[0].start, *(sum(getattr(one, name) for one in self.periods) for name in counts))


def learning_curve(context: Context, *, since: datetime | None = None) -> Curve:
    with context.read() as session:
        first, last = repository.span_of_runs(session, since)
        if first is None or last is None:
            return Curve(timedelta(days=1), [])
        every = period_for(last - first)
        origin = first - (first - _A_MONDAY) % every
        rows = repository.runs_by_period(session, since, (origin - _EPOCH) // _MICROSECOND, every // _MICROSECOND)
    return Curve(every, [Period(origin + number * every, *totals) for number, *totals in rows])


def period_for(span: timedelta) -> timedelta:
    """The shortest round length that cuts the span into at most MAX_PERIODS."""
    fitting = (length for length in _LENGTHS if span <= length * (MAX_PERIODS - 1))
    return next(fitting, timedelta(weeks=span.days // (7 * (MAX_PERIODS - 1)) + 1))
