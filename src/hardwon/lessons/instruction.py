"""The operator's standing instructions, in their own words: orders for all future work, and what sessions repeat."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import takewhile
from typing import Any

from hardwon.calls.registry import language_of
from hardwon.ids import digest
from hardwon.lessons import tallies
from hardwon.lessons.directives import NEGATION, Directive, Force, claims
from hardwon.lessons.kind import LessonKind, pays_its_way
from hardwon.lessons.model import Advice, Facts, Judgement, Lesson, LessonKey, Offer, Sighting, Surroundings
from hardwon.lessons.proposal import ANY_CALL, Proposal
from hardwon.lessons.run import Run
from hardwon.privacy.speech import topic


@dataclass(frozen=True, kw_only=True)
class InstructionDetail:
    text: str
    force: Force
    stems: tuple[str, ...]
    is_bound: bool = False
    is_correction: bool = False
    is_the_task: bool = False
    """Whether it was said before any call, where an operator says what the session is for."""
    forbids: str = ""
    topic: tuple[str, ...] = ()
    """What the operator was speaking of."""
    withdraws: bool = False
    """Whether it is evidence against its card. Each order is also filed in this way, under the one that it reverses."""
    said_at: float = 0
    """When its session began, in seconds. An order reverses only what was said before it."""


@dataclass(frozen=True, kw_only=True)
class InstructionFacts(Facts):
    forbids: str = ""
    allows: tuple[str, ...] = ()
    """The other commands and options that it names: "use `go test -race`, not `go test`"."""


class Instructions(LessonKind[InstructionDetail, InstructionFacts]):
    family = "instruction"
    detail_type, facts_type = InstructionDetail, InstructionFacts
    holds_for_any_task = is_joined = True

    def find(self, run: Run, judgement: Judgement) -> Iterator[Lesson[InstructionDetail]]:
        for said in run.directives:
            is_private = any(
                "@" in word[1:] or (not run.trusted and run.privacy.is_personal(word))
                for word in re.findall(r"[\w@.]*\w", said.text)
            )
            detail = InstructionDetail(
                text=said.text,
                force=said.force,
                stems=tuple(sorted(said.stems)),
                is_bound=said.is_bound,
                is_correction=said.is_correction,
                is_the_task=said.position == 0 and not said.is_correction,
                forbids=said.forbids,
                topic=_occasion(run, said),
                said_at=run.trace.started_at.timestamp() if run.trace.started_at else 0,
            )
            steps = (said.position,) if said.is_correction else ()
            for scope in () if is_private else run.scopes:
                yield Lesson(LessonKey(scope, self.family, _signature(detail)), detail, steps)
                if detail.force == "order":
                    against = replace(detail, withdraws=True)
                    yield Lesson(LessonKey(scope, self.family, _signature(against)), against, steps)

    def joins(self, detail: InstructionDetail, known: Sequence[tuple[str, InstructionDetail]]) -> str | None:
        """People seldom repeat themselves to the letter."""
        likeness, signature = max(((_belongs(detail, other), name) for name, other in known), default=(0.0, ""))
        return signature if likeness >= 0.5 else None

    def advise(self, sightings: Sequence[Sighting[InstructionDetail]], scope: Surroundings) -> Advice | None:
        sightings = list(takewhile(lambda sighting: not sighting.detail.withdraws, sightings))
        details = [sighting.detail for sighting in sightings]
        orders = [detail for force in ("order", "reminder") for detail in details if detail.force == force]
        doubt = "" if orders else _doubt(sightings)
        if doubt is None:
            return None
        best = orders[0] if orders else min(details, key=lambda detail: _fitness(detail, details))
        tally = "said once" if len(details) == 1 else f"said in {len(details)} sessions"
        is_for_any_task = best.force == "order" or sum(detail.force == "manner" for detail in details) >= 2
        facts = InstructionFacts(
            held=doubt,
            forbids=best.forbids,
            allows=_allowed(best),
            topic=() if is_for_any_task else tallies.topic(sightings, shared_by=min(2, len(sightings))),
            seen_at=() if is_for_any_task else tuple(sighting.started_at for sighting in sightings[:16]),
        )
        bans: dict[str, Any] = {"retires": best.forbids, "watches": ANY_CALL if best.forbids else ""}
        # What was said on an occasion shows how the operator wants a thing done. It is no order for every task.
        is_occasional = best.force in ("request", "manner") and not (is_for_any_task or best.forbids)
        text = f"When it comes up: {best.text}" if is_occasional else best.text
        return Advice("instruction", "success", text, "instruction", tally, facts, **bans)

    def choose(
        self, offers: Sequence[Offer[InstructionFacts]], others: Sequence[Offer[Any]]
    ) -> Iterable[Offer[InstructionFacts]]:
        """An order holds for every task. What was said on some occasion waits for a like one, unless it is common."""
        return [offer for offer in offers if pays_its_way(offer) or offer.is_relevant]

    def objects(self, facts: InstructionFacts, proposal: Proposal, scope: Surroundings) -> bool:
        return language_of(proposal.call).runs(proposal.call, facts.forbids, facts.allows)


def _occasion(run: Run, said: Directive) -> tuple[str, ...]:
    spoken = [m.text for m in run.trace.messages if m.role == "user" and m.position <= said.position][-2:]
    return tuple(word for word in topic(" ".join(text[:150] for text in spoken)) if not run.privacy.is_personal(word))


def _allowed(detail: InstructionDetail) -> tuple[str, ...]:
    named = (span or option for span, option in re.findall(r"`([^`]+)`|(?<!\S)(--?[a-zA-Z][\w-]*)", detail.text))
    banned = set(detail.forbids.split())
    return tuple(other for other in named if banned and not banned.issuperset(other.split()))


def _signature(detail: InstructionDetail) -> str:
    denied = sorted(sorted(about) for is_for, about in claims(detail.text) if not is_for)
    return digest(detail.stems, denied, detail.forbids, detail.withdraws)


def _polarity(detail: InstructionDetail) -> tuple[bool, str]:
    return bool(NEGATION.search(detail.text)), detail.forbids


def _belongs(one: InstructionDetail, other: InstructionDetail) -> float:
    """How surely the two are evidence of one card, for it or against it."""
    if set(one.stems).isdisjoint(other.stems) or (one.withdraws and other.withdraws):
        return 0.0
    if one.withdraws or other.withdraws:
        order, said = (one, other) if one.withdraws else (other, one)
        # It may name what to do instead. One that adds more makes an exception, and the rule stands.
        is_as_wide = len(set(order.stems) - set(said.stems)) <= 1
        reverses = said.said_at < order.said_at and is_as_wide and _contradict(order, said)
        return 0.5 + 0.01 * (said.force == "order") if reverses else 0.0
    likeness = _likeness(one, other)
    return 0.0 if likeness and _contradict(one, other) else likeness


def _contradict(one: InstructionDetail, other: InstructionDetail) -> bool:
    return not claims(other.text).isdisjoint((not is_for, about) for is_for, about in claims(one.text))


def _likeness(one: InstructionDetail, other: InstructionDetail) -> float:
    ours, theirs = set(one.stems), set(other.stems)
    shared = len(ours & theirs)
    is_contrary = (
        one.forbids != other.forbids if one.forbids and other.forbids else _polarity(one)[0] != _polarity(other)[0]
    )
    # Two orders are two rules, unless one says no more than the other.
    is_another_order = one.force == other.force == "order" and not (ours <= theirs or theirs <= ours)
    if is_contrary or is_another_order or (shared < 2 and ours != theirs):
        return 0.0
    return (
        shared
        / min(len(ours), len(theirs))
        * (0.9 if shared > 2 or ours <= theirs or theirs <= ours else 0.7 * shared / max(len(ours), len(theirs)) + 0.25)
        + shared / 100
    )


def _doubt(sightings: Sequence[Sighting[InstructionDetail]]) -> str | None:
    """Why a person has to look first; "" if nobody need; None if it is no instruction."""
    details = [sighting.detail for sighting in sightings]
    # What an operator opens many sessions with is a task that they often set.
    asides = [detail for detail in details if not detail.is_the_task or detail.force != "request"]
    is_general = any(not detail.is_bound for detail in asides)
    is_pressed = any(detail.force != "request" or detail.is_correction for detail in asides)
    if len(asides) >= 2 and is_general:
        return "" if is_pressed or len(asides) >= 3 else "it may be a task that came up again, and no rule"
    is_doubtful = any(detail.force == "doubtful" for detail in details)
    return "it may be meant for one task only" if is_doubtful else None


def _fitness(detail: InstructionDetail, details: Sequence[InstructionDetail]) -> tuple[bool, float, str]:
    """Least for the wording that is free of any task, and has most of what the sessions share and least else."""
    shared = sum(1 if sum(stem in other.stems for other in details) > 1 else -0.2 for stem in detail.stems)
    return detail.is_bound, -shared, detail.text
