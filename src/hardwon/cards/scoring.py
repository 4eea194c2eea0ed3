"""How far a card can be trusted, from what happened to the runs that were given it."""

import re
from collections.abc import Sequence
from difflib import SequenceMatcher
from math import comb, sqrt

MIN_OUTCOMES = 5
RECENT = 10
MISLEADING_CONFIDENCE = 0.2

_ONE_SIDED_90 = 1.28
_COLLAPSE_CHANCE = 0.005
_REVERSING = re.compile(r"not?|never|avoid|stop|instead|without|unless|except|but|t|wrong|deprecated|obsolete")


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


def says_the_same(old: str, new: str) -> bool:
    """Whether an edit only mends spelling or adds a few words, so that the card may keep its score."""
    before, after = (re.findall(r"\w+", text.lower()) for text in (old, new))
    for tag, i, j, k, m in SequenceMatcher(None, before, after, autojunk=False).get_opcodes():
        removed, added = before[i:j], after[k:m]
        if tag != "equal" and any(map(_REVERSING.fullmatch, removed + added)):
            return False
        if tag == "delete" or (tag == "replace" and not _is_respelling(" ".join(removed), " ".join(added))):
            return False
    return len(after) <= 2 * len(before)


def _is_respelling(old: str, new: str) -> bool:
    if re.search(r"\d", old + new) or old.endswith(new) or new.endswith(old):  # v1 and v2; safe and unsafe
        return False
    return sorted(old) == sorted(new) or SequenceMatcher(None, old, new).ratio() >= 0.8
