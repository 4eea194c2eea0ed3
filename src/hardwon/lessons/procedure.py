"""Procedures: the calls that runs which reached a goal first time have in common."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from statistics import mean
from typing import Any

from hardwon.calls.registry import language_of
from hardwon.ids import digest
from hardwon.lessons.kind import LessonKind
from hardwon.lessons.model import Advice, Facts, Judgement, Lesson, LessonKey, Offer, Sighting, Surroundings
from hardwon.lessons.run import Move, Run
from hardwon.lessons.tallies import commonest, in_force, is_banned, runs, topic
from hardwon.privacy.lexicon import words
from hardwon.privacy.orders import orders_in
from hardwon.traces.echo import echoes

_MAX_STEPS = 10
_SHARE = 0.6
_SETS_UP = re.compile(r"\b(?:(?:log|sign) ?(?:in|out)|auth\w*|token|session|(?:dis)?connect|navigate|activate)\b")


@dataclass(frozen=True)
class ProcedureStep:
    action: str
    call: str
    is_chore: bool = False
    """Whether it is part of any work in a repository. The usual checks have a card of their own, and no order."""


@dataclass(frozen=True)
class ProcedureDetail:
    tool: str
    steps: tuple[ProcedureStep, ...]
    verified: bool
    """Whether the run's success was given, not inferred."""
    topic: tuple[str, ...]


@dataclass(frozen=True, kw_only=True)
class ProcedureFacts(Facts):
    actions: tuple[str, ...] = ()


class Procedures(LessonKind[ProcedureDetail, ProcedureFacts]):
    family = "procedure"
    detail_type, facts_type = ProcedureDetail, ProcedureFacts
    heeds_bans = True

    def find(self, run: Run, judgement: Judgement) -> Iterator[Lesson[ProcedureDetail]]:
        if not (judgement.success and judgement.is_smooth) or any(move.error for move in run.moves):
            return
        moves = [m for m in run.moves if m.step.succeeded and language_of(m.call).method(m.call, m.step.result or "")]
        moves = [move for move in moves if not run.is_off_limits(move)]
        if (goal := _goal(run, moves)) is None:
            return
        before = {move.call.action: move for move in reversed(moves) if move.index < goal.index}
        path = [*sorted((m for m in before.values() if m.call.action != goal.call.action), key=lambda m: m.index), goal]
        is_aimless = goal.call.effect == "look" and (not _builds_on(goal, path[:-1]) or goal.call.about)
        if not 2 <= len(path) <= _MAX_STEPS or is_aimless or _was_told(run, path):
            return
        steps = tuple(ProcedureStep(m.call.action, m.call.shape, run.trusted and _is_routine(m)) for m in path)
        detail = ProcedureDetail(goal.call.tool, steps, judgement.is_given, run.topic)
        for scope in run.scopes_of(goal):
            key = LessonKey(scope, self.family, digest(goal.call.tool, goal.call.action))
            yield Lesson(key, detail, tuple(move.index for move in path))

    def advise(self, sightings: Sequence[Sighting[ProcedureDetail]], scope: Surroundings) -> Advice | None:
        if len(sightings) < 2 and not sightings[0].detail.verified:
            return None
        worked = ((step.call, sighting.started_at) for sighting in sightings for step in sighting.detail.steps)
        current = {old: ProcedureStep(r.action, r.new) for old, r in in_force(scope.retirements(), worked).items()}
        steps = _common_steps([[current.get(step.call, step) for step in s.detail.steps] for s in sightings])
        chores = {step.action for sighting in sightings for step in sighting.detail.steps if step.is_chore}
        is_routine = chores.issuperset(step.action for step in steps)
        if len(steps) < 2 or is_routine or any(is_banned(step.call, scope.bans()) for step in steps):
            return None
        actions = [step.action for step in steps]
        text = "These steps worked first time: " + ", then ".join(f"`{step.call}`" for step in steps) + "."
        about = (*words(actions[-1]), *topic(sightings))
        facts = ProcedureFacts(tool=sightings[0].detail.tool, actions=tuple(actions), topic=about)
        return Advice("procedure", "success", text, digest(actions), runs(len(sightings)), facts)

    def credit(self, run: Run, facts: ProcedureFacts) -> bool | None:
        return any(move.call.action in facts.actions[-1:] for move in run.moves) or None

    def choose(
        self, offers: Sequence[Offer[ProcedureFacts]], others: Sequence[Offer[Any]]
    ) -> Iterable[Offer[ProcedureFacts]]:
        """A task is of one kind. A repository's tasks are of many, and most follow no procedure."""
        suited = [offer for offer in offers if (offer.is_relevant and offer.support > 2) or not offer.is_trusted]
        return sorted(suited, key=lambda offer: (offer.is_flagged, -offer.similarity))[:1]


def _is_routine(move: Move) -> bool:
    """A usual check, or one of the coding agent's own tools."""
    return bool(language_of(move.call).chores(move.call)) or not (move.call.code or move.step.server)


def _goal(run: Run, moves: Sequence[Move]) -> Move | None:
    """The last deed, unless a later look fetches what the deed made, or what the task asks for by name."""
    deeds = [m for m in moves if m.call.effect == "act" and not _SETS_UP.search(" ".join(words(m.call.action)))]
    if not deeds:
        return next(reversed(moves), None)
    asked, made = set(words(run.trace.task[:500])), ""
    goal = deeds[-1]
    for move in (move for move in moves if move.index > deeds[-1].index and move.call.effect == "look"):
        made += (goal.step.result or "").lower()
        is_fetched = any(
            len(value) > 2 and value in made and value not in deeds[-1].call.operands for value in move.call.operands
        )
        if is_fetched or asked.intersection(words(move.call.action)[1:]) - set(words(deeds[-1].call.action)):
            goal = move
    return goal


def _builds_on(goal: Move, earlier: list[Move]) -> bool:
    """Independent look-ups have no order worth learning, unless something has to be done first."""
    needed = [operand for operand in goal.call.operands if len(operand) > 2]
    return any(
        move.call.effect == "act" or any(operand in (move.step.result or "").lower() for operand in needed)
        for move in earlier
    )


def _was_told(run: Run, path: list[Move]) -> bool:
    """A run that follows a recalled card, or a tool's orders, is no fresh evidence for them."""
    texts = [run.trace.task, *(m.text for m in run.trace.messages), *(move.step.result or "" for move in path)]
    recalled = " ".join(echo for text in texts for echo in echoes(text))
    if all(move.call.action in recalled for move in path if not echoes(move.step.result or "")):
        return True
    orders = [set(words(order)) for move in path for order in orders_in((move.step.result or "")[:4000])]
    return any(set(words(move.call.action)) <= order for move in path[1:] for order in orders)


def _common_steps(sequences: Sequence[Sequence[ProcedureStep]]) -> list[ProcedureStep]:
    places, calls = defaultdict(list), defaultdict(list)
    for sequence in sequences:
        for n, step in enumerate(sequence):
            places[step.action].append((n + 1) / len(sequence))
            calls[step.action].append(step.call)
    common = [action for action in places if len(places[action]) >= _SHARE * len(sequences)]
    ordered = sorted(common, key=lambda action: (mean(places[action]), action))
    return [ProcedureStep(action, commonest(calls[action])) for action in ordered]
