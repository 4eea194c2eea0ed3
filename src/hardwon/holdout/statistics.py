"""Intervals on the difference between two groups of tasks, and a test that may be repeated at will."""

from collections.abc import Iterable
from dataclasses import dataclass
from math import hypot, log, sqrt
from statistics import NormalDist

Interval = tuple[float, float]

_NORMAL = NormalDist()
_Z = _NORMAL.inv_cdf(0.975)


@dataclass(slots=True)
class Sample:
    """Whole numbers, summed as they come. A success counts 1 and a failure 0."""

    count: int = 0
    total: int = 0
    squares: int = 0

    def add(self, value: int, times: int = 1) -> None:
        self.count += times
        self.total += value * times
        self.squares += value * value * times

    def absorb(self, other: "Sample") -> None:
        self.count += other.count
        self.total += other.total
        self.squares += other.squares

    @property
    def mean(self) -> float:
        return self.total / self.count

    @property
    def variance(self) -> float:
        return (self.count * self.squares - self.total**2) / (self.count * (self.count - 1))


def wilson(successes: int, trials: int) -> Interval:
    centre = (successes + _Z**2 / 2) / (trials + _Z**2)
    reach = _Z * sqrt(successes * (trials - successes) / trials + _Z**2 / 4) / (trials + _Z**2)
    return centre - reach, centre + reach


def rate_difference(first: Sample, second: Sample) -> Interval:
    """Newcombe's 95% interval for the first rate less the second. It holds up at rates near 0 and 1."""
    (low1, high1), (low2, high2) = wilson(first.total, first.count), wilson(second.total, second.count)
    difference = first.mean - second.mean
    return (
        difference - hypot(first.mean - low1, high2 - second.mean),
        difference + hypot(high1 - first.mean, second.mean - low2),
    )


def mean_difference(first: Sample, second: Sample) -> Interval:
    """A 95% interval for the first mean less the second: Welch's, or the pooled one where that is wider.

    Errors and steps have long tails. A small holdout that has not met its tail yet looks steadier than it is, and
    Welch's interval alone would then be too narrow.
    """
    n, m = first.count, second.count
    welch = first.variance / n + second.variance / m
    pooled = ((n - 1) * first.variance + (m - 1) * second.variance) / (n + m - 2) * (1 / n + 1 / m)
    one_odd_task = 1 / min(n, m) ** 2  # so that groups without any spread do not claim certainty
    reach = _student(min(n, m) - 1) * sqrt(max(welch, pooled, one_odd_task))
    return first.mean - second.mean - reach, first.mean - second.mean + reach


def _student(freedom: int) -> float:
    """The 97.5% point of Student's t, by the Cornish-Fisher expansion."""
    return _Z + (_Z**3 + _Z) / (4 * freedom) + (5 * _Z**5 + 16 * _Z**3 + 3 * _Z) / (96 * freedom**2)


def evidence_of_harm(strata: Iterable[tuple[Sample, Sample]]) -> float:
    """The log of how much better "the first group succeeds less" explains the outcomes than "no difference".

    This is a mixture sequential probability ratio on the Mantel-Haenszel score, with a half-normal prior on the log
    odds ratio. Without harm, the chance that the ratio ever reaches 1/a is about a at most, however often one looks.
    """
    shortfall, information = 0.0, 1.0  # the prior's precision
    for first, second in strata:
        if first.count and second.count:
            tasks = first.count + second.count
            rate = (first.total + second.total) / tasks
            shortfall += first.count * rate - first.total
            information += first.count * second.count * rate * (1 - rate) / (tasks - 1)
    z = max(shortfall, 0.0) / sqrt(information)
    return log(2 * _NORMAL.cdf(z)) + z * z / 2 - log(information) / 2
