"""The geometry of the charts, in per cent of their box, so that they fit any width and their text keeps its size."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime, timedelta
from itertools import accumulate
from math import floor, log10

from hardwon.holdout.comparison import Estimate
from hardwon.holdout.curve import Curve, Period, Totals

_TIME_LABELS = 4
_WIDEST_BAR = 8


@dataclass(frozen=True)
class Point:
    x: float
    y: float
    """From the top."""
    title: str
    period: Period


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
    """Per run, one behind the other: all failed calls, the tools' errors among them, and the repeats among those."""
    axis, totals = _Axis(curve), [period.totals for period in curve.periods]
    counts = [(one.errors + one.work_failures, one.errors, one.repeat_errors) for one in totals]
    top = round_up(max(failed / one.runs for (failed, *_), one in zip(counts, totals, strict=True)))
    series = [
        [
            axis.point(n, own[layer] / totals[n].runs / top, _errors_in_words(totals[n]))
            for n, own in enumerate(counts)
            if own[layer] > (*own, 0)[layer + 1]  # or else the next would hide it
        ]
        for layer in range(3)
    ]
    return axis.chart(series, [(100, "0"), (50, f"{top / 2:g}"), (0, f"{top:g}")])


def success(curve: Curve) -> Chart:
    axis = _Axis(curve)
    points = [
        axis.point(n, one.success_rate, f"{one.successes:,} of {one.successes + one.failures:,} runs succeeded")
        for n, one in enumerate(period.totals for period in curve.periods)
        if one.success_rate is not None
    ]
    return axis.chart([points], [(100, "0%"), (50, "50%"), (0, "100%")])


def names(curve: Curve) -> list[str]:
    """Of each period: its start, or the numbers of its runs."""
    if curve.every:
        return [_date(period.start, curve.every) for period in curve.periods]
    ends = list(accumulate(period.totals.runs for period in curve.periods))
    spans = zip([0, *ends], ends, strict=False)
    return [f"Run {last:,}" if last == before + 1 else f"Runs {before + 1:,} to {last:,}" for before, last in spans]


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


def _errors_in_words(one: Totals) -> str:
    work = f", failures of the work {one.work_failures:,}" if one.work_failures else ""
    return f"runs {one.runs:,}, errors {one.errors:,}, repeats {one.repeat_errors:,}{work}"


def _date(start: datetime, every: timedelta) -> str:
    if every >= timedelta(weeks=4):
        return f"{start.day} {start:%b %Y}"
    return f"{start:%b} {start.day}" + (f" {start:%H}h" if every < timedelta(days=1) else "")


class _Axis:
    def __init__(self, curve: Curve) -> None:
        self._curve, self._names = curve, names(curve)
        self._slots = curve.periods[-1].slot + 1

    def point(self, n: int, height: float, title: str) -> Point:
        period = self._curve.periods[n]
        return Point(self._x(period.slot), round(100 - 100 * height, 2), f"{self._names[n]}: {title}", period)

    def chart(self, series: list[list[Point]], levels: list[tuple[float, str]]) -> Chart:
        stride = -(-self._slots // _TIME_LABELS)
        labels = [(self._x(slot), self._label(slot)) for slot in range(stride // 2, self._slots, stride)]
        return Chart(series, round(min(72 / self._slots, _WIDEST_BAR), 2), levels, labels)

    def _x(self, slot: int) -> float:
        return round(100 * (slot + 0.5) / self._slots, 2)

    def _label(self, slot: int) -> str:
        periods, every = self._curve.periods, self._curve.every
        if every:
            return _date(periods[0].start + slot * every, every)
        return f"run {sum(period.totals.runs for period in periods[:slot]) + 1:,}"
