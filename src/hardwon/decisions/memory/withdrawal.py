"""Ends the life of a decision."""

from collections.abc import Iterable

from hardwon.context import Context
from hardwon.db.session import Transaction
from hardwon.decisions import checks
from hardwon.decisions.deciding import ledger
from hardwon.decisions.repository import blacklist, decisions, tasks
from hardwon.decisions.repository.decisions import SPACE
from hardwon.decisions.results import Decision, DecisionStatus
from hardwon.decisions.rows import BlacklistRow, Ending, TaskRow, Withdrawal
from hardwon.decisions.secrecy import Scrubber
from hardwon.ids import new_id

_GRAVEST_FIRST: tuple[Ending, ...] = ("withdrawn", "revoked", "expired")
EVENTS = {"withdrawn": "DECISION_WITHDRAWN", "revoked": "DECISION_REVOKED", "expired": "DECISION_EXPIRED"}


def status_after(withdrawals: Iterable[Withdrawal]) -> DecisionStatus:
    endings = {withdrawal.status for withdrawal in withdrawals}
    return next((ending for ending in _GRAVEST_FIRST if ending in endings), "active")


def end(context: Context, tx: Transaction, key: str, status: Ending, reason: str = "") -> None:
    withdrawal = Withdrawal(node=context.db.node, status=status, reason=reason, at=tx.now)
    decision = decisions.get(tx, key)
    if decision and decisions.add_withdrawal(tx, key, withdrawal):
        if decisions.embedder_of(tx, key):
            context.search.remove(tx, SPACE, [key])
        decisions.mark_ended(tx, key, status_after(decisions.withdrawals_of(tx, key)))
        tx.record(EVENTS[status], decision.task_id, candidate_hash=decision.candidate_hash)


def end_answer(
    context: Context, tx: Transaction, task: TaskRow, candidate_hash: str, status: Ending, reason: str
) -> None:
    """Ends the task's decision, and every other that would give its answer to its question: its source, for one."""
    for key in dict.fromkeys([task.key, *decisions.twins(tx, task.question, candidate_hash)]):
        end(context, tx, key, status, reason)


def revoke(context: Context, task_id: str, reason: str, bar: bool) -> Decision:
    note = Scrubber(context.redact).note(checks.reason(reason))
    with context.write() as tx:
        task = tasks.require(tx, task_id, context.db.node)
        answer = ledger.decision_of(context, tx, task).candidate_hash
        end_answer(context, tx, task, answer, "revoked", note)
        if bar and answer not in blacklist.hashes(tx, task.question):
            entry = BlacklistRow(id=new_id(), node=context.db.node, candidate_hash=answer, reason_codes=[], at=tx.now)
            blacklist.add(tx, task, entry)
            tx.record("BLACKLIST_ADDED", task_id, entry=entry.id, candidate_hash=answer)
        return ledger.decision_of(context, tx, task)
