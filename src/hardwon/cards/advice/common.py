"""What the kinds of advice share."""

from collections import Counter
from collections.abc import Iterable, Sequence
from datetime import datetime

from hardwon.cards.lessons import Retirement, Sighting

WINDOW = 50
"""Advice rests on a card's latest sightings, so it follows a changing world and a merge costs the same for ever."""


def commonest(values: Iterable[str]) -> str:
    """Ties go to the shortest, so that the wording does not flip with every run."""
    counts = Counter(values)
    return min(counts, key=lambda value: (-counts[value], len(value), value))


def topic(sightings: Sequence[Sighting]) -> list[str]:
    counts = Counter(word for sighting in sightings for word in sighting.detail["topic"])
    return [word for word, count in counts.most_common(8) if count * 4 >= len(sightings)]


def runs(count: int) -> str:
    return "1 run" if count == 1 else f"{count}{'+' * (count >= WINDOW)} runs"


def in_force(retirements: Sequence[Retirement], worked: Iterable[tuple[str, datetime]]) -> dict[str, Retirement]:
    """By retired call. A call that has worked since is not retired after all."""
    found = {retirement.old: retirement for retirement in sorted(retirements, key=lambda r: (r.at, r.new))}
    for call, at in worked:
        if call in found and at > found[call].at:
            del found[call]
    return found
