"""The geometry of the charts, in per cent of their box, so that they fit any width and their text keeps its size."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from math import floor, log10

from hardwon.holdout.comparison import Estimate
from hardwon.holdout.curve import Curve

_TIME_LABELS = 4
_WIDEST_BAR = 8


@dataclass(frozen=True)
class Point:
    x: float
    y: float
    """From the top."""
    title: str


@dataclass(frozen=True)
class Chart:
    series: list[list[Point]]
    bar_width: float
    levels: list[tuple[float, str]]
    times: list[tuple[float, str]]


@dataclass(frozen=True)
class Whisker:
    """An interval on an axis whose zero is at 50."""

    low: float
    middle: float
    high: float


def errors(curve: Curve) -> Chart:
    """All errors per run, and the repeats among them."""
    periods = curve.periods
    top = round_up(max(period.errors / period.runs for period in periods))
    axis = _TimeAxis([period.start for period in periods], curve.every)
    titles = [f"runs {p.runs:,}, errors {p.errors:,}, repeats {p.repeat_errors:,}" for p in periods]
    series = [
        [axis.point(p.start, getattr(p, name) / p.runs / top, title) for p, title in zip(periods, titles, strict=True)]
        for name in ("errors", "repeat_errors")
    ]
    return axis.chart(series, [(100, "0"), (50, f"{top / 2:g}"), (0, f"{top:g}")])


def success(curve: Curve) -> Chart:
    axis = _TimeAxis([period.start for period in curve.periods], curve.every)
    points = [
        axis.point(p.start, p.success_rate, f"{p.successes:,} of {p.successes + p.failures:,} runs succeeded")
        for p in curve.periods
        if p.success_rate is not None
    ]
    return axis.chart([points], [(100, "0%"), (50, "50%"), (0, "100%")])


def round_up(value: float) -> float:
    """The next round number, for the top of an axis."""
    if value <= 0:
        return 1
    power = 10.0 ** floor(log10(value))
    return next(step * power for step in (1, 1.5, 2, 3, 4, 5, 6, 8, 10) if step * power >= value)


def reach(estimates: Iterable[Estimate]) -> float:
    """The half-width of an axis that holds all the intervals."""
    return max((abs(end or 0) for one in estimates for end in (one.low, one.high)), default=0) or 1


def whisker(estimate: Estimate, reach: float) -> Whisker:
    return Whisker(*(round(50 + 46 * (x or 0) / reach, 2) for x in (estimate.low, estimate.difference, estimate.high)))


class _TimeAxis:
    def __init__(self, starts: Sequence[datetime], every: timedelta) -> None:
        self._first, self._every = starts[0], every
        self._slots = (starts[-1] - starts[0]) // every + 1

    def point(self, start: datetime, height: float, title: str) -> Point:
        return Point(self._x(start), round(100 - 100 * height, 2), f"{self._label(start)}: {title}")

    def chart(self, series: list[list[Point]], levels: list[tuple[float, str]]) -> Chart:
        stride = -(-self._slots // _TIME_LABELS)
        labelled = [self._first + slot * self._every for slot in range(stride // 2, self._slots, stride)]
        width = round(min(72 / self._slots, _WIDEST_BAR), 2)
        return Chart(series, width, levels, [(self._x(start), self._label(start)) for start in labelled])

    def _x(self, start: datetime) -> float:
        return round(100 * ((start - self._first) / self._every + 0.5) / self._slots, 2)

    def _label(self, start: datetime) -> str:
        if self._every >= timedelta(weeks=4):
            return f"{start:%b %Y}"
        if self._every >= timedelta(days=1):
            return f"{start:%b} {start.day}"
        return f"{start:%H:%M}" if self._slots * self._every <= timedelta(days=1) else f"{start:%b %d %H}h"
