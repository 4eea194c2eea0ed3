"""What a card says is a pure function of its sightings, so nodes that hold the same evidence agree."""

from collections.abc import Callable, Sequence

from hardwon.cards.advice.errors import advise_on_error
from hardwon.cards.advice.insights import advise_on_insight
from hardwon.cards.advice.lookups import advise_on_lookup
from hardwon.cards.advice.procedures import advise_on_procedure
from hardwon.cards.lessons import Advice, Family, Retirement, Sighting

_ADVISERS: dict[Family, Callable[[Sequence[Sighting], Sequence[Retirement]], Advice | None]] = {
    "error": advise_on_error,
    "insight": advise_on_insight,
    "lookup": advise_on_lookup,
    "procedure": advise_on_procedure,
}


def advise(family: Family, sightings: Sequence[Sighting], retirements: Sequence[Retirement]) -> Advice | None:
    """`sightings` come newest first. None means that they do not amount to a card."""
    return _ADVISERS[family](sightings, retirements) if sightings else None
