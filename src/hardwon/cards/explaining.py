"""Why a card or a guess is believed: the runs behind it, as its kind tells them."""

from dataclasses import dataclass

from hardwon.cards import advice, evidence
from hardwon.cards.model import Citation
from hardwon.db.session import Session
from hardwon.lessons.model import LessonKey
from hardwon.lessons.registry import KINDS


@dataclass(frozen=True)
class Witness:
    cited: Citation
    task: str
    """A digest, by which different tasks are counted."""
    account: str
    """What the run showed. It may be empty."""
    group: int


@dataclass(frozen=True)
class Grounds:
    groups: list[tuple[str, str]]
    """The label and the remark of each way in which the runs went. A kind that does not sort its runs gives none."""
    witnesses: list[Witness]
    """The runs that the lesson rests on now, the newest first."""
    control: str


def grounds(session: Session, key: LessonKey) -> Grounds:
    if not (sightings := evidence.sightings(session, key)):
        return Grounds([], [], "")
    told = KINDS[key.family].explain(sightings, advice.surroundings(session, key.scope))
    cited = evidence.citations_of(session, key.card_id(session.tenant), sightings)
    witnesses = [
        Witness(cited[sighting.task, sighting.started_at], sighting.task, account, number)
        for number, group in enumerate(told.groups)
        for sighting, account in group.runs
        if (sighting.task, sighting.started_at) in cited  # it may have been erased just now
    ]
    witnesses.sort(key=lambda witness: witness.cited.started_at, reverse=True)
    return Grounds([(group.label, group.remark) for group in told.groups if group.label], witnesses, told.control)
