"""Whether one group of runs fails more often than another by more than chance, or than something else, explains."""

from collections import defaultdict
from collections.abc import Hashable, Iterable
from math import comb
from typing import NamedTuple


class Cell(NamedTuple):
    failed: int
    runs: int

    @property
    def rate(self) -> float:
        return self.failed / self.runs

    @classmethod
    def of(cls, failures: Iterable[bool]) -> "Cell":
        found = list(failures)
        return cls(sum(found), len(found))


def by_dealing(these: Cell, others: Cell) -> float:
    """Fisher's exact test: the chance of so many failures among these, were all failures dealt out at random."""
    failed = these.failed + others.failed
    deals = range(these.failed, min(these.runs, failed) + 1)
    return sum(comb(these.runs, n) * comb(others.runs, failed - n) for n in deals) / comb(
        these.runs + others.runs, failed
    )


def at_the_rate(these: Cell, rate: float) -> float:
    """The binomial test: the chance of so many failures, were each run to fail at this rate."""
    counts = range(these.failed, these.runs + 1)
    return sum(comb(these.runs, n) * rate**n * (1 - rate) ** (these.runs - n) for n in counts)


def like_for_like(
    these: Iterable[tuple[Hashable, bool]], others: Iterable[tuple[Hashable, bool]]
) -> tuple[float, float]:
    """Mantel and Haenszel's difference in the rate of failure within groups, and the weight behind it."""
    groups: dict[Hashable, tuple[list[bool], list[bool]]] = defaultdict(lambda: ([], []))
    for side, runs in enumerate((these, others)):
        for group, failed in runs:
            groups[group][side].append(failed)
    pairs = [(Cell.of(ours), Cell.of(theirs)) for ours, theirs in groups.values() if ours and theirs]
    weights = [ours.runs * theirs.runs / (ours.runs + theirs.runs) for ours, theirs in pairs]
    difference = sum(weight * (ours.rate - theirs.rate) for weight, (ours, theirs) in zip(weights, pairs, strict=True))
    return (difference / sum(weights), sum(weights)) if pairs else (0.0, 0.0)
