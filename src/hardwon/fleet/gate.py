"""Holds a card at central until enough nodes have shown it, or a person there has vouched for it.

Cursors pass the facts that are held. Releasing a card logs them again, which puts them ahead of every cursor.
"""

from collections.abc import Sequence

from sqlalchemy import bindparam, func, select, union

from hardwon.cards import evidence as evidence_rows
from hardwon.cards import logged, repository
from hardwon.context import Context
from hardwon.db.events import Event
from hardwon.db.session import TENANT, Session, Transaction
from hardwon.db.tables.cards import evidence, revisions
from hardwon.db.tables.fleet import gates, peers
from hardwon.lessons.insight import rewording_of
from hardwon.lessons.model import LessonKey
from hardwon.lessons.registry import KINDS

_EVIDENCE = (evidence.c.tenant == TENANT, evidence.c.card == bindparam("card"))
_WRITTEN = (revisions.c.tenant == TENANT, revisions.c.card == bindparam("card"), revisions.c.author != "learner")
_showing = union(
    select(func.min(evidence.c.node).label("node")).where(*_EVIDENCE).group_by(evidence.c.run, evidence.c.task),
    select(revisions.c.node).where(*_WRITTEN, (revisions.c.author == "person") | (revisions.c.family == "note")),
).subquery()
_IS_ENROLLED = select(peers.c.node).where(peers.c.tenant == TENANT, peers.c.node == _showing.c.node).exists()
_NODES = select(func.count()).where(_IS_ENROLLED | (_showing.c.node == bindparam("central"))).select_from(_showing)
"""A run that was learned twice speaks for one node, and a node that a pod only names for none."""
_HELD_FOR_MORE = select(gates.c.card).where(gates.c.tenant == TENANT, gates.c.waits_for > bindparam("needed"))


def held_back(context: Context, events: Sequence[Event], node: str) -> tuple[set[int], bool]:
    """The numbers of the events that must not reach this node yet, and whether the log may have grown by a release."""
    needed = context.settings.distribute_after_nodes
    gated = [event for event in events if event.ref and _is_gated(event)] if needed > 1 else []
    vouched = {event.ref for event in events if _vouches(event)} if needed > 1 else set()
    with context.read() as session:
        for row in repository.served(session, vouched) if vouched else ():
            vouched.add(rewording_of(LessonKey.of(row)).card_id(context.tenant))  # the words may be a model's
        cards = {event.ref for event in gated} | vouched | set(session.run(_HELD_FOR_MORE, needed=needed).scalars())
        waits = {card: _waits_for(context, session, card, card in vouched) for card in sorted(cards)}
        moved = [card for card in waits if waits[card] != _stored(session, card)]
    if moved:
        with context.write() as tx:
            waits |= {card: _move(context, tx, card, card in vouched) for card in moved}
    return {event.seq for event in gated if waits[event.ref] and event.data.get("node") != node}, bool(moved)


def _is_gated(event: Event) -> bool:
    """Outcomes and marks make no card by themselves, so they travel freely."""
    return event.kind == logged.EVIDENCE or (event.kind == logged.REVISED and event.data["author"] != "learner")


def _vouches(event: Event) -> bool:
    is_edit = event.kind == logged.REVISED and event.data.get("author") == "person"
    is_approval = event.kind == logged.MARKED and event.data.get("name") == "approved"
    return (is_edit or is_approval) and "via" not in event.data


def _stored(session: Session, card: str) -> int | None:
    row = session.get(gates, card=card)
    return None if row is None else int(row["waits_for"])


def _waits_for(context: Context, session: Session, card: str, vouched: bool) -> int:
    """A card that has been distributed stays so: otherwise the sidecars that hold it would stop counting."""
    needed = context.settings.distribute_after_nodes
    if vouched or needed == 1 or _stored(session, card) == 0 or _makes_no_card(session, card):
        return 0
    return 0 if session.run(_NODES, card=card, central=context.db.node).scalar_one() >= needed else needed


def _makes_no_card(session: Session, card: str) -> bool:
    """Such as the counts of how a form of call fares. A card that is released needs them to read the same on a pod."""
    row = evidence_rows.any_of(session, card)
    return row is not None and row["family"] in KINDS and not KINDS[row["family"]].makes_cards


def _move(context: Context, tx: Transaction, card: str, vouched: bool) -> int:
    waits_for = _waits_for(context, tx, card, vouched)
    if _stored(tx, card) and not waits_for:
        for node, run in tx.run(select(evidence.c.node, evidence.c.run).where(*_EVIDENCE), card=card).all():
            tx.record(logged.EVIDENCE, card, node=node, run=run)
        for row in tx.rows(select(revisions).where(*_WRITTEN), card=card):
            tx.record(logged.REVISED, card, revision=row["id"], version=row["version"], author=row["author"], via="")
    tx.upsert(gates, {"card": card, "waits_for": waits_for})
    return waits_for
