"""When a guess is sure enough to be reused. It is learned from trials: guesses held against the executor's answer."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

CHECKED_SHARE = 0.1
"""Of the guesses that could be reused, this share goes to the executor all the same."""
PROBATION = 5
"""After a wrong check, every guess is checked until so many in a row were right."""
CONTESTED = -1.0
"""The lead of a guess for which near-identical inputs had another answer. It is never reused."""
_Z = 1.282  # one-sided, 90%
_DRIFT_ODDS = (4, 50)
"""By how much the odds of a wrong answer may have grown: a creep, and a break."""
_DRIFT_EVIDENCE = math.log(1000)


class SimilarCheck(NamedTuple):
    lead: float
    checked: bool
    """It was sure enough to be reused."""
    right: bool


class ReuseGate(NamedTuple):
    least_lead: float | None
    """None while it is closed."""
    checked_share: float


def memory(max_wrong: float) -> int:
    """How many of the latest trials count: enough to hold twenty wrong ones at the limit."""
    return min(max(200, math.ceil(20 / max_wrong)), 20_000)


def gate_after(trials: Sequence[SimilarCheck], max_wrong: float) -> ReuseGate:
    """`trials` are in the order in which they happened."""
    current = trials[_last_drift(trials, max_wrong) :]
    latest_checks = [trial.right for trial in current if trial.checked][-PROBATION:]
    clear = [trial for trial in current if trial.lead != CONTESTED]
    # Where most guesses are contested, small differences decide, and the others may only have been lucky.
    # A check stands for the reused guesses too.
    if len(current) - len(clear) > sum(1 / CHECKED_SHARE if trial.checked else 1 for trial in clear):
        return ReuseGate(None, 1.0)
    return ReuseGate(_least_lead(clear, max_wrong), CHECKED_SHARE if all(latest_checks) else 1.0)


def _least_lead(trials: Sequence[SimilarCheck], max_wrong: float) -> float | None:
    """The lowest lead from which on the share of wrong trials is within the limit, by Wilson's upper bound.

    The surest guesses are tried least, since they are reused. So the trials overstate the error, if anything.
    """
    if not trials:
        return None
    leads, _, right = map(np.array, zip(*trials, strict=True))
    order = np.argsort(-leads)
    leads, n = leads[order], np.arange(1, len(order) + 1)
    wrong = np.cumsum(~right[order]) / n
    bound = (wrong + _Z**2 / (2 * n) + _Z * np.sqrt(wrong * (1 - wrong) / n + (_Z / (2 * n)) ** 2)) / (1 + _Z**2 / n)
    last_of_equals = np.append(leads[:-1] > leads[1:], True)
    safe = leads[(bound <= max_wrong) & last_of_equals]
    return float(safe[-1]) if len(safe) else None


def _last_drift(trials: Sequence[SimilarCheck], max_wrong: float) -> int:
    """The number of trials up to the last sign of drift, by Page's cumulative sum over the checks."""
    drifted, sums = 0, dict.fromkeys(_DRIFT_ODDS, 0.0)
    for count, trial in enumerate(trials, 1):
        if not trial.checked:
            continue
        for odds, total in sums.items():
            sums[odds] = max(0.0, total + math.log((1 if trial.right else odds) / (1 - max_wrong + odds * max_wrong)))
        if max(sums.values()) >= _DRIFT_EVIDENCE:
            drifted, sums = count, dict.fromkeys(_DRIFT_ODDS, 0.0)
    return drifted
