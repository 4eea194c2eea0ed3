"""Settles a decision, by signed feedback or by a window that ends quietly, and pays those who approved it."""

import math
from collections.abc import Mapping
from datetime import datetime
from typing import Any

from hardwon.context import Context
from hardwon.db.session import Transaction
from hardwon.decisions import checks
from hardwon.decisions.deciding import ledger
from hardwon.decisions.exceptions import BadSignature
from hardwon.decisions.governance.signing import SignedFeedback, is_signed, parse_key
from hardwon.decisions.hashing import to_ms
from hardwon.decisions.memory import withdrawal
from hardwon.decisions.options import Options
from hardwon.decisions.repository import decisions, reputation, tasks
from hardwon.decisions.results import Decision
from hardwon.decisions.rows import Payment, Settlement, SettlementOutcome, TaskRow
from hardwon.decisions.secrecy import Scrubber
from hardwon.errors import Conflict, InvalidInput

SCALE = 10_000


def delta(n: int, implicit_weight: float, w: int, k: int) -> int:
    """What n good outcomes are worth together, in WattSwarm's fixed point."""
    return math.floor(implicit_weight * SCALE + 0.5) * w * (n * SCALE // (n + k)) // SCALE


def nth_payment(n: int, options: Options) -> int:
    terms = (options.implicit_weight, options.diminishing_w, options.diminishing_k)
    return delta(n, *terms) - delta(n - 1, *terms)


def report(context: Context, given: SignedFeedback | Mapping[str, Any]) -> Settlement:
    with checks.validating("Bad feedback"):
        feedback = SignedFeedback.model_validate(given)
    scrub = Scrubber(context.redact)
    kept = feedback.model_copy(update={"reason": scrub.value(feedback.reason), "signature": feedback.signature.lower()})
    with context.write() as tx:
        task = _task_meant(context, tx, feedback)
        decision = ledger.decision_of(context, tx, task)
        if feedback.tenant not in (None, context.tenant):
            raise BadSignature(f"This feedback on task {task.task_id!r} was signed for another tenant.")
        check_signature(
            feedback, task, decision.final_commit_hash, accept_unbound=context.settings.accept_unbound_feedback
        )
        earlier = reputation.settlement_of(tx, task.key)
        if earlier and earlier.feedback and earlier.feedback.signature == kept.signature:
            return earlier
        _check_timing(feedback, decision, tx.now)
        if earlier:
            raise Conflict(f"Task {task.task_id!r} is already settled as {earlier.outcome}: feedback counts once.")
        signed = {"signed_by": parse_key(kept.signed_by), "signature": kept.signature, "timestamp": kept.timestamp}
        signed |= kept.model_dump(include={"final_commit_hash"})
        tx.record("TASK_FEEDBACK_REPORTED", task.task_id, epoch=kept.epoch, outcome=kept.outcome, **signed)
        if kept.outcome == "BAD":
            withdrawal.end_answer(context, tx, task, decision.candidate_hash, "withdrawn", scrub.note(kept.reason))
        return _settle(context, tx, task, _approvers(tx, task, decision.candidate_hash), kept, {})


def settle_quiet(context: Context, tx: Transaction, limit: int) -> int:
    keys = decisions.unsettled(tx, tx.now, limit)
    counts: dict[str, int] = {}
    for key in keys:
        task, decision = tasks.get(tx, key), decisions.get(tx, key)
        assert task and decision
        # Whoever approved an answer that has been called wrong since earns nothing by the silence.
        disowned = withdrawal.is_called_wrong(tx, key, decision.window_end_at)
        approvers = [] if disowned else _approvers(tx, task, decision.candidate_hash)
        _settle(context, tx, task, approvers, None, counts)
    return len(keys)


def _task_meant(context: Context, tx: Transaction, feedback: SignedFeedback) -> TaskRow:
    """Several nodes may have decided a task of this id. Bound feedback says which."""
    for task in tasks.named(tx, feedback.task_id, context.db.node) if feedback.is_bound else ():
        if (decision := decisions.get(tx, task.key)) and decision.final_commit_hash == feedback.final_commit_hash:
            return task
    return tasks.require(tx, feedback.task_id, context.db.node)


def check_signature(feedback: SignedFeedback, task: TaskRow, final_commit_hash: str, *, accept_unbound: bool) -> None:
    """Raises unless the task's authority signed this about this decision, whatever the tenant is called here."""
    authority = task.contract.options.authority_pubkey
    if authority is None:
        raise BadSignature(
            f"Task {task.task_id!r} named no authority_pubkey, so it takes no feedback. Revoke it instead."
        )
    if parse_key(feedback.signed_by, "signed_by") != authority:
        raise BadSignature(f"Feedback on task {task.task_id!r} must be signed by its authority, {authority}.")
    if feedback.task_id != task.task_id or feedback.final_commit_hash not in (None, final_commit_hash):
        raise BadSignature(f"This feedback was signed for another decision than that of task {task.task_id!r}.")
    if not (feedback.is_bound or accept_unbound):
        raise BadSignature(
            f"This feedback on task {task.task_id!r} names no tenant and no decision, and accept_unbound_feedback "
            "is off. Sign it with key.feedback(decision, ...), or with --tenant and --commit."
        )
    if not is_signed(feedback.message, feedback.signature, authority):
        raise BadSignature(f"The signature does not match this feedback on task {task.task_id!r}. Sign it again.")


def _check_timing(feedback: SignedFeedback, decision: Decision, now: datetime) -> None:
    if feedback.epoch != decision.epoch:
        raise InvalidInput(f"Task {decision.task_id!r} was decided in epoch {decision.epoch}, not {feedback.epoch}.")
    if now > decision.window_end_at:
        closed = decision.window_end_at.isoformat(timespec="seconds")
        raise Conflict(f"The feedback window of task {decision.task_id!r} closed at {closed}. It can still be revoked.")
    start, end = to_ms(decision.finalized_at), to_ms(decision.window_end_at)
    if not start <= feedback.timestamp <= end:
        raise InvalidInput(f"The feedback is dated {feedback.timestamp}, outside its window, {start} to {end} ms.")


def _approvers(tx: Transaction, task: TaskRow, candidate_hash: str) -> list[str]:
    heard = tasks.verdicts_on(tx, task, candidate_hash)
    return sorted(name for name, verdict in heard.items() if verdict.status == "passed")


def _settle(
    context: Context,
    tx: Transaction,
    task: TaskRow,
    approvers: list[str],
    feedback: SignedFeedback | None,
    counts: dict[str, int],
) -> Settlement:
    """`counts` remembers each verifier's good settlements across a batch."""
    outcome: SettlementOutcome = feedback.outcome if feedback else "QUIET"
    options, payments = task.contract.options, []
    for name in approvers:
        if outcome == "BAD":
            penalty = -options.bad_penalty * SCALE
            payments.append(Payment(verifier=name, quality=penalty, stability=penalty))
        else:
            counts[name] = (counts.get(name) or reputation.good_settlements(tx, name)) + 1
            payments.append(Payment(verifier=name, quality=0, stability=nth_payment(counts[name], options)))
    settlement = Settlement(node=context.db.node, outcome=outcome, at=tx.now, feedback=feedback, payments=payments)
    reputation.add_settlement(tx, task.key, settlement)
    decisions.mark_settled(tx, task.key)
    tx.record("TASK_SETTLED", task.task_id, outcome=outcome, payments=[vars(payment) for payment in payments])
    return settlement
