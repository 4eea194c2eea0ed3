"""Writes each kind of fact by its rule in `hardwon.trust`. An event is logged only for a change, so echoes die out."""

from collections.abc import Mapping
from datetime import datetime
from functools import cache
from typing import Any

from sqlalchemy import bindparam, select

from hardwon.cards import evidence as evidence_rows
from hardwon.cards import lineage, logged, repository, retractions
from hardwon.cards.recount import Recount
from hardwon.cards.retractions import target_of
from hardwon.context import Context
from hardwon.db.session import TENANT, Transaction
from hardwon.db.tables.cards import evidence, marks, outcomes, revisions
from hardwon.db.tables.core import IS_WITHDRAWAL, events
from hardwon.decisions.exchange import transfer
from hardwon.decisions.exchange.applying import Applier
from hardwon.decisions.exchange.dossiers import Dossier
from hardwon.fleet import facts
from hardwon.lessons.instruction import Instructions
from hardwon.lessons.model import LessonKey
from hardwon.trust import Claim, Sender

Parsed = facts.Fact | transfer.Record

_WITHDRAWALS = select(events.c.data).where(
    events.c.tenant == TENANT, events.c.ref == bindparam("card"), events.c.kind == bindparam("kind"), IS_WITHDRAWAL
)


class Writer:
    """Evidence and outcomes belong to their origin: it may correct or withdraw them, and central speaks for it.

    From anyone else they are hearsay, which only fills a gap. That is how a fleet refills a central that was lost.
    """

    def __init__(self, context: Context, tx: Transaction, sender: Sender) -> None:
        self._context, self._tx, self._sender = context, tx, sender
        self._local = retractions.of_reach(tx, "local")
        self._via = {"via": sender.node or "central"}
        self._decisions, self._recount = Applier(context, tx, sender), Recount(context, tx)
        self._withdrawn = cache(self._read_withdrawn)

    def write(self, fact: Parsed) -> bool:
        """Whether it changed something. Raises Refused, having written nothing, if the sender may not assert it."""
        match fact:
            case facts.Evidence():
                return self._evidence(fact)
            case facts.Score():
                return self._score(fact)
            case facts.EvidenceWithdrawn() | facts.ScoreWithdrawn():
                return self._withdrawal(fact)
            case facts.Wording():
                return self._wording(fact)
            case facts.Mark():
                return self._mark(fact)
            case Dossier(task=task):
                named = (("subject", task.subject), ("subject", task.source_subject), ("task", task.task_id))
                return not self._is_barred(task.node, task.started_at, *named) and self._decisions.apply(fact)
            case transfer.AdvisoryNews(advisory=row) if fact.in_effect or not self._is_barred(row.node, row.created_at):
                return self._decisions.apply(fact)
            case transfer.BalanceNews(balance=balance) if not self._is_barred(balance.node, balance.at):
                return self._decisions.apply(fact)
        return False

    def take_refusals(self) -> list[str]:
        """Why parts of the facts so far were left out."""
        found, self._decisions.refusals = self._decisions.refusals, []
        return found

    def finish(self) -> None:
        self._recount.apply()
        self._tx.flush_events()

    def _evidence(self, fact: facts.Evidence) -> bool:
        row = facts.as_row(fact, self._tx.tenant)
        old = self._tx.get(evidence, card=row["card"], node=fact.node, run=fact.run)
        if not self._is_news(row, old, logged.EVIDENCE_WITHDRAWN, fact.run):
            return False
        self._sender.require(Claim.INSTRUCTION if fact.family == Instructions.family else Claim.EVIDENCE, fact.node)
        evidence_rows.put(self._tx, row)
        self._recount.evidence(fact.lesson, old, row)
        return True

    def _score(self, fact: facts.Score) -> bool:
        row = facts.as_row(fact, self._tx.tenant)
        old = self._tx.get(outcomes, card=fact.card, recall=fact.recall)
        if not self._is_news(row, old, logged.OUTCOME_WITHDRAWN, fact.recall):
            return False
        self._sender.require(Claim.OUTCOME, fact.node)
        evidence_rows.put_outcome(self._tx, row)
        self._recount.outcome(fact.card, old, row)
        return True

    def _is_news(self, row: dict[str, Any], old: Mapping[Any, Any] | None, ending: str, name: str) -> bool:
        node = row["node"]
        if old and (not self._speaks_for(node) or old["node"] != node or all(old[n] == row[n] for n in row)):
            return False
        if not self._speaks_for(node) and (node, name) in self._withdrawn(ending, row["card"]):
            return False
        if row["run"] and retractions.is_retracted(self._tx, node, row["run"]):
            return False
        return not self._is_barred(node, row.get("recorded_at") or row["at"], ("subject", row["subject"]))

    def _withdrawal(self, fact: facts.EvidenceWithdrawn | facts.ScoreWithdrawn) -> bool:
        if isinstance(fact, facts.EvidenceWithdrawn):
            table, kind, name = evidence, logged.EVIDENCE_WITHDRAWN, fact.run
        else:
            table, kind, name = outcomes, logged.OUTCOME_WITHDRAWN, fact.recall
        key = fact.model_dump(exclude={"fact", "card"})
        if not self._speaks_for(fact.node):
            return False
        old = self._tx.get(table, card=fact.card, **key)
        if old is None and not self._is_worth_noting(kind, fact.card, fact.node, name):
            return False
        self._tx.delete(table, card=fact.card, **key)
        self._tx.record(kind, fact.card, **key)
        if old and table is evidence:
            self._recount.evidence(LessonKey.of(old), old, None)
        elif old:
            self._recount.outcome(fact.card, old, None)
        return old is not None

    def _is_worth_noting(self, kind: str, card: str, node: str, name: str) -> bool:
        """Central notes even the end of a row that it never had, for the sidecars that do. An erased id it must not."""
        if self._sender.is_central or (node, name) in self._withdrawn(kind, card):
            return False
        return not (kind == logged.EVIDENCE_WITHDRAWN and retractions.is_retracted(self._tx, node, name))

    def _wording(self, fact: facts.Wording) -> bool:
        row = facts.as_row(fact, self._tx.tenant)
        old = self._tx.get(revisions, card=row["card"], id=fact.id)
        if (old and (old["at"], old["node"]) <= (fact.at, fact.node)) or self._is_barred(fact.node, fact.at):
            return False
        by_person = (old or row)["author"] == "person"
        if not (by_person or old or self._sender.is_central) and repository.latest_edit(self._tx, row["card"]):
            return False  # a model may start a note, but not write over one
        self._sender.require(Claim.WORDING if by_person else Claim.MODEL_NOTE, fact.node)
        # The same words written on two nodes are one revision, and all agree that it is the earlier's.
        self._tx.upsert(revisions, {**old, "at": fact.at, "node": fact.node} if old else row)
        said = {"revision": fact.id, "version": fact.version, "author": (old or row)["author"]}
        self._tx.record(logged.REVISED, row["card"], **said, **self._via)
        self._recount.lesson(fact.lesson)
        return True

    def _mark(self, fact: facts.Mark) -> bool:
        old = self._tx.get(marks, card=fact.card, name=fact.name)
        if old and (old["at"], old["value"]) >= (fact.at, fact.value):
            return False
        self._sender.require(self._claim_of(fact))
        self._tx.upsert(marks, facts.as_row(fact, self._tx.tenant))
        self._tx.record(logged.MARKED, fact.card, name=fact.name, **self._via)
        self._recount.card(fact.card)
        if fact.name.startswith(lineage.SUCCEEDS):  # if the mark is taken back, the older card is on its own again
            self._recount.card(fact.name.removeprefix(lineage.SUCCEEDS))
        return True

    def _claim_of(self, mark: facts.Mark) -> Claim:
        """A pod's own sweep archives what its runs show to do harm, but never a pinned card."""
        if mark.name.startswith(lineage.SUCCEEDS):
            return Claim.SUCCESSION
        if mark.name != "archived" or not mark.value:
            return Claim.CURATION
        kin = (mark.card, *lineage.heirs(self._tx, mark.card))
        is_pinned = any(lineage.of(self._tx, card).marks.get("pinned", {}).get("value") for card in kin)
        return Claim.CURATION if is_pinned else Claim.ARCHIVING

    def _speaks_for(self, node: str) -> bool:
        return node != self._context.db.node if self._sender.is_central else node == self._sender.node

    def _read_withdrawn(self, kind: str, card: str) -> set[tuple[str, str]]:
        """The nodes, with the runs or recalls, whose rows have been withdrawn from a card."""
        found = self._tx.run(_WITHDRAWALS, card=card, kind=kind).scalars()
        return {(data["node"], data.get("run", data.get("recall"))) for data in found}

    def _is_barred(self, node: str, at: datetime, *named: tuple[str, str]) -> bool:
        """By an order that central did not take in full. For all others, the order of messages is guard enough.

        Other nodes' facts of an erased subject or task stay out for good, since their dates are by other clocks.
        """
        if not self._local:
            return False
        targets = {target_of(self._tx.tenant, kind, value) for kind, value in named}
        is_own = node == self._context.db.node
        return any(
            at <= order.at if order.kind == "all" else order.target in targets and not is_own
            for order in self._local
            if order.covers(node)
        )
