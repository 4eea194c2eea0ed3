"""Brings cards into line with facts that came from elsewhere, or were taken away."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from typing import Any

from sqlalchemy import bindparam, func, select

from hardwon.cards import evidence as evidence_rows
from hardwon.cards import lineage, merge, repository
from hardwon.context import Context
from hardwon.db.session import TENANT, Transaction
from hardwon.db.tables.cards import evidence
from hardwon.lessons.insight import reworded_by
from hardwon.lessons.model import LessonKey
from hardwon.lessons.registry import KINDS

Row = Mapping[Any, Any]

_LAST_SEEN = select(func.max(evidence.c.recorded_at)).where(
    evidence.c.tenant == TENANT, evidence.c.card == bindparam("card")
)


def card_key(lesson: LessonKey) -> LessonKey:
    """A model's rewording has evidence of its own, but its words stand in another's card."""
    return reworded_by(lesson) or lesson


class Recount:
    """Notes which facts have changed, so that each card is brought into line once.

    Facts that were only added are added to a card's counts, which costs the same however many it has. After any other
    change the card is counted afresh.
    """

    def __init__(self, context: Context, tx: Transaction) -> None:
        self._context, self._tx = context, tx
        self._clear()

    def _clear(self) -> None:
        self._new_runs: Counter[LessonKey] = Counter()
        self._new_outcomes: defaultdict[str, list[Row]] = defaultdict(list)
        self._lessons: set[LessonKey] = set()
        self._cards: set[str] = set()

    def evidence(self, lesson: LessonKey, old: Row | None, new: Row | None) -> None:
        """Call it as soon as the row is written."""
        counts = KINDS[lesson.family].makes_cards if lesson.family in KINDS else False
        if old and new and all(old[name] == new[name] for name in ("task", "started_at", "recorded_at")):
            self._new_runs[lesson] += 0
        elif new and not old and not (counts and evidence_rows.has_twin(self._tx, new)):
            self._new_runs[lesson] += 1
        else:
            self.lesson(lesson)

    def outcome(self, card: str, old: Row | None, new: Row | None) -> None:
        self._new_outcomes[card].append(new) if new and not old else self.card(card)

    def lesson(self, lesson: LessonKey) -> None:
        self._lessons.add(lesson)

    def card(self, card: str) -> None:
        """For one whose lesson the caller does not know. If it does not exist yet, it needs nothing."""
        self._cards.add(card)

    def apply(self) -> None:
        """The counts come first: refreshing one card may count another afresh, which must not be added to after."""
        tx = self._tx
        for lesson, runs in self._new_runs.items():
            self._add_runs(lesson.card_id(tx.tenant), runs)
        scored = [key for card, rows in self._new_outcomes.items() for key in self._add_outcomes(card, rows)]
        related = (one for card in self._cards for one in (card, *lineage.heirs(tx, card)))
        afresh = {*self._lessons, *filter(None, (merge.key_of(tx, card) for card in related))}
        for key in sorted({*afresh, *self._new_runs, *scored}, key=lambda key: (key.scope, key.family, key.signature)):
            self._refresh(key, None if key in afresh else 0)
        self._clear()

    def _add_runs(self, card: str, runs: int) -> None:
        if runs and (row := repository.get(self._tx, card)):
            confirmed_at = max(row["confirmed_at"], self._tx.run(_LAST_SEEN, card=card).scalar() or row["confirmed_at"])
            repository.save(self._tx, {**row, "support": row["support"] + runs, "confirmed_at": confirmed_at})

    def _add_outcomes(self, card: str, outcomes: list[Row]) -> list[LessonKey]:
        """To the card, and to those that have taken its place. Returns their lessons."""
        tx = self._tx
        rows = [dict(row) for one in (card, *lineage.heirs(tx, card)) if (row := repository.get(tx, one))]
        for row in rows:
            counted = lineage.of(tx, row["id"]).stances(row["stance"])
            for outcome in (outcome for outcome in outcomes if (card, outcome["stance"]) in counted):
                row["successes" if outcome["success"] else "failures"] += 1
                if outcome["success"]:
                    row["confirmed_at"] = max(row["confirmed_at"], outcome["at"])
            repository.save(tx, row)
        return [LessonKey.of(row) for row in rows]

    def _refresh(self, key: LessonKey, new_runs: int | None) -> None:
        """A new wording dates from its evidence. Dated today, it would revive a card that has expired."""
        tx, now = self._tx, self._tx.now
        seen = (tx.run(_LAST_SEEN, card=one.card_id(tx.tenant)).scalar() for one in {key, card_key(key)})
        tx.now = max(filter(None, seen), default=now)
        try:
            merge.refresh(self._context, tx, card_key(key), new_runs=new_runs)
        finally:
            tx.now = now


def recount(context: Context, tx: Transaction, lessons: Iterable[LessonKey], cards: Iterable[str] = ()) -> None:
    """Counts these afresh."""
    pending = Recount(context, tx)
    for lesson in lessons:
        pending.lesson(lesson)
    for card in cards:
        pending.card(card)
    pending.apply()
