"""Counting sightings, which every kind of lesson does."""

from collections import Counter
from collections.abc import Iterable, Sequence
from datetime import datetime
from typing import Any

from hardwon.lessons.model import Retirement, Sighting

WINDOW = 50
"""Advice rests on a card's latest sightings, so it follows a changing world and a merge costs the same for ever."""
MAX_CITED = 20
ONE_TASK = "only one task has shown it"


def commonest(values: Iterable[str]) -> str:
    """Ties go to the shortest, so that the wording does not flip with every run."""
    counts = Counter(values)
    return min(counts, key=lambda value: (-counts[value], len(value), value))


def tasks(sightings: Iterable[Sighting[Any]]) -> int:
    return len({sighting.task for sighting in sightings})


def seen_at(sightings: Sequence[Sighting[Any]]) -> tuple[datetime, ...]:
    """When each of the latest few tasks last showed it."""
    latest = {sighting.task: sighting.started_at for sighting in reversed(sightings)}
    return tuple(sorted(latest.values(), reverse=True)[:16])


def mean_wasted(sightings: Sequence[Sighting[Any]]) -> float:
    return round(float(sum(sighting.detail.wasted for sighting in sightings)) / len(sightings), 2)


def topic(sightings: Sequence[Sighting[Any]], shared_by: int = 1) -> tuple[str, ...]:
    counts = Counter(word for sighting in sightings for word in sighting.detail.topic)
    return tuple(word for word, count in counts.most_common(8) if count >= max(shared_by, len(sightings) / 4))


def runs(count: int) -> str:
    return "1 run" if count == 1 else f"{count}{'+' * (count >= WINDOW)} runs"


def share(count: int, of: int) -> str:
    return runs(count) if count == of else f"{count} of {of} runs"


def listed(names: Sequence[str], conjunction: str = "and") -> str:
    """In code spans, as a sentence would list them."""
    *first, last = (f"`{name}`" for name in names)
    return f"{', '.join(first)} {conjunction} {last}" if first else last


def in_force(retirements: Sequence[Retirement], worked: Iterable[tuple[str, datetime]]) -> dict[str, Retirement]:
    """By retired call. A call that has worked since is not retired after all."""
    found = {retirement.old: retirement for retirement in sorted(retirements, key=lambda r: (r.at, r.new))}
    for call, at in worked:
        if call in found and at > found[call].at:
            del found[call]
    return found


def is_banned(call: str, bans: Iterable[str]) -> bool:
    """Whether a call has all the words of a forbidden command, its program among them."""
    words = call.replace("(", " ").split()
    return any(all(word in words for word in ban.split()) for ban in bans)
