"""Writes another store's records, as far as their sender may assert them. See `hardwon.trust`."""

from dataclasses import replace
from datetime import datetime
from typing import Any

from hardwon.cards import retractions
from hardwon.context import Context
from hardwon.db.session import Transaction
from hardwon.decisions.exchange import dossiers, endings
from hardwon.decisions.exchange.dossiers import Dossier
from hardwon.decisions.exchange.transfer import AdvisoryNews, BalanceNews, LookupNews, Record
from hardwon.decisions.exchange.vetting import Vetting
from hardwon.decisions.governance import advisories as governance
from hardwon.decisions.governance.settlement import payments_for
from hardwon.decisions.repository import advisories, lookups, reputation
from hardwon.decisions.rows import AdvisoryRow, Balance, LookupRecord
from hardwon.decisions.secrecy import Scrubber
from hardwon.errors import InvalidInput
from hardwon.trust import Claim, Refused, Sender

_PROGRESS = ("created", "approved", "rejected", "applied")
_UNRULED: dict[str, Any] = dict.fromkeys(
    ("admin_node_id", "signature", "approved_at", "applied_at", "rejected_at", "rejection")
)


class Applier:
    """Embeds nothing: once the transaction is over, `upkeep.embed_missing` makes new decisions findable as Similar."""

    def __init__(self, context: Context, tx: Transaction, sender: Sender) -> None:
        self._context, self._tx, self._sender = context, tx, sender
        self._good: dict[str, int] = {}
        self.refusals: list[str] = []
        """Why parts of records were left out. For a whole record, `apply` raises Refused."""

    def apply(self, record: Record) -> bool:
        """Whether it changed something."""
        match record:
            case Dossier():
                return self._dossier(record)
            case AdvisoryNews():
                return self._follow(record) if self._sender.is_central else self._advisory(record.advisory)
            case BalanceNews():
                return self._balance(record.balance)
            case LookupNews():
                return self._lookup(record.lookup)

    def _dossier(self, theirs: Dossier) -> bool:
        context, tx, task = self._context, self._tx, theirs.task
        ours = dossiers.load(tx, task.key)
        if self._sender.is_central:
            taken = dossiers.under_central(ours or theirs, theirs, is_own=task.node == context.db.node)
        else:
            if ours is None:
                made = min(task.started_at, theirs.decision.finalized_at) if theirs.decision else task.started_at
                self._check_not_erased(task.node, made, task.task_id, task.subject, task.source_subject)
            taken = Vetting(context, tx, self._sender, self.refusals).vetted(theirs, ours)
        earlier = ours.settlement if ours else None
        taken = taken if taken.settlement == earlier else self._without_secrets(taken)
        if taken == ours:
            return False
        dossiers.store(context, tx, taken, ours)
        tx.record("TASK_IMPORTED", task.task_id, origin=task.node)
        endings.spread(context, tx, taken, ours, self._sender)
        if taken.settlement and dossiers.is_graver(taken.settlement, earlier) and not self._sender.is_central:
            self._pay(taken)
        return True

    def _without_secrets(self, dossier: Dossier) -> Dossier:
        """Only now, since the signature was checked against the reason as it came."""
        if not (dossier.settlement and (feedback := dossier.settlement.feedback)):
            return dossier
        feedback = feedback.with_reason(Scrubber(self._context.redact).value(feedback.reason))
        return replace(dossier, settlement=replace(dossier.settlement, feedback=feedback))

    def _pay(self, dossier: Dossier) -> None:
        task, settled = dossier.task, dossier.settlement
        assert settled and dossier.decision
        payments = payments_for(self._tx, task, dossier.decision, settled.outcome, self._good)
        reputation.delete_settlement(self._tx, task.key)
        reputation.add_settlement(self._tx, task.key, replace(settled, payments=payments))

    def _check_not_erased(self, node: str, made: datetime, task_id: str | None, *subjects: str) -> None:
        """For a copy, such as an earlier export. A node's own tasks come only after it has carried out every order."""
        named = [*(("subject", subject) for subject in subjects), ("task", task_id or "")]
        for kind, value in named if node != self._sender.node else ():
            if value and any(made <= order.at for order in retractions.naming(self._tx, node, kind, value)):
                raise Refused(f"a record whose {kind} has been erased since")

    def _lookup(self, lookup: LookupRecord) -> bool:
        self._sender.require(Claim.DECISION, lookup.node)
        self._check_not_erased(lookup.node, lookup.at, lookup.task_id, lookup.subject)
        return lookups.add_if_new(self._tx, lookup)

    def _balance(self, theirs: Balance) -> bool:
        ours = [one for one in reputation.balances_of(self._tx, theirs.verifier) if one.node == theirs.node]
        if any((one.at, one.quality, one.stability) >= (theirs.at, theirs.quality, theirs.stability) for one in ours):
            return False
        self._sender.require(Claim.BALANCE)
        reputation.put_balance(self._tx, theirs)
        self._tx.record("BALANCE_IMPORTED", theirs.verifier, origin=theirs.node)
        return True

    def _advisory(self, theirs: AdvisoryRow) -> bool:
        """It changes this store's policy only on the signature of one of its own admins."""
        kept = advisories.get(self._tx, theirs.advisory_id)
        if kept and (kept.advisory.suggested_policy_hash != theirs.suggested_policy_hash or _is_past(kept, theirs)):
            return False
        if kept is None:
            self._sender.require(Claim.SUGGESTION, theirs.node)
        else:
            theirs = replace(kept.advisory, status=theirs.status, **{name: getattr(theirs, name) for name in _UNRULED})
        try:
            self._check_ruling(theirs, is_known=kept is not None)
        except InvalidInput as error:
            self.refusals.append(f"advisory {theirs.advisory_id} as {theirs.status}: {str(error).rstrip('.')}")
            if kept:
                return False
            theirs = replace(theirs, status="created")
        if theirs.status == "created":
            theirs = replace(theirs, **_UNRULED)
        theirs = replace(theirs, applied_at=theirs.applied_at and min(theirs.applied_at, self._tx.now))
        return self._put(theirs, in_effect=self._is_applied_here(theirs))

    def _check_ruling(self, theirs: AdvisoryRow, *, is_known: bool) -> None:
        """One that is new here is kept as history even if no admin of this store signed it. It then has no effect."""
        if theirs.status != "created":
            self._sender.require(Claim.RULING)
        if is_known and theirs.status in ("approved", "applied"):
            governance.check_approval(self._tx, theirs)

    def _follow(self, news: AdvisoryNews) -> bool:
        """What central has put into effect or rejected holds here, whatever was done here."""
        theirs, kept = news.advisory, advisories.get(self._tx, news.advisory.advisory_id)
        if kept and kept.advisory.suggested_policy_hash == theirs.suggested_policy_hash:
            is_ruled = news.in_effect or theirs.status == "rejected"
            if kept == (theirs, news.in_effect) or (not is_ruled and _is_past(kept, theirs)):
                return False
        if news.in_effect:
            governance.checked_changes(theirs.policy_id, theirs.changes)  # a later version may have more options
        return self._put(theirs, in_effect=news.in_effect or self._is_applied_here(theirs))

    def _put(self, advisory: AdvisoryRow, *, in_effect: bool) -> bool:
        advisories.put(self._tx, advisory)
        self._tx.record("ADVISORY_IMPORTED", advisory.advisory_id, origin=advisory.node, status=advisory.status)
        if in_effect:
            governance.tune(self._tx, advisory)
        return True

    def _is_applied_here(self, advisory: AdvisoryRow) -> bool:
        if advisory.status != "applied" or advisory.applied_at is None:
            return False
        try:
            governance.check_approval(self._tx, advisory)
        except InvalidInput:
            return False
        return True


def _is_past(kept: advisories.Kept, theirs: AdvisoryRow) -> bool:
    status = kept.advisory.status
    return kept.in_effect or status == "rejected" or _PROGRESS.index(status) >= _PROGRESS.index(theirs.status)
