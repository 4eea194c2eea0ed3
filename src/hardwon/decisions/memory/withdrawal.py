"""Ends the life of a decision."""

from collections.abc import Iterable
from datetime import datetime

from hardwon.context import Context
from hardwon.db.session import Session, Transaction
from hardwon.decisions import checks
from hardwon.decisions.deciding import ledger
from hardwon.decisions.hashing import after
from hardwon.decisions.options import parse_options
from hardwon.decisions.repository import blacklist, decisions, reputation, tasks
from hardwon.decisions.repository.decisions import SPACE
from hardwon.decisions.results import Decision, DecisionStatus
from hardwon.decisions.rows import BlacklistRow, Ending, TaskRow, Withdrawal
from hardwon.decisions.secrecy import Scrubber
from hardwon.errors import InvalidInput
from hardwon.ids import new_id

_GRAVEST_FIRST: tuple[Ending, ...] = ("withdrawn", "revoked", "expired")
EVENTS = {"withdrawn": "DECISION_WITHDRAWN", "revoked": "DECISION_REVOKED", "expired": "DECISION_EXPIRED"}


def status_after(withdrawals: Iterable[Withdrawal]) -> DecisionStatus:
    endings = {withdrawal.status for withdrawal in withdrawals}
    return next((ending for ending in _GRAVEST_FIRST if ending in endings), "active")


def end(context: Context, tx: Transaction, key: str, status: Ending, reason: str = "") -> None:
    add(context, tx, key, Withdrawal(node=context.db.node, status=status, reason=reason, at=tx.now))


def add(context: Context, tx: Transaction, key: str, withdrawal: Withdrawal) -> bool:
    """Ends one decision, and returns whether that was news. A wrong answer loses what silence had earned it."""
    decision = decisions.get(tx, key)
    if not (decision and decisions.add_withdrawal(tx, key, withdrawal)):
        return False
    if decisions.embedder_of(tx, key):
        context.search.remove(tx, SPACE, [key])
    decisions.mark_ended(tx, key, status_after(decisions.withdrawals_of(tx, key)))
    if withdrawal.status != "expired":
        reputation.take_back_quiet_pay(tx, key)
    tx.record(EVENTS[withdrawal.status], decision.task_id, candidate_hash=decision.candidate_hash)
    return True


def end_answer(
    context: Context, tx: Transaction, task: TaskRow, candidate_hash: str, status: Ending, reason: str
) -> None:
    """Ends every decision that gave this answer to the task's question, and every reuse of those."""
    twins = decisions.twins(tx, task.question, candidate_hash)
    for key in dict.fromkeys([*twins, *(reuse for twin in twins for reuse in decisions.reuses_of(tx, twin))]):
        end(context, tx, key, status, reason)


def is_called_wrong(session: Session, key: str, now: datetime) -> bool:
    """Whether the decision, or the one that it reused, has been withdrawn or revoked, or stands on the blacklist."""
    decision = decisions.get(session, key)
    return any(_is_disowned(session, one, now) for one in (key, decision and decision.source) if one)


def _is_disowned(session: Session, key: str, now: datetime) -> bool:
    task, decision = tasks.get(session, key), decisions.get(session, key)
    if task is None or decision is None:
        return False
    ended = status_after(decisions.withdrawals_of(session, key)) in ("withdrawn", "revoked")
    return ended or decision.candidate_hash in blacklist.hashes(session, task.question, now)


def revoke(context: Context, task_id: str, reason: str, bar: bool, ttl_ms: int | None) -> Decision:
    if parse_options({"blacklist_ttl_ms": ttl_ms}).blacklist_ttl_ms and not bar:
        raise InvalidInput("blacklist_ttl_ms limits a blacklist entry, so it needs blacklist=True.")
    note = Scrubber(context.redact).note(checks.reason(reason))
    with context.write() as tx:
        task = tasks.require(tx, task_id, context.db.node)
        answer = ledger.decision_of(context, tx, task).candidate_hash
        end_answer(context, tx, task, answer, "revoked", note)
        expires_at = after(tx.now, ttl_ms)
        if bar and not blacklist.lasts(tx, task.question, answer, expires_at):
            entry = BlacklistRow(
                id=new_id(),
                node=context.db.node,
                candidate_hash=answer,
                reason_codes=[],
                at=tx.now,
                expires_at=expires_at,
            )
            blacklist.add(tx, task, entry)
            tx.record("BLACKLIST_ADDED", task_id, entry=entry.id, candidate_hash=answer)
        return ledger.decision_of(context, tx, task)
