"""Tasks that were shown cards, against tasks that chance held out."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Literal, NamedTuple

from hardwon.holdout.statistics import Interval, Sample, mean_difference, rate_difference
from hardwon.learning.totals import MEASURES

MIN_TASKS = 20
"""In each group, before an interval is given."""

Finding = Literal["better", "worse", "unclear", "too little data"]


class Treatment(NamedTuple):
    """A card while it gave one piece of advice."""

    card: str
    stance: str
    fresh: bool
    """False for what came before a person last restored or reworded it."""


class Trial(NamedTuple):
    """One task whose group was drawn by chance."""

    shown: bool
    week: int
    treatments: frozenset[Treatment]
    success: bool | None
    inferred: bool
    errors: int | None
    steps: int | None


@dataclass(frozen=True, kw_only=True)
class Estimate:
    """A rate or a mean in each group. `difference` is shown less holdout, and `low` to `high` its 95% interval."""

    shown: float | None
    holdout: float | None
    shown_tasks: int
    holdout_tasks: int
    finding: Finding
    difference: float | None = None
    low: float | None = None
    high: float | None = None


@dataclass(frozen=True, kw_only=True)
class Group:
    """The tasks on one side of a comparison."""

    tasks: int
    missing: int
    """Tasks whose outcome is not known."""
    inferred: int
    """Tasks whose outcome is the critic's guess."""


@dataclass(frozen=True, kw_only=True)
class Comparison:
    """Success, errors and steps of the tasks that were shown cards, against those of the holdout."""

    shown: Group
    holdout: Group
    success: Estimate
    errors: Estimate
    steps: Estimate

    @property
    def is_measured(self) -> bool:
        """Whether there is enough data for at least one interval."""
        return any(one.difference is not None for one in (self.success, self.errors, self.steps))


@dataclass(slots=True)
class _Arm:
    tasks: int
    inferred: int
    success: Sample
    errors: Sample
    steps: Sample

    @classmethod
    def of(cls, sums: Mapping[str, int], arm: str) -> "_Arm":
        samples = (Sample(*(sums.get(f"{arm} {name} {power}", 0) for power in range(3))) for name in MEASURES)
        return cls(sums.get(arm, 0), sums.get(f"{arm} inferred", 0), *samples)

    def group(self) -> Group:
        return Group(tasks=self.tasks, missing=self.tasks - self.success.count, inferred=self.inferred)


class Totals:
    """Takes any number of trials in constant room."""

    def __init__(self, sums: Mapping[str, int] | None = None) -> None:
        """It can start from the store's running totals."""
        self._shown, self._holdout = _Arm.of(sums or {}, "shown"), _Arm.of(sums or {}, "holdout")

    def add(self, trial: Trial) -> None:
        arm = self._shown if trial.shown else self._holdout
        arm.tasks += 1
        arm.inferred += trial.inferred
        for sample, value in ((arm.success, trial.success), (arm.errors, trial.errors), (arm.steps, trial.steps)):
            if value is not None:
                sample.add(value)

    def compare(self) -> Comparison:
        shown, holdout = self._shown, self._holdout
        return Comparison(
            shown=shown.group(),
            holdout=holdout.group(),
            success=compare_success(shown.success, holdout.success),
            errors=_estimate(shown.errors, holdout.errors, mean_difference, more_is_better=False),
            steps=_estimate(shown.steps, holdout.steps, mean_difference, more_is_better=False),
        )


def compare_success(shown: Sample, holdout: Sample) -> Estimate:
    return _estimate(shown, holdout, rate_difference, more_is_better=True)


def _estimate(
    shown: Sample, holdout: Sample, interval: Callable[[Sample, Sample], Interval], *, more_is_better: bool
) -> Estimate:
    finding: Finding = "too little data"
    difference = low = high = None
    if min(shown.count, holdout.count) >= MIN_TASKS:
        difference, (low, high) = shown.mean - holdout.mean, interval(shown, holdout)
        finding = "unclear" if low <= 0 <= high else "better" if (low > 0) == more_is_better else "worse"
    return Estimate(
        shown=shown.mean if shown.count else None,
        holdout=holdout.mean if holdout.count else None,
        shown_tasks=shown.count,
        holdout_tasks=holdout.count,
        finding=finding,
        difference=difference,
        low=low,
        high=high,
    )
