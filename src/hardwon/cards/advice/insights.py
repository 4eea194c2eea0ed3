"""Insights: what a model made of runs, as a card of its own or as new words for one that the rules made."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NotRequired, cast

from typing_extensions import TypedDict

from hardwon.cards.advice.common import runs, topic
from hardwon.cards.lessons import Advice, Family, LessonKey, Retirement, Sighting
from hardwon.cards.scoring import says_the_same
from hardwon.ids import digest
from hardwon.traces.model import Outcome

RULE_MADE = ("error", "lookup", "procedure")

_REWORDS = "rewords:"


class InsightDetail(TypedDict):
    text: str
    outcome: Outcome
    stance: str
    topic: list[str]
    replaces: NotRequired[str]
    """For a rewording: a digest of the rules' words."""


def advise_on_insight(sightings: Sequence[Sighting], retirements: Sequence[Retirement]) -> Advice:
    """The latest run decides the words. Only the runs that bore out this advice are in the tally."""
    latest: InsightDetail = sightings[0].detail
    agreeing = [sighting for sighting in sightings if sighting.detail["stance"] == latest["stance"]]
    tally, facts = runs(len(agreeing)), {"topic": topic(agreeing)}
    return Advice("insight", latest["outcome"], latest["text"], latest["stance"], tally, facts, author="model")


def rewording_of(key: LessonKey) -> LessonKey:
    """A run has one row of evidence for a key, so its new words for a rule-made card need a key of their own."""
    return LessonKey(key.scope, "insight", f"{_REWORDS}{key.family}:{key.signature}")


def reworded_by(key: LessonKey) -> LessonKey | None:
    """The inverse of `rewording_of`; None for any other key."""
    family, _, signature = key.signature.removeprefix(_REWORDS).partition(":")
    is_rewording = key.family == "insight" and key.signature.startswith(_REWORDS) and family in RULE_MADE
    return LessonKey(key.scope, cast(Family, family), signature) if is_rewording else None


def reworded(advice: Advice, rewordings: Sequence[Sighting]) -> Advice:
    """A model's words stand for as long as the rules' words that they replaced. When those change, they return."""
    if not rewordings:
        return advice
    basis = digest(advice.text)
    text = next((sighting.detail["text"] for sighting in rewordings if sighting.detail.get("replaces") == basis), None)
    if text is None:
        return advice
    stance = advice.stance if says_the_same(advice.text, text) else digest(text, advice.outcome)
    return replace(advice, text=text, stance=stance, author="model", facts=advice.facts | {"replaces": basis})
