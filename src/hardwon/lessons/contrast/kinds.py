"""One card for each form of call, which says how the failed runs made it. A successful run is its control."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

from hardwon.ids import digest
from hardwon.lessons.contrast.conduct import Conduct, calls_of, conduct
from hardwon.lessons.contrast.patterns import FEWEST_FAILURES, MOSTLY, Pattern, patterns
from hardwon.lessons.contrast.rivals import other_action
from hardwon.lessons.contrast.split import Split, Witness
from hardwon.lessons.contrast.traits import Lead, Trait, subject_of
from hardwon.lessons.contrast.words import in_words
from hardwon.lessons.kind import LessonKind, pays_its_way
from hardwon.lessons.model import (
    Advice,
    Explanation,
    Facts,
    Group,
    Judgement,
    Lesson,
    LessonKey,
    Offer,
    Sighting,
    Surroundings,
)
from hardwon.lessons.proposal import ANY_CALL, Proposal
from hardwon.lessons.run import Run
from hardwon.privacy.lexicon import words
from hardwon.traces.model import Step


@dataclass(frozen=True, kw_only=True)
class ContrastFacts(Facts):
    subject: str = ""
    traits: tuple[Trait, ...] = ()
    stops: tuple[Trait, ...] = ()

    def without_advice(self) -> Self:
        return replace(self, recommends=(), traits=(), stops=())


class Controls(LessonKind[Conduct, Facts]):
    family = "control"
    detail_type, facts_type = Conduct, Facts
    makes_cards = False
    window = 160
    controls = "contrast"

    def find(self, run: Run, judgement: Judgement) -> Iterable[Lesson[Conduct]]:
        return _lessons(run, self.family) if judgement.is_given and judgement.success else ()

    def advise(self, sightings: Sequence[Sighting[Conduct]], scope: Surroundings) -> None:
        return None


class Contrasts(LessonKind[Conduct, ContrastFacts]):
    family = "contrast"
    detail_type, facts_type = Conduct, ContrastFacts
    holds_for_any_task = keeps_the_usual_rate = True
    window = 80

    def find(self, run: Run, judgement: Judgement) -> Iterable[Lesson[Conduct]]:
        """The critic judges by errors, so its guess at an outcome would only find those again."""
        return _lessons(run, self.family) if judgement.is_given and judgement.success is False else ()

    def advise(self, sightings: Sequence[Sighting[Conduct]], scope: Surroundings) -> Advice | None:
        subject = sightings[0].detail.subject
        runs, found = _compared(sightings, scope)
        if not found:
            return None
        split = Split.by([pattern.stored for pattern in found], runs)
        these, others = split.tallies
        found.sort(key=lambda pattern: pattern.trait)  # so that the words stay when the two change places
        return Advice(
            "contrast",
            "failure",
            " ".join(in_words(subject, pattern) for pattern in found),
            digest([pattern.trait for pattern in found]),
            f"{these.failed} of {these.runs} such runs failed, against {others.failed} of {others.runs} others",
            _facts(subject, found, [run for run in split.these if run.failed]),
            watches=subject,
        )

    def explain(self, sightings: Sequence[Sighting[Conduct]], scope: Surroundings) -> Explanation:
        runs, found = _compared(sightings, scope)
        if not found:
            return super().explain(sightings, scope)
        split = Split.by([pattern.stored for pattern in found], runs)
        these, others = split.tallies
        went_so = {id(run.conduct) for run in split.these}
        counts = (
            f"Of {these.runs} tasks that did what this card warns of, {these.failed} failed; they are listed here. "
            f"Of {others.runs} that did otherwise, {others.failed} failed. A task counts by its latest run."
        )
        return Explanation([Group([(one, "") for one in sightings if id(one.detail) in went_so])], counts)

    def objects(self, facts: ContrastFacts, proposal: Proposal, scope: Surroundings) -> bool:
        if facts.subject == ANY_CALL:
            return ("act", subject_of(proposal.call), "") in facts.stops
        if subject_of(proposal.call) != facts.subject:
            return False
        if any(sort == "without" and not proposal.has_done(look) for sort, look, _ in facts.stops):
            return True
        # An earlier result can only clear a value, so most calls are let through without a look at any.
        return _has_any(facts.stops, proposal, ()) and _has_any(facts.stops, proposal, proposal.steps)

    def credit(self, run: Run, facts: ContrastFacts) -> bool | None:
        """A run that goes against a card is evidence for or against the pattern, and no test of the advice."""
        made = [calls for (_, subject), calls in run.once(calls_of).items() if subject == facts.subject]
        traits = {trait for calls in made for trait in calls.traits}
        is_ignored = any(("after", t[1], "") not in traits if t[0] == "without" else t in traits for t in facts.traits)
        is_concerned = facts.subject != ANY_CALL or any(("act", act, "") in traits for act in facts.recommends)
        return True if made and facts.traits and is_concerned and not is_ignored else None

    def choose(
        self, offers: Sequence[Offer[ContrastFacts]], others: Sequence[Offer[Any]]
    ) -> Iterable[Offer[ContrastFacts]]:
        return [offer for offer in offers if offer.is_relevant or (_may_arise(offer) and pays_its_way(offer))]


def _may_arise(offer: Offer[ContrastFacts]) -> bool:
    """Where the failed tasks had words in common, a task needs one of them."""
    return not offer.facts.topic or not set(offer.facts.topic).isdisjoint(words(offer.task[:2000]))


def _has_any(traits: Sequence[Trait], proposal: Proposal, steps: Sequence[Step]) -> bool:
    return not set(traits).isdisjoint(Lead(proposal.said, proposal.privacy, steps).traits(proposal.call))


def _signature(subject: str) -> str:
    return digest(subject, length=12)


def _lessons(run: Run, family: str) -> Iterator[Lesson[Conduct]]:
    for (scope, subject), calls in run.once(calls_of).items():
        key = LessonKey(scope, family, _signature(subject))
        yield Lesson(key, conduct(run, scope, subject, calls), tuple(calls.steps))


def _compared(failures: Sequence[Sighting[Conduct]], scope: Surroundings) -> tuple[list[Witness], list[Pattern]]:
    """The runs of both outcomes, and what sets the failed ones apart."""
    if len(failures) < FEWEST_FAILURES:
        return [], []
    runs = _side_by_side(failures, scope.sightings(Controls.family, _signature(failures[0].detail.subject)))
    # A node that has seen few runs knows the rate badly, so the least flattering of the latest few is taken.
    return runs, patterns(runs, usual=1 - min(failure.detail.usual_percent for failure in failures[:3]) / 100)


def _side_by_side(failures: Sequence[Sighting[Conduct]], successes: Sequence[Sighting[Conduct]]) -> list[Witness]:
    """The newest first, as far back as both windows reach: beyond that, one outcome would go uncounted."""
    runs = [
        Witness(sighting.detail, failed, sighting.detail.case or sighting.task, sighting.started_at)
        for failed, side in ((True, failures), (False, successes))
        for sighting in side
    ]
    windows = ((failures, Contrasts.window), (successes, Controls.window))
    ends = [side[-1].started_at for side, size in windows if len(side) >= 0.9 * size]  # copies of runs take some room
    return sorted(
        (run for run in runs if all(run.started_at >= end for end in ends)), key=lambda r: r.started_at, reverse=True
    )


def _facts(subject: str, found: Sequence[Pattern], failures: Sequence[Witness]) -> ContrastFacts:
    said = Counter(word for run in failures for word in run.conduct.topic)
    return ContrastFacts(
        subject=subject,
        traits=tuple(pattern.trait for pattern in found),
        stops=tuple(pattern.trait for pattern in found if pattern.split.tallies[0].rate >= MOSTLY),
        recommends=tuple(filter(None, (other_action(pattern.split) for pattern in found))),
        topic=tuple(word for word, count in said.most_common(8) if count * 4 >= len(failures)),
        seen_at=tuple(run.started_at for run in failures[:8]),
        wasted=round(sum(run.conduct.calls for run in failures) / len(failures), 2),  # the whole run is lost
    )
