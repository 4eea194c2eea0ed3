"""Which cards the holdout shows to do harm, and which only keep bad company."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Set
from dataclasses import dataclass, field
from math import log
from typing import Literal

from hardwon.holdout.comparison import MIN_TASKS, Estimate, Treatment, Trial, compare_success
from hardwon.holdout.statistics import Sample, evidence_of_harm

FALSE_ALARMS = 0.05
"""The accepted chance of ever blaming a card where none does harm, shared among all the cards that are judged."""

_RARELY = 0.05
_SUSPICION = log(3)
_CLEAR_LEAD = log(20)
_PATIENCE = 4
"""At so many times the bar, the likeliest of several rivals goes: they may never be chosen apart again."""


class Outcomes:
    """Successes in each group, week by week: a change of the holdout's share must not pass for a card's doing."""

    def __init__(self, parts: Iterable["Outcomes"] = ()) -> None:
        self._weeks: dict[int, tuple[Sample, Sample]] = defaultdict(lambda: (Sample(), Sample()))
        for part in parts:
            for week, groups in part._weeks.items():
                for ours, theirs in zip(self._weeks[week], groups, strict=True):
                    ours.absorb(theirs)

    def add(self, trial: Trial) -> None:
        if trial.success is not None:
            self._weeks[trial.week][not trial.shown].add(trial.success)

    def tasks(self) -> int:
        return sum(shown.count + holdout.count for shown, holdout in self._weeks.values())

    def estimate(self) -> Estimate:
        shown, holdout = Sample(), Sample()
        for first, second in self._weeks.values():
            shown.absorb(first)
            holdout.absorb(second)
        return compare_success(shown, holdout)

    def evidence(self) -> float:
        return evidence_of_harm(self._weeks.values())

    def proves_harm(self, bar: float) -> bool:
        return self.evidence() >= bar and self.estimate().finding == "worse"


@dataclass(frozen=True)
class Blame:
    harmful: dict[Treatment, frozenset[Treatment]] = field(default_factory=dict)
    """Each with the others from which the data cannot tell it apart."""
    bystanders: dict[Treatment, frozenset[Treatment]] = field(default_factory=dict)
    """Those that look harmful, each with the harmful companions that account for it."""


def blame(outcomes: Mapping[Treatment, Outcomes], trials: Callable[[], Iterable[Trial]]) -> Blame:
    """`trials` reads the tasks behind `outcomes` again, which is needed only once some card is over the bar."""
    findings = {treatment: its.estimate().finding for treatment, its in outcomes.items()}
    judged = sum(finding != "too little data" for finding in findings.values())
    bar = log(max(judged, 1) / FALSE_ALARMS)
    looks_worse = {treatment for treatment, finding in findings.items() if finding == "worse"}
    accused = {treatment for treatment in looks_worse if outcomes[treatment].evidence() >= bar}
    if not accused:
        return Blame()
    # A card with too few tasks to be accused may still be the better explanation.
    suspects = looks_worse | {treatment for treatment, its in outcomes.items() if its.evidence() >= _SUSPICION}
    company = _Company(suspects, trials())
    harmful = dict(_convict(accused, company, bar))
    companions = {one: company.of(one).intersection(harmful) for one in looks_worse - harmful.keys()}
    return Blame(harmful, {one: others for one, others in companions.items() if others})


def _convict(
    accused: Set[Treatment], company: "_Company", bar: float
) -> Iterator[tuple[Treatment, frozenset[Treatment]]]:
    """The strongest case goes first. The rest are then judged on the tasks that had none of the convicted."""
    alibis = {one: company.alibi(one) for one in accused}
    cleared = {one for one, alibi in alibis.items() if alibi == "firm"}
    waiting, convicted = {one for one, alibi in alibis.items() if alibi == "none"}, set[Treatment]()
    while True:
        rest = {one: company.outcomes(one, without=convicted) for one in waiting - convicted}
        cases = {one: its.evidence() for one, its in rest.items() if its.proves_harm(bar)}
        if not cases:
            return
        worst = max(sorted(cases), key=cases.__getitem__)
        together = frozenset({worst, *company.twins(worst)} - convicted)
        rivals = company.of(worst) - together - convicted - cleared
        if cases[worst] >= _PATIENCE * bar or all(company.stands_out(worst, one, convicted) for one in rivals):
            yield from ((one, together - {one}) for one in together)
            convicted |= together
        waiting = cases.keys() - together


class _Company:
    """The suspects' tasks, grouped by which suspects were chosen together."""

    def __init__(self, suspects: Set[Treatment], trials: Iterable[Trial]) -> None:
        groups: dict[frozenset[Treatment], Outcomes] = defaultdict(Outcomes)
        for trial in trials:
            groups[trial.treatments.intersection(suspects)].add(trial)
        self._groups: dict[Treatment, dict[frozenset[Treatment], Outcomes]] = defaultdict(dict)
        for together, outcomes in groups.items():
            for one in together:
                self._groups[one][together] = outcomes

    def of(self, one: Treatment) -> frozenset[Treatment]:
        return frozenset[Treatment]().union(*self._groups[one]) - {one}

    def outcomes(self, one: Treatment, *, without: Set[Treatment] = frozenset()) -> Outcomes:
        return Outcomes(its for together, its in self._groups[one].items() if together.isdisjoint(without))

    def twins(self, one: Treatment) -> set[Treatment]:
        return {other for other in self._shadows(one) if one in self._shadows(other)}

    def stands_out(self, one: Treatment, rival: Treatment, convicted: Set[Treatment]) -> bool:
        """Whether it explains the harm far better than the rival does, or does harm without the rival too."""
        own, theirs = (self.outcomes(each, without=convicted).evidence() for each in (one, rival))
        return max(own - theirs, self.outcomes(one, without={rival, *convicted}).evidence()) >= _CLEAR_LEAD

    def alibi(self, one: Treatment) -> Literal["none", "weak", "firm"]:
        """How clearly it does better away from the other suspects.

        A card that goes with every task collects the harm of several others, and so can look worse than any of them.
        A weak alibi spares it for now; only a firm one passes the blame on.
        """
        overall = self.outcomes(one).estimate()
        alone = self.outcomes(one, without=self.of(one) - self._shadows(one)).estimate()
        if alone.finding == "worse" or alone.low is None or alone.low <= (overall.difference or 0):
            return "none"
        return "firm" if alone.low > (overall.high or 0) else "weak"

    def _shadows(self, one: Treatment) -> set[Treatment]:
        """The suspects that it was hardly ever chosen without."""
        shared: dict[Treatment, int] = defaultdict(int)
        for together, outcomes in self._groups[one].items():
            tasks = outcomes.tasks()
            for other in together:
                shared[other] += tasks
        own = shared.pop(one, 0)
        return {other for other, tasks in shared.items() if own - tasks <= min(_RARELY * own, MIN_TASKS)}
