"""How far a card can be trusted, from what happened to the runs that were given it."""

from collections.abc import Sequence
from math import comb, sqrt

MIN_OUTCOMES = 5
RECENT = 10
MISLEADING_CONFIDENCE = 0.2

_ONE_SIDED_90 = 1.28
_COLLAPSE_CHANCE = 0.005


def confidence(successes: int, failures: int) -> float:
    """Laplace's rule: a card that nobody has tried scores 0.5."""
    return (successes + 1) / (successes + failures + 2)


def usual_rate(successes: int, failures: int) -> float:
    """A scope's success rate, drawn towards a half while there are few runs to go by."""
    return (successes + 5) / (successes + failures + 10)


def review_reason(successes: int, failures: int, recent: Sequence[bool], usual: float, threshold: float) -> str:
    """Why a person should look at the card, or "". `recent` holds its latest outcomes, at most RECENT."""
    total = successes + failures
    is_low = total >= MIN_OUTCOMES and confidence(successes, failures) < threshold
    # Where most runs fail whatever they are told, a low confidence is not the card's doing.
    if is_low and successes / total < usual - _ONE_SIDED_90 * sqrt(usual * (1 - usual) / total):
        return f"{successes} of {total} runs succeeded with it, where {usual:.0%} usually do"
    if len(recent) == RECENT and total >= 2 * RECENT and sum(recent) <= RECENT // 3:
        earlier = confidence(successes - sum(recent), failures - (RECENT - sum(recent)))
        if _chance_of_at_most(sum(recent), RECENT, earlier) < _COLLAPSE_CHANCE:
            return f"{sum(recent)} of its last {RECENT} runs succeeded, against {earlier:.0%} before"
    return ""


def _chance_of_at_most(successes: int, trials: int, rate: float) -> float:
    return sum(comb(trials, k) * rate**k * (1 - rate) ** (trials - k) for k in range(successes + 1))
