"""The learning curve: repeat errors and success as the runs go by, from those that are kept."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import astuple, dataclass
from datetime import datetime, timedelta
from itertools import groupby
from operator import add

from hardwon.context import Context
from hardwon.db.columns import MICROSECOND, as_moment
from hardwon.db.totals import COUNT, Reading, Span, added, floor
from hardwon.holdout import repository
from hardwon.holdout.selection import Selection
from hardwon.learning import totals

MAX_PERIODS = 45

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
    """Its runs started from `start` to this moment, and no others did."""
    totals: Totals


@dataclass(frozen=True)
class Curve:
    every: timedelta | None
    """None where the periods are batches of runs, in the order in which they started."""
    periods: list[Period]
    """The oldest first. Those without a run are left out."""

    def total(self) -> Totals:
        return sum((period.totals for period in self.periods), Totals())


def learning_curve(
    context: Context, *, scope: str | None = None, since: datetime | None = None, by_order: bool = False
) -> Curve:
    """By date only where the runs are spread over days: a run without a date has that of its import."""
    with context.snapshot() as session:
        runs = totals.of_runs(context, session, scope, since)
        if runs.spans and not by_order:
            curve = _by_date(runs)
            if len(curve.periods) >= _TELLING_PERIODS and _extent(runs) >= _TELLING_SPAN:
                return curve
        return _by_order(runs)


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


def _by_date(runs: Reading) -> Curve:
    # Shorter spans tell better when the first and the last run were, which may call for another length.
    while any(span.width > period_for(_extent(runs)) // MICROSECOND for span in runs.spans):
        longest = max(span.width for span in runs.spans)
        runs.split(lambda span: span.width == longest)  # noqa: B023
    every = period_for(_extent(runs))
    width = every // MICROSECOND
    origin, slots = floor(runs.spans[0].start, width), groupby(runs.spans, lambda span: floor(span.start, width))
    return Curve(every, [_period((start - origin) // width, start, list(spans)) for start, spans in slots])


def _by_order(runs: Reading) -> Curve:
    """Batches of about equal size. Runs that started at one moment have no order, and stay together."""
    size = -(-added(runs.spans)[COUNT] // _BATCHES)
    runs.split(lambda span: span.sums[COUNT] > size // 2)
    batches: dict[int, list[Span]] = defaultdict(list)
    place, batch, end = 0, 0, None
    for span in runs.spans:
        if end is None or span.start >= end:
            batch, end = place // size, span.end
        batches[batch].append(span)
        place, end = place + span.sums[COUNT], max(end, span.end)
    return Curve(None, [_period(n, spans[0].start, spans) for n, spans in enumerate(batches.values())])


def _extent(runs: Reading) -> timedelta:
    return (runs.spans[-1].start - runs.spans[0].start) * MICROSECOND


def _period(slot: int, start: int, spans: Sequence[Span]) -> Period:
    sums = added(spans)
    last = max(span.end for span in spans) - 1
    return Period(slot, as_moment(start), as_moment(last), Totals(sums.pop(COUNT), **sums))
