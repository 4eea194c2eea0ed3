"""The event log is the outbox. An event says what changed, and the fact is sent as it stands now."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

from hardwon.cards import retractions
from hardwon.cards.logged import EVIDENCE, EVIDENCE_WITHDRAWN, KINDS, MARKED, OUTCOME, OUTCOME_WITHDRAWN, is_written
from hardwon.db.events import Event
from hardwon.db.session import Session
from hardwon.db.tables.cards import evidence, marks, outcomes, revisions
from hardwon.decisions.exchange import transfer
from hardwon.fleet import facts
from hardwon.fleet.protocol import Order


@dataclass
class Page:
    facts: list[dict[str, Any]] = field(default_factory=list)
    last: Event | None = None
    """The last event that it covers."""
    events: int = 0


def read(session: Session, events: Sequence[Event], *, skip: set[int], max_bytes: int) -> Page:
    """Covers the first event however large its facts are, and the others while they fit."""
    page, size, sent = Page(), 0, set[str]()
    for event in events:
        found = {} if event.seq in skip else {json.dumps(fact): fact for fact in _behind(session, event)}
        size += sum(map(len, found.keys() - sent))
        if size > max_bytes and page.last:
            break
        page.facts += [fact for text, fact in found.items() if text not in sent]
        page.last, page.events = event, page.events + 1
        sent.update(found)
    return page


def orders(session: Session, events: Sequence[Event]) -> Iterator[Order]:
    for event in events:
        if event.kind == retractions.EVENT and (found := retractions.get(session, event.ref, event.data["node"])):
            yield Order(**vars(found), seq=event.seq)


def _behind(session: Session, event: Event) -> list[dict[str, Any]]:
    if not event.ref:  # erased
        return []
    if event.kind in KINDS:
        fact = _card_fact(session, event.kind, event.ref, event.data)
        return [fact] if fact else []
    records = transfer.records_behind(session, [event])
    return [facts.on_the_wire(facts.DecisionRecord, {"record": record}) for record in records]


def _card_fact(session: Session, kind: str, card: str, data: dict[str, Any]) -> dict[str, Any] | None:
    """None when a later event has the last word."""
    shape: type[facts.Fact]
    if kind in (EVIDENCE, EVIDENCE_WITHDRAWN):
        shape, row = facts.Evidence, session.get(evidence, card=card, node=data["node"], run=data["run"])
    elif kind in (OUTCOME, OUTCOME_WITHDRAWN):
        shape, row = facts.Score, session.get(outcomes, card=card, recall=data["recall"])
    elif kind == MARKED:
        shape, row = facts.Mark, session.get(marks, card=card, name=data["name"])
    else:
        row = None if data["author"] == "learner" else session.get(revisions, card=card, id=data["revision"])
        shape, row = facts.Wording, row if row and is_written(row) else None
    if kind in (EVIDENCE_WITHDRAWN, OUTCOME_WITHDRAWN):
        shape = facts.EvidenceWithdrawn if kind == EVIDENCE_WITHDRAWN else facts.ScoreWithdrawn
        return None if row else facts.on_the_wire(shape, {"card": card, **data})
    return facts.on_the_wire(shape, row) if row else None
