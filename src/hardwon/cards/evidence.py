"""The SQL of a card's evidence and outcomes: the rows that its counts are caches of."""

from collections.abc import Mapping, Sequence
from datetime import datetime
from typing import Any

from sqlalchemy import bindparam, func, select

from hardwon.cards.advice.common import WINDOW
from hardwon.cards.lessons import BY_USE, Sighting
from hardwon.cards.model import Citation
from hardwon.cards.scoring import RECENT
from hardwon.db.session import TENANT, Session, Transaction
from hardwon.db.tables.cards import evidence, outcomes

Row = Mapping[Any, Any]

_OF_CARD = (evidence.c.tenant == TENANT, evidence.c.card == bindparam("card"))
_NEWEST_FIRST = (evidence.c.started_at.desc(), evidence.c.run.desc(), evidence.c.node.desc())
_SIGHTINGS = (
    select(evidence.c.detail, evidence.c.task, evidence.c.started_at)
    .where(*_OF_CARD)
    .order_by(*_NEWEST_FIRST)
    .limit(WINDOW)
)
_LENT = _SIGHTINGS.where(evidence.c.lent_by == bindparam("lender"))
_CITATIONS = select(evidence.c.run, evidence.c.node, evidence.c.steps, evidence.c.started_at).where(*_OF_CARD)
_SUPPORT = select(func.count(), func.max(evidence.c.recorded_at)).where(*_OF_CARD)
_NEXT_LENDER = select(func.min(evidence.c.lent_by)).where(*_OF_CARD, evidence.c.lent_by > bindparam("after"))
_SEEN_BEFORE = (
    select(evidence.c.run)
    .where(*_OF_CARD, evidence.c.started_at <= bindparam("moment"), evidence.c.run != bindparam("run"))
    .limit(1)
)
_OF_RUN = select(evidence).where(
    evidence.c.tenant == TENANT, evidence.c.run == bindparam("run"), evidence.c.node == bindparam("node")
)

_OF_STANCE = (
    outcomes.c.tenant == TENANT,
    outcomes.c.card == bindparam("card"),
    outcomes.c.stance == bindparam("stance"),
)
_SCORE = select(
    func.count().filter(outcomes.c.success),
    func.count().filter(~outcomes.c.success),
    func.max(outcomes.c.at).filter(outcomes.c.success),
).where(*_OF_STANCE)
_RECENT = (
    select(outcomes.c.success, outcomes.c.usual_percent, outcomes.c.at)
    .where(*_OF_STANCE)
    .order_by(outcomes.c.at.desc(), outcomes.c.recall.desc())
    .limit(RECENT)
)


def sightings(session: Session, card: str, family: str = "") -> list[Sighting]:
    """The latest, the newest first. Mere uses have a window of their own, or they would push a look-up's answer out."""
    if family != "lookup":
        return [Sighting(*row) for row in session.run(_SIGHTINGS, card=card)]
    found = (Sighting(*row) for lender in ("", BY_USE) for row in session.run(_LENT, card=card, lender=lender))
    return sorted(found, key=lambda sighting: sighting.started_at, reverse=True)


def citations(session: Session, card: str, limit: int | None) -> list[Citation]:
    rows = session.run(_CITATIONS.order_by(*_NEWEST_FIRST).limit(limit), card=card)
    return [Citation(run, node, tuple(steps), started_at) for run, node, steps, started_at in rows]


def support(session: Session, card: str) -> tuple[int, datetime | None]:
    """The number of runs that showed the lesson, and when the last was recorded."""
    count, recorded_at = session.run(_SUPPORT, card=card).one()
    return count, recorded_at


def has_lenders(session: Session, card: str, at_least: int) -> bool:
    """Whether so many scopes have shown a general lesson. One index probe each, however much evidence there is."""
    lender: str | None = ""
    for _ in range(at_least):
        if (lender := session.run(_NEXT_LENDER, card=card, after=lender).scalar()) is None:
            return False
    return True


def seen_before(session: Session, card: str, run: str, moment: datetime) -> bool:
    """Whether another run had shown the lesson by then."""
    return session.run(_SEEN_BEFORE, card=card, run=run, moment=moment).first() is not None


def of_run(session: Session, node: str, run: str) -> dict[str, Row]:
    """By card."""
    return {row["card"]: row for row in session.rows(_OF_RUN, node=node, run=run)}


def put(tx: Transaction, row: Row) -> None:
    tx.upsert(evidence, row)
    tx.record("EVIDENCE_RECORDED", row["card"], node=row["node"], run=row["run"])


def withdraw(tx: Transaction, row: Row) -> None:
    tx.delete(evidence, card=row["card"], node=row["node"], run=row["run"])
    tx.record("EVIDENCE_WITHDRAWN", row["card"], node=row["node"], run=row["run"])


def score(session: Session, card: str, stance: str) -> tuple[int, int, datetime | None]:
    """Successes, failures, and the time of the last success."""
    successes, failures, confirmed_at = session.run(_SCORE, card=card, stance=stance).one()
    return successes, failures, confirmed_at


def recent_outcomes(session: Session, card: str, stance: str) -> Sequence[Row]:
    return session.rows(_RECENT, card=card, stance=stance)


def outcome(session: Session, card: str, recall: str) -> Row | None:
    return session.get(outcomes, card=card, recall=recall)


def put_outcome(tx: Transaction, row: Row) -> None:
    tx.upsert(outcomes, row)
    tx.record("OUTCOME_RECORDED", row["card"], recall=row["recall"], success=row["success"])
