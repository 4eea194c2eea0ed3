"""Takes in another store's facts. An event is logged only for a change, so echoes die out."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from datetime import datetime
from typing import Any, TypeVar

from pydantic import ValidationError
from sqlalchemy import bindparam, select
from sqlalchemy.exc import DataError, IntegrityError

from hardwon.cards import evidence as evidence_rows
from hardwon.cards import logged, retractions
from hardwon.cards.lessons import LessonKey
from hardwon.cards.recount import recount
from hardwon.cards.retractions import Kind, target_of
from hardwon.context import Context
from hardwon.db.session import TENANT, Transaction
from hardwon.db.tables.cards import evidence, marks, outcomes, revisions
from hardwon.db.tables.core import events
from hardwon.decisions.exchange import dossiers, transfer
from hardwon.decisions.exchange.dossiers import Dossier
from hardwon.errors import InvalidInput
from hardwon.fleet import facts
from hardwon.settings import explain

Result = TypeVar("Result")
Parsed = facts.Fact | transfer.Record

_BAD_DATA = (IntegrityError, DataError, ValueError, TypeError, LookupError, ArithmeticError, RecursionError)
_MAX_KEY = 200
_WITHDRAWALS = select(events.c.data).where(
    events.c.tenant == TENANT, events.c.ref == bindparam("card"), events.c.kind == bindparam("kind")
)


class _Unusable(Exception):
    def __init__(self, number: int, reason: str) -> None:
        self.number, self.reason = number, reason


@dataclass
class Delivery:
    """A page of facts. One that cannot be used is skipped with its reason, and never holds up the others."""

    context: Context
    sender: str | None
    """A sidecar's node; None when central sends."""
    may_curate: bool = True
    """Whether a person's words, approvals and pins are taken from the sender."""
    skipped: list[str] = field(default_factory=list)
    _facts: dict[int, Parsed] = field(default_factory=dict)

    def check(self, given: Sequence[Any]) -> None:
        for number, one in enumerate(given, 1):
            try:
                with _blaming(number):
                    self._facts[number] = _parsed(self.context, one)
            except _Unusable as error:
                self._skip(error)

    def commit(self, work: Callable[[Transaction], Result]) -> Result:
        """Runs `work`, which calls `apply`, in a transaction; and again without any fact that broke it."""
        while True:
            try:
                with self.context.write() as tx:
                    return work(tx)
            except _Unusable as error:
                del self._facts[error.number]
                self._skip(error)

    def apply(self, tx: Transaction) -> int:
        """Returns how many facts changed something."""
        writer, changed = _Writer(self.context, tx, self.sender, self.may_curate), 0
        for number, fact in self._facts.items():
            with _blaming(number):
                changed += writer.write(fact)
        recount(self.context, tx, writer.lessons, writer.cards)
        return changed

    def _skip(self, error: _Unusable) -> None:
        self.skipped.append(f"fact {error.number} from {self.sender or 'central'}: {error.reason}"[:300])


@contextmanager
def _blaming(number: int) -> Iterator[None]:
    try:
        yield
    except ValidationError as error:
        raise _Unusable(number, explain(error)) from error
    except _BAD_DATA as error:
        raise _Unusable(number, str(error) if isinstance(error, InvalidInput) else type(error).__name__) from error


def _parsed(context: Context, given: Any) -> Parsed:
    fact = facts.FACT.validate_python(given)
    match fact:
        case facts.DecisionRecord():
            return _bounded(transfer.parse(context, [fact.record])[0])
        case facts.Wording() if not logged.is_written(vars(fact)):
            raise InvalidInput("a model's wording travels only as a note")
        case facts.Wording():
            return fact.model_copy(update={"text": context.redact(fact.text)})
    return fact


def _bounded(record: transfer.Record) -> transfer.Record:
    """These stand in indexes, whose entries PostgreSQL limits."""
    keys = []
    if isinstance(record, Dossier):
        keys = [record.task.subject, *(row.candidate_hash for row in record.verdicts)]
        keys += [row.candidate_hash for row in record.blacklist]
    if any(len(key) > _MAX_KEY for key in keys):
        raise InvalidInput(f"a hash is longer than {_MAX_KEY} characters")
    return record


class _Writer:
    """Evidence and outcomes belong to their origin: it may correct or withdraw them, and central speaks for it.

    From anyone else they are hearsay, which only fills a gap. That is how a fleet refills a central that was lost.
    """

    def __init__(self, context: Context, tx: Transaction, sender: str | None, may_curate: bool) -> None:
        self._context, self._tx, self._sender, self._may_curate = context, tx, sender, may_curate
        self._local = retractions.of_reach(tx, "local")
        self._via = {"via": sender or "central"}
        self.lessons: set[LessonKey] = set()
        self.cards: set[str] = set()

    def write(self, fact: Parsed) -> bool:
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
            case Dossier():
                return self._dossier(fact)
            case transfer.AdvisoryNews(advisory=row) if not self._is_barred(row.node, row.created_at):
                return transfer.apply_one(self._context, self._tx, fact)
            case transfer.BalanceNews(balance=balance) if not self._is_barred(balance.node, balance.at):
                return transfer.apply_one(self._context, self._tx, fact)
        return False

    def _evidence(self, fact: facts.Evidence) -> bool:
        row = facts.as_row(fact, self._tx.tenant)
        old = self._tx.get(evidence, card=row["card"], node=fact.node, run=fact.run)
        if not self._is_news(row, old, logged.EVIDENCE_WITHDRAWN, {"node": fact.node, "run": fact.run}):
            return False
        evidence_rows.put(self._tx, row)
        self.lessons.add(fact.lesson)
        return True

    def _score(self, fact: facts.Score) -> bool:
        row = facts.as_row(fact, self._tx.tenant)
        old = self._tx.get(outcomes, card=fact.card, recall=fact.recall)
        if not self._is_news(row, old, logged.OUTCOME_WITHDRAWN, {"node": fact.node, "recall": fact.recall}):
            return False
        evidence_rows.put_outcome(self._tx, row)
        self.cards.add(fact.card)
        return True

    def _is_news(self, row: dict[str, Any], old: Mapping[Any, Any] | None, ending: str, key: dict[str, str]) -> bool:
        node = row["node"]
        if old and (not self._speaks_for(node) or old["node"] != node or all(old[n] == row[n] for n in row)):
            return False
        if not self._speaks_for(node) and self._was_withdrawn(ending, row["card"], key):
            return False
        if row["run"] and retractions.is_retracted(self._tx, node, row["run"]):
            return False
        return not self._is_barred(node, row.get("recorded_at") or row["at"], subject=row["subject"])

    def _withdrawal(self, fact: facts.EvidenceWithdrawn | facts.ScoreWithdrawn) -> bool:
        is_evidence = isinstance(fact, facts.EvidenceWithdrawn)
        table, kind = (evidence, logged.EVIDENCE_WITHDRAWN) if is_evidence else (outcomes, logged.OUTCOME_WITHDRAWN)
        key = fact.model_dump(exclude={"fact", "card"})
        if not self._speaks_for(fact.node):
            return False
        old = self._tx.get(table, card=fact.card, **key)
        # Central notes even the end of a row that it never had, for the sidecars that do. An erased id it must not.
        if old is None and (not self._sender or self._was_withdrawn(kind, fact.card, key) or self._is_erased(key)):
            return False
        self._tx.delete(table, card=fact.card, **key)
        self._tx.record(kind, fact.card, **key)
        self.cards.add(fact.card)
        self.lessons.update([LessonKey.of(old)] if old and is_evidence else [])
        return old is not None

    def _wording(self, fact: facts.Wording) -> bool:
        row = facts.as_row(fact, self._tx.tenant)
        old = self._tx.get(revisions, card=row["card"], id=fact.id)
        if (old and (old["at"], old["node"]) <= (fact.at, fact.node)) or self._is_barred(fact.node, fact.at):
            return False
        if fact.author == "person":
            self._require_curator()
        # The same words written on two nodes are one revision, and all agree that it is the earlier's.
        self._tx.upsert(revisions, {**old, "at": fact.at, "node": fact.node} if old else row)
        said = {"revision": fact.id, "version": fact.version, "author": fact.author}
        self._tx.record(logged.REVISED, row["card"], **said, **self._via)
        self.lessons.add(fact.lesson)
        return True

    def _mark(self, fact: facts.Mark) -> bool:
        old = self._tx.get(marks, card=fact.card, name=fact.name)
        if old and (old["at"], old["value"]) >= (fact.at, fact.value):
            return False
        if not (fact.name == "archived" and fact.value):  # a pod's own sweep archives, and that serves nothing new
            self._require_curator()
        self._tx.upsert(marks, facts.as_row(fact, self._tx.tenant))
        self._tx.record(logged.MARKED, fact.card, name=fact.name, **self._via)
        self.cards.add(fact.card)
        return True

    def _dossier(self, theirs: Dossier) -> bool:
        task = theirs.task
        if self._is_barred(task.node, task.started_at, subject=task.subject, task=task.task_id):
            return False
        ours = None if self._speaks_for(task.node) else dossiers.load(self._tx, task.key)
        if ours and ours.decision:  # others may add to a decision, but not replace it
            theirs = replace(theirs, task=ours.task, verdicts=ours.verdicts, decision=ours.decision)
        return transfer.apply_one(self._context, self._tx, theirs)

    def _require_curator(self) -> None:
        if not self._may_curate:
            raise InvalidInput("central is in approve mode, so changing a card takes an admin token. Repeat it there")

    def _speaks_for(self, node: str) -> bool:
        return node == self._sender if self._sender else node != self._context.db.node

    def _was_withdrawn(self, kind: str, card: str, key: dict[str, str]) -> bool:
        return key in self._tx.run(_WITHDRAWALS, card=card, kind=kind).scalars().all()

    def _is_erased(self, key: dict[str, str]) -> bool:
        return "run" in key and retractions.is_retracted(self._tx, key["node"], key["run"])

    def _is_barred(self, node: str, at: datetime, *, subject: str = "", task: str = "") -> bool:
        """By an order that central did not take in full. For all others, the order of messages is guard enough."""
        named: dict[Kind, str] = {"subject": subject, "task": task}
        return any(
            order.kind == "all" or order.target == target_of(self._tx.tenant, order.kind, named.get(order.kind, ""))
            for order in self._local
            if order.covers(node) and at <= order.at
        )
