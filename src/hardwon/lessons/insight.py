"""Insights: what a model made of runs, as a card of its own or as new words for one that the rules made."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from hardwon.ids import digest
from hardwon.lessons.kind import LessonKind
from hardwon.lessons.model import Advice, Facts, Judgement, Lesson, LessonKey, Sighting, Surroundings
from hardwon.lessons.rewording import says_the_same
from hardwon.lessons.run import Run
from hardwon.lessons.tallies import runs, tasks, topic
from hardwon.traces.model import Outcome

_REWORDS = "rewords:"


@dataclass(frozen=True)
class InsightDetail:
    text: str
    outcome: Outcome
    stance: str
    topic: tuple[str, ...]
    replaces: str = ""
    """For a rewording: a digest of the rules' words."""
    doubt: str = ""
    """Why this run alone does not prove it."""
    held: str = ""
    """Why it has to wait for a person, however many runs show it."""


class Insights(LessonKind[InsightDetail, Facts]):
    family = "insight"
    detail_type, facts_type = InsightDetail, Facts
    is_rule_made = False

    def find(self, run: Run, judgement: Judgement) -> Iterable[Lesson[InsightDetail]]:
        """A model finds them, later and outside any transaction."""
        return ()

    def advise(self, sightings: Sequence[Sighting[InsightDetail]], scope: Surroundings) -> Advice:
        """The latest run decides the words. Only the runs that bore out this advice are in the tally."""
        latest = sightings[0].detail
        agreeing = [sighting for sighting in sightings if sighting.detail.stance == latest.stance]
        is_proved = tasks(agreeing) >= 2 or not all(sighting.detail.doubt for sighting in agreeing)
        held = next((s.detail.held for s in agreeing if s.detail.held), "" if is_proved else latest.doubt)
        tally, facts = runs(len(agreeing)), Facts(topic=topic(agreeing), held=held)
        return Advice("insight", latest.outcome, latest.text, latest.stance, tally, facts, author="model")


def rewording_of(key: LessonKey) -> LessonKey:
    """A run has one row of evidence for a key, so its new words for a rule-made card need a key of their own."""
    return LessonKey(key.scope, Insights.family, f"{_REWORDS}{key.family}:{key.signature}")


def reworded_by(key: LessonKey) -> LessonKey | None:
    """The inverse of `rewording_of`; None for any other key."""
    family, _, signature = key.signature.removeprefix(_REWORDS).partition(":")
    is_rewording = key.family == Insights.family != family and key.signature.startswith(_REWORDS)
    return LessonKey(key.scope, family, signature) if is_rewording else None


def reworded(advice: Advice, rewordings: Sequence[Sighting[InsightDetail]]) -> Advice:
    """A model's words stand for as long as the rules' words that they replaced. When those change, they return."""
    basis = digest(advice.text) if rewordings else ""
    text = next((sighting.detail.text for sighting in rewordings if sighting.detail.replaces == basis), None)
    if text is None or advice.facts is None or advice.kind == "instruction":
        return advice
    stance = advice.stance if says_the_same(advice.text, text) else digest(text, advice.outcome)
    return replace(advice, text=text, stance=stance, author="model", facts=replace(advice.facts, replaces=basis))
