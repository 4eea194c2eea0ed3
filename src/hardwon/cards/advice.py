"""Asks a lesson's kind what its stored evidence amounts to."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from hardwon.cards import evidence, repository
from hardwon.context import Context
from hardwon.db.session import Session
from hardwon.lessons.insight import reworded, rewording_of
from hardwon.lessons.kind import BEARS
from hardwon.lessons.model import LENT, Advice, Guess, LessonKey, Retirement, Sighting, Surroundings
from hardwon.lessons.registry import KINDS

GUESSING = [family for family, kind in KINDS.items() if kind.is_about_an_error]
"""The families whose guesses are listed."""


@dataclass(frozen=True)
class Unproved:
    """A guess: what runs suggest and do not prove. It is kept, and not served."""

    id: str
    """The id that its card will have. `cards.evidence` takes it."""
    scope: str
    text: str
    reason: str
    support: int
    seen_at: datetime


class _Scope:
    """Answers each question once."""

    def __init__(self, session: Session, scope: str) -> None:
        self._session, self._scope = session, scope
        self._retiring: Sequence[repository.Row] | None = None
        self._sightings: dict[tuple[str, str], Sequence[Sighting[Any]]] = {}

    def retirements(self) -> list[Retirement]:
        rows = (row for row in self._rows() if row["kind"] != "instruction")
        return [
            Retirement(row["retires"], fix["call"], fix["action"], datetime.fromisoformat(row["facts"]["seen"]))
            for row in rows
            for fix in [row["facts"]["fix"]]
        ]

    def bans(self) -> list[str]:
        return [row["retires"] for row in self._rows() if row["kind"] == "instruction" and row["status"] == "active"]

    def sightings(self, family: str, signature: str) -> Sequence[Sighting[Any]]:
        if (family, signature) not in self._sightings:
            self._sightings[family, signature] = evidence.sightings(
                self._session, LessonKey(self._scope, family, signature)
            )
        return self._sightings[family, signature]

    def _rows(self) -> Sequence[repository.Row]:
        if self._retiring is None:
            self._retiring = repository.retiring(self._session, self._scope)
        return self._retiring


def surroundings(session: Session, scope: str) -> Surroundings:
    return _Scope(session, scope)


def advice_for(context: Context, session: Session, key: LessonKey) -> Advice | None:
    needed = context.settings.generalise_after_scopes
    if key.signature.startswith(LENT) and not evidence.has_lenders(session, key.card_id(session.tenant), needed):
        return None
    found = _advise(session, key, evidence.sightings(session, key))
    if not isinstance(found, Advice):
        return None
    return reworded(found, evidence.sightings(session, rewording_of(key))) if KINDS[key.family].is_rule_made else found


def readers_of(session: Session, key: LessonKey) -> list[LessonKey]:
    """The cards that depend on this lesson's evidence."""
    if family := KINDS[key.family].controls:
        reader = LessonKey(key.scope, family, key.signature)
        return [reader] if evidence.any_of(session, reader.card_id(session.tenant)) else []
    bearing = evidence.sightings(session, key, lent_by=BEARS)
    found = {reader for sighting in bearing for reader in KINDS[key.family].bears_on(sighting.detail)}
    return [LessonKey(key.scope, family, signature) for family, signature in sorted(found)]


def past_wordings(session: Session, key: LessonKey) -> set[str]:
    """What a card would have said as its present runs came in."""
    sightings, scope = evidence.sightings(session, key), _Scope(session, key.scope)
    stages = (KINDS[key.family].advise(sightings[start:], scope) for start in range(len(sightings)))
    rewordings = evidence.sightings(session, rewording_of(key))
    return {one.text for stage in stages if isinstance(stage, Advice) for one in (stage, reworded(stage, rewordings))}


def guesses(session: Session, scope: str | None, limit: int, offset: int) -> list[Unproved]:
    """The latest seen first."""
    lessons = evidence.without_a_card(session, scope, GUESSING, limit, offset)
    return list(filter(None, (guess(session, key) for key in lessons)))


def guess(session: Session, key: LessonKey) -> Unproved | None:
    """None if the lesson is proved, or amounts to nothing."""
    card, sightings = key.card_id(session.tenant), evidence.sightings(session, key)
    if not isinstance(found := _advise(session, key, sightings), Guess):
        return None
    return Unproved(
        card, key.scope, found.text, found.reason, evidence.support(session, card)[0], sightings[0].started_at
    )


def _advise(session: Session, key: LessonKey, sightings: Sequence[Sighting[Any]]) -> Advice | Guess | None:
    return KINDS[key.family].advise(sightings, _Scope(session, key.scope)) if sightings else None
