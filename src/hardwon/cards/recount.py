"""Brings cards into line with facts that came from elsewhere, or were taken away."""

from collections.abc import Iterable

from sqlalchemy import bindparam, func, select

from hardwon.cards import lineage, merge
from hardwon.context import Context
from hardwon.db.session import TENANT, Transaction
from hardwon.db.tables.cards import evidence
from hardwon.lessons.insight import reworded_by
from hardwon.lessons.model import LessonKey

_LAST_SEEN = select(func.max(evidence.c.recorded_at)).where(
    evidence.c.tenant == TENANT, evidence.c.card == bindparam("card")
)


def card_key(lesson: LessonKey) -> LessonKey:
    """A model's rewording has evidence of its own, but its words stand in another's card."""
    return reworded_by(lesson) or lesson


class Recount:
    """Notes which facts have changed, so that each card is brought into line once."""

    def __init__(self, context: Context, tx: Transaction) -> None:
        self._context, self._tx = context, tx
        self._lessons: set[LessonKey] = set()
        self._cards: set[str] = set()

    def evidence(self, lesson: LessonKey, old: object, new: object) -> None:
        self._lessons.add(lesson)

    def outcome(self, card: str, old: object, new: object) -> None:
        self._cards.add(card)

    def lesson(self, lesson: LessonKey) -> None:
        self._lessons.add(lesson)

    def card(self, card: str) -> None:
        self._cards.add(card)

    def apply(self) -> None:
        recount(self._context, self._tx, self._lessons, self._cards)
        self._lessons, self._cards = set(), set()


def recount(context: Context, tx: Transaction, lessons: Iterable[LessonKey], cards: Iterable[str] = ()) -> None:
    """`cards` are those whose lessons the caller does not know. One that does not exist yet needs nothing."""
    related = (one for card in cards for one in (card, *lineage.heirs(tx, card)))
    known = filter(None, (merge.key_of(tx, card) for card in related))
    now = tx.now
    try:
        for key in sorted({*lessons, *known}, key=lambda key: (key.scope, key.family, key.signature)):
            # A new wording dates from its evidence. Dated today, it would revive a card that has expired.
            seen = (tx.run(_LAST_SEEN, card=one.card_id(tx.tenant)).scalar() for one in {key, card_key(key)})
            tx.now = max(filter(None, seen), default=now)
            merge.refresh(context, tx, card_key(key))
    finally:
        tx.now = now
