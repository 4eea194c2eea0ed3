"""What the rest of hardwon asks of a kind of lesson."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any, ClassVar, Generic

from pydantic import TypeAdapter

from hardwon.calls.language import Failure
from hardwon.lessons.model import (
    Advice,
    Alone,
    DetailT,
    Explanation,
    FactsT,
    Group,
    Guess,
    Judgement,
    Lesson,
    Offer,
    Sighting,
    Surroundings,
)
from hardwon.lessons.proposal import Proposal
from hardwon.lessons.run import Move, Run
from hardwon.lessons.tallies import WINDOW
from hardwon.traces.call import Call

BEARS = "bears"
"""The `lent_by` of evidence that other cards depend on."""

_BY_CHANCE = 0.8
"""Most of what is seen once is never seen again, so a first sighting is worth only the rest."""
_WORTH_A_LINE = 0.06
"""Calls saved for each task that is shown it."""


class LessonKind(ABC, Generic[DetailT, FactsT]):
    family: ClassVar[str]
    detail_type: type[DetailT]
    facts_type: type[FactsT]
    makes_cards: ClassVar[bool] = True
    """False for evidence that only other kinds read."""
    is_rule_made: ClassVar[bool] = True
    """Whether reading a run again finds all of its lessons of this kind again."""
    is_about_an_error: ClassVar[bool] = False
    """Then the first step that it cites is the one that failed."""
    holds_for_any_task: ClassVar[bool] = False
    """Whether its cards are candidates whatever the task says, even in a scope that has many."""
    heeds_bans: ClassVar[bool] = False
    """Whether its cards recommend commands, which the operator may forbid."""
    is_joined: ClassVar[bool] = False
    """Whether `joins` is asked."""
    controls: ClassVar[str] = ""
    """For evidence that makes no card: the family whose card of the same signature is held against it."""
    keeps_the_usual_rate: ClassVar[bool] = False
    """Whether the learner fills in its detail's `usual_percent`, the scope's rate of success at the time."""
    window: ClassVar[int] = WINDOW
    """How many of the latest sightings are read."""
    windows: ClassVar[tuple[str, ...]] = ()
    """Values of `lent_by` whose latest sightings are each read in full, so that one sort cannot push another out."""

    @abstractmethod
    def find(self, run: Run, judgement: Judgement) -> Iterable[Lesson[DetailT]]:
        """What one run shows. A run has one lesson for each key: of several, the first counts."""

    @abstractmethod
    def advise(self, sightings: Sequence[Sighting[DetailT]], scope: Surroundings) -> Advice | Guess | None:
        """A pure function of the latest sightings, the newest first, so nodes that hold the same evidence agree."""

    def explain(self, sightings: Sequence[Sighting[DetailT]], scope: Surroundings) -> Explanation:
        """For a person who asks why. By default, a run's account is what tasks that agreed with it would amount to."""
        agreed = (self.advise([replace(one, task=task) for task in "abc"], Alone()) for one in sightings)
        return Explanation(
            [Group([(one, its.text if its else "") for one, its in zip(sightings, agreed, strict=True)])]
        )

    def credit(self, run: Run, facts: FactsT) -> bool | None:
        """None if the card played no part in the run, False if it was followed in vain, and otherwise True."""
        return True

    def choose(self, offers: Sequence[Offer[FactsT]], others: Sequence[Offer[Any]]) -> Iterable[Offer[FactsT]]:
        """Those of its cards, given best first, that earn a place in a task's opening prompt."""
        return offers

    def shapes(self, failure: Failure[Call]) -> Sequence[str]:
        """The `error_shape` of its cards that may answer an error."""
        return ()

    def fit(self, facts: FactsT, failure: Failure[Call]) -> float:
        """How well such a card answers it, from 0 to 1, where 1 is this very error."""
        return 0.0

    def objects(self, facts: FactsT, proposal: Proposal, scope: Surroundings) -> bool:
        """Whether a card that `watches` one of a call's forms speaks against that very call."""
        return False

    def bears_out(self, facts: FactsT, run: Run, failed: Move) -> bool:
        """Whether what a card advises is what then got the run past this failure."""
        return False

    def joins(self, detail: DetailT, known: Sequence[tuple[str, DetailT]]) -> str | None:
        """For lessons that no digest can tell to be the same: the signature of the known one that this repeats."""
        return None

    def bears_on(self, detail: DetailT) -> Iterable[tuple[str, str]]:
        """For evidence tagged `BEARS`, the family and signature of the scope's cards that read this lesson's."""
        return ()

    @cached_property
    def details(self) -> TypeAdapter[DetailT]:
        return TypeAdapter(self.detail_type)

    @cached_property
    def facts(self) -> TypeAdapter[FactsT]:
        return TypeAdapter(self.facts_type)


def pays_its_way(offer: Offer[Any]) -> bool:
    """Whether the chance that this task needs a card, times the calls that it would save, is worth a line."""
    facts, recent = offer.facts, offer.recent
    if not facts.seen_at or recent.since is None:
        return True
    needed = sum(moment >= recent.since for moment in facts.seen_at)
    return bool((needed - _BY_CHANCE) / recent.count * max(facts.wasted, 1) >= _WORTH_A_LINE)
