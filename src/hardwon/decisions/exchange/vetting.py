"""What a store takes of a dossier that a sidecar or an import offers. Parts that do not hold up are left out."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from datetime import timedelta

from hardwon.context import Context
from hardwon.db.session import Transaction
from hardwon.decisions.deciding import ledger
from hardwon.decisions.deciding.quorum import VERDICT_UNITS, quality_earned, stability_earned
from hardwon.decisions.exchange import dossiers
from hardwon.decisions.exchange.dossiers import Dossier
from hardwon.decisions.governance import settlement as settling
from hardwon.decisions.hashing import MILLISECOND, after
from hardwon.decisions.repository import decisions, ends
from hardwon.decisions.rows import BlacklistRow, DecisionRow, Settlement, TaskRow, VerdictRecord, Withdrawal
from hardwon.errors import InvalidInput
from hardwon.trust import Claim, Refused, Sender

_CLOCK_TOLERANCE = timedelta(minutes=1)
_MAX_LAPSES = 10
"""A verdict's stability adds up those that it replaced, which do not travel. So it can only be held within bounds."""


class Vetting:
    def __init__(self, context: Context, tx: Transaction, sender: Sender, refusals: list[str]) -> None:
        self._context, self._tx, self._sender, self._refusals = context, tx, sender, refusals

    def vetted(self, theirs: Dossier, ours: Dossier | None) -> Dossier:
        """The dossier to store. A settlement that is new in it has no payments yet."""
        taken = self._core(theirs, ours)
        taken = replace(taken, blacklist=self._blacklist(theirs, taken))
        if taken.decision is None:
            return taken
        taken = replace(taken, withdrawals=[*taken.withdrawals, *self._withdrawals(theirs, taken, taken.decision)])
        with self._part(theirs):
            if theirs.settlement and dossiers.is_graver(theirs.settlement, taken.settlement):
                taken = self._settled(taken, theirs.settlement, theirs.decision)
            elif (whole := dossiers.made_whole(taken.settlement, theirs.settlement)) != taken.settlement:
                assert whole and taken.decision and theirs.decision
                self._check_signed(taken.task, taken.decision, whole, theirs.decision)
                taken = replace(taken, settlement=whole)
        return dossiers.merge(taken, taken)

    @contextmanager
    def _part(self, dossier: Dossier) -> Iterator[None]:
        try:
            yield
        except InvalidInput as error:
            self._refusals.append(f"part of task {dossier.task.task_id!r}: {str(error).rstrip('.')}")

    def _core(self, theirs: Dossier, ours: Dossier | None) -> Dossier:
        """Ours, with their task, verdicts and decision if they may give those. A decision never changes."""
        task, sender = theirs.task, self._sender
        if ours:
            may_revise = task.node == sender.node or (sender.may_name(task.node) and not ours.decision)
            if not (may_revise or sender.may(Claim.HEARSAY)) or dossiers.progress(theirs) < dossiers.progress(ours):
                return ours
            if ours.decision and not dossiers.is_same_decision(ours, theirs):
                self._refusals.append(f"the decision of task {task.task_id!r}: this store has another")
                return ours
            if ours.decision and task.node != sender.node and task.revision == ours.task.revision:
                return ours  # a copy that has passed through an older store may lack fields
        sender.require(Claim.DECISION, task.node)
        core = Dossier(task=task) if ours is None else replace(ours, task=task)
        verdicts = _earned(task, theirs.verdicts)
        if theirs.decision is None:
            return replace(core, verdicts=verdicts)
        self._check_quorum(task, theirs.decision, verdicts)
        return replace(core, verdicts=verdicts, decision=core.decision or self._dated(task, theirs.decision))

    def _check_quorum(self, task: TaskRow, decision: DecisionRow, verdicts: list[VerdictRecord]) -> None:
        if not task.contract.panel:
            self._sender.require(Claim.UNVERIFIED_DECISION)
        elif ledger.count(task, _heard(task, verdicts, decision.candidate_hash)).outcome != "approved":
            raise Refused(f"the decision of task {task.task_id!r} has no quorum among its verdicts")

    def _dated(self, task: TaskRow, decision: DecisionRow) -> DecisionRow:
        """If its node's clock is wrong, the window starts again by ours. So none is cut short or never ends."""
        now, skew, options = self._tx.now, self._sender.skew, task.contract.options
        is_off = task.node == self._sender.node and abs(skew) > _CLOCK_TOLERANCE
        if not is_off and decision.finalized_at <= now + _CLOCK_TOLERANCE:
            return decision
        made = min(now, decision.finalized_at - skew)
        return replace(
            decision,
            finalized_at=min(made, decision.finalized_at),
            window_end_at=now + options.window_ms * MILLISECOND,
            expires_at=after(made, options.ttl_ms),
        )

    def _withdrawals(self, theirs: Dossier, ours: Dossier, decision: DecisionRow) -> Iterator[Withdrawal]:
        known = {(end.node, end.status) for end in ours.withdrawals}
        has_expired = decision.expires_at is not None and decision.expires_at <= self._tx.now
        for end in theirs.withdrawals:
            if (end.node, end.status) in known or (end.status == "expired" and not has_expired):
                continue
            with self._part(theirs):
                if not self._is_standing(ours.task, decision, end):
                    self._sender.require(Claim.REVOCATION, end.node)
                yield end

    def _is_standing(self, task: TaskRow, decision: DecisionRow, end: Withdrawal) -> bool:
        """A sidecar passes another node's revocation on to its own decisions."""
        of_source = decisions.withdrawals_of(self._tx, decision.source) if decision.source else []
        standing = [*of_source, *ends.against(self._tx, task.question, decision.candidate_hash)]
        return ends.name_of(end) in map(ends.name_of, standing)

    def _blacklist(self, theirs: Dossier, ours: Dossier) -> list[BlacklistRow]:
        rows = {row.id: row for row in ours.blacklist}
        for row in theirs.blacklist:
            with self._part(theirs):
                kept = rows.get(row.id)
                if kept is None or kept.node == row.node == self._sender.node:
                    self._sender.require(Claim.BLACKLISTING, row.node)
                    cleared_at, cleared_by = (kept.cleared_at, kept.cleared_by) if kept else (None, None)
                    kept = rows[row.id] = replace(row, cleared_at=cleared_at, cleared_by=cleared_by)
                if row.cleared_at and not kept.cleared_at:
                    is_own = self._sender.may_name(kept.node)
                    self._sender.require(Claim.BLACKLISTING if is_own else Claim.CLEARING, row.cleared_by or kept.node)
                    rows[row.id] = replace(kept, cleared_at=row.cleared_at, cleared_by=row.cleared_by)
        return list(rows.values())

    def _settled(self, dossier: Dossier, claimed: Settlement, as_dated: DecisionRow | None) -> Dossier:
        task, decision, now = dossier.task, dossier.decision, self._tx.now
        assert decision and as_dated
        if claimed.outcome == "QUIET" and now <= decision.window_end_at:
            return dossier  # this store will settle it when the window has closed by its own clock
        self._sender.require(Claim.SETTLEMENT)
        # Without verifiers, as in WattSwarm's export, BAD costs nobody anything and is no more than a revocation.
        if claimed.outcome == "GOOD" or (claimed.outcome == "BAD" and task.contract.panel):
            self._check_signed(task, decision, claimed, as_dated)
        node = claimed.node if self._sender.may_name(claimed.node) else self._sender.node
        feedback = None if claimed.outcome == "QUIET" else claimed.feedback
        taken = replace(claimed, node=node, at=min(claimed.at, now), feedback=feedback, payments=[])
        ended = dossier.withdrawals
        if taken.outcome == "BAD" and not any(end.status == "withdrawn" for end in ended):
            ended = [*ended, Withdrawal(node=node, status="withdrawn", reason="BAD feedback", at=taken.at)]
        return replace(dossier, settlement=taken, withdrawals=ended)

    def _check_signed(self, task: TaskRow, decision: DecisionRow, claimed: Settlement, as_dated: DecisionRow) -> None:
        if claimed.feedback is None or claimed.feedback.outcome != claimed.outcome:
            raise Refused(f"its settlement as {claimed.outcome} is not signed")
        if task.node == self._sender.node:  # the authority may have signed by the clock that dated the decision
            start, end = decision.finalized_at, decision.window_end_at
            decision = replace(
                decision, finalized_at=min(start, as_dated.finalized_at), window_end_at=max(end, as_dated.window_end_at)
            )
        settling.check_feedback(self._context, task, decision, claimed.feedback)


def _heard(task: TaskRow, verdicts: list[VerdictRecord], candidate_hash: str) -> dict[str, VerdictRecord]:
    on_it = (one for one in verdicts if (one.epoch, one.candidate_hash) == (task.epoch, candidate_hash))
    return {one.verifier: one for one in on_it if one.verifier in task.contract.panel}


def _earned(task: TaskRow, verdicts: list[VerdictRecord]) -> list[VerdictRecord]:
    """With their reputation worked out again. An earlier epoch may have had another panel, so it is only bounded."""
    answers = {one.candidate_hash for one in verdicts}
    outcomes = {answer: ledger.count(task, _heard(task, verdicts, answer)).outcome for answer in answers}

    def earned(one: VerdictRecord) -> VerdictRecord:
        quality = max(-VERDICT_UNITS, min(one.quality, VERDICT_UNITS))
        if one.epoch == task.epoch:
            quality = quality_earned(one.status, outcomes[one.candidate_hash])
        stability = max(-_MAX_LAPSES * VERDICT_UNITS, min(one.stability, stability_earned(one.reason_codes)))
        return replace(one, quality=quality, stability=stability)

    counted = (
        one
        for one in verdicts
        if one.epoch < task.epoch or (one.epoch == task.epoch and one.verifier in task.contract.panel)
    )
    return [earned(one) for one in counted]
