"""Procedures: the calls that runs which reached a goal first time have in common."""

from collections import defaultdict
from collections.abc import Sequence
from statistics import mean

from hardwon.cards.advice.common import commonest, in_force, runs, topic
from hardwon.cards.lessons import Advice, ProcedureStep, Retirement, Sighting
from hardwon.ids import digest
from hardwon.privacy.lexicon import words

_SHARE = 0.6


def advise_on_procedure(sightings: Sequence[Sighting], retirements: Sequence[Retirement]) -> Advice | None:
    if len(sightings) < 2 and not sightings[0].detail["verified"]:
        return None
    worked = ((step["call"], sighting.started_at) for sighting in sightings for step in sighting.detail["steps"])
    retired = in_force(retirements, worked)
    steps = _common_steps([[_current(step, retired) for step in s.detail["steps"]] for s in sightings])
    if len(steps) < 2:
        return None
    actions = [step["action"] for step in steps]
    text = "This order worked first time: " + ", then ".join(f"`{step['call']}`" for step in steps) + "."
    facts = {"tool": sightings[0].detail["tool"], "actions": actions, "topic": [*words(actions[-1]), *topic(sightings)]}
    return Advice("procedure", "success", text, digest(actions), runs(len(sightings)), facts)


def _current(step: ProcedureStep, retired: dict[str, Retirement]) -> ProcedureStep:
    retirement = retired.get(step["call"])
    return ProcedureStep(action=retirement.action, call=retirement.new) if retirement else step


def _common_steps(sequences: Sequence[Sequence[ProcedureStep]]) -> list[ProcedureStep]:
    places, calls = defaultdict(list), defaultdict(list)
    for sequence in sequences:
        for n, step in enumerate(sequence):
            places[step["action"]].append((n + 1) / len(sequence))
            calls[step["action"]].append(step["call"])
    common = [action for action in places if len(places[action]) >= _SHARE * len(sequences)]
    ordered = sorted(common, key=lambda action: (mean(places[action]), action))
    return [ProcedureStep(action=action, call=commonest(calls[action])) for action in ordered]
