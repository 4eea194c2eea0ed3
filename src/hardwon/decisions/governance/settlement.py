"""Settles a decision, by signed feedback or by a window that ends quietly, and pays those who approved it."""

import math
from collections.abc import Mapping
from typing import Any

from hardwon.context import Context
from hardwon.db.session import Session, Transaction
from hardwon.decisions import checks
from hardwon.decisions.exceptions import BadSignature
from hardwon.decisions.governance.signing import SignedFeedback, is_signed, parse_key
from hardwon.decisions.hashing import to_ms
from hardwon.decisions.memory import withdrawal
from hardwon.decisions.options import Options
from hardwon.decisions.repository import decisions, reputation, tasks
from hardwon.decisions.rows import DecisionRow, Payment, Settlement, SettlementOutcome, TaskRow
from hardwon.decisions.secrecy import Scrubber
from hardwon.errors import Conflict, InvalidInput, NotFound

SCALE = 10_000


def delta(n: int, implicit_weight: float, w: int, k: int) -> int:
    """What n good outcomes are worth together, in WattSwarm's fixed point."""
    return math.floor(implicit_weight * SCALE + 0.5) * w * (n * SCALE // (n + k)) // SCALE


def nth_payment(n: int, options: Options) -> int:
    terms = (options.implicit_weight, options.diminishing_w, options.diminishing_k)
    return delta(n, *terms) - delta(n - 1, *terms)


def report(context: Context, given: SignedFeedback | Mapping[str, Any]) -> Settlement:
    with checks.validating("Bad feedback"):
        feedback = SignedFeedback.model_validate(given).model_copy(update={"reason_digest": None})
    scrub = Scrubber(context.redact)
    kept = feedback.with_reason(scrub.value(feedback.reason)).model_copy(
        update={"signature": feedback.signature.lower()}
    )
    with context.write() as tx:
        task, decision = _meant_by(context, tx, feedback)
        check_feedback(context, task, decision, feedback)
        earlier = reputation.settlement_of(tx, task.key)
        if earlier and earlier.feedback and earlier.feedback.signature == kept.signature:
            return earlier
        if keeps_time(context) and tx.now > decision.window_end_at:
            closed = decision.window_end_at.isoformat(timespec="seconds")
            raise Conflict(f"The feedback window of task {task.task_id!r} closed at {closed}. It can still be revoked.")
        if earlier:
            raise Conflict(f"Task {task.task_id!r} is already settled as {earlier.outcome}: feedback counts once.")
        signed = kept.model_dump(include={"epoch", "outcome", "signature", "timestamp", "final_commit_hash"})
        tx.record("TASK_FEEDBACK_REPORTED", task.task_id, signed_by=parse_key(kept.signed_by), **signed)
        if kept.outcome == "BAD":
            withdrawal.end_answer(context, tx, task, decision.candidate_hash, "withdrawn", scrub.note(kept.reason))
        return _settle(context, tx, task, decision, kept, {})


def keeps_time(context: Context) -> bool:
    """Windows close and decisions expire for the whole fleet, so a sidecar leaves that to central's clock."""
    return context.settings.central_url is None


def settle_quiet(context: Context, tx: Transaction, limit: int) -> int:
    keys = decisions.unsettled(tx, tx.now, limit) if keeps_time(context) else []
    counts: dict[str, int] = {}
    for key in keys:
        task, decision = tasks.get(tx, key), decisions.get(tx, key)
        assert task and decision
        _settle(context, tx, task, decision, None, counts)
    return len(keys)


def check_feedback(context: Context, task: TaskRow, decision: DecisionRow, feedback: SignedFeedback) -> None:
    """Raises unless the task's authority signed this about this decision, and dated it inside the window.

    It reads no clock, and leaves the tenant's name alone, which a sidecar may spell otherwise than central.
    """
    _check_signature(feedback, task)
    if feedback.task_id != task.task_id or feedback.final_commit_hash not in (None, decision.final_commit_hash):
        raise BadSignature(f"This feedback was signed for another decision than that of task {task.task_id!r}.")
    if not (feedback.is_bound or context.settings.accept_unbound_feedback):
        raise BadSignature(
            f"This feedback on task {task.task_id!r} names no tenant and no decision, and accept_unbound_feedback "
            "is off. Sign it with key.feedback(decision, ...), or with --commit."
        )
    if feedback.epoch != decision.epoch:
        raise InvalidInput(f"Task {decision.task_id!r} was decided in epoch {decision.epoch}, not {feedback.epoch}.")
    start, end = to_ms(decision.finalized_at), to_ms(decision.window_end_at)
    if not start <= feedback.timestamp <= end:
        raise InvalidInput(f"The feedback is dated {feedback.timestamp}, outside its window, {start} to {end} ms.")


def payments_for(
    session: Session,
    task: TaskRow,
    decision: DecisionRow,
    outcome: SettlementOutcome,
    counts: dict[str, int] | None = None,
) -> list[Payment]:
    """What this store would pay the approvers now. `counts` remembers their good settlements across a batch."""
    # Whoever approved an answer that has been called wrong since earns nothing by the silence.
    if outcome == "QUIET" and withdrawal.is_called_wrong(session, task.key, decision.window_end_at):
        return []
    options, heard = task.contract.options, tasks.verdicts_on(session, task, decision.candidate_hash)
    approvers = sorted(name for name, verdict in heard.items() if verdict.status == "passed")
    if outcome == "BAD":
        penalty = -options.bad_penalty * SCALE
        return [Payment(verifier=name, quality=penalty, stability=penalty) for name in approvers]
    counts = {} if counts is None else counts
    counts |= {name: (counts.get(name) or reputation.good_settlements(session, name)) + 1 for name in approvers}
    return [Payment(verifier=name, quality=0, stability=nth_payment(counts[name], options)) for name in approvers]


def _meant_by(context: Context, tx: Transaction, feedback: SignedFeedback) -> tuple[TaskRow, DecisionRow]:
    """Several nodes may have decided a task of this id. Bound feedback says which."""
    first = tasks.require(tx, feedback.task_id, context.db.node)
    if feedback.tenant not in (None, context.tenant):
        raise BadSignature(f"This feedback on task {feedback.task_id!r} was signed for another tenant.")
    named = tasks.named(tx, feedback.task_id, context.db.node)
    decided = [(task, decision) for task in named if (decision := decisions.get(tx, task.key))]
    if not decided:
        raise NotFound(f"Task {first.task_id!r} has no decision: it is {first.state}.")
    return next((pair for pair in decided if pair[1].final_commit_hash == feedback.final_commit_hash), decided[0])


def _check_signature(feedback: SignedFeedback, task: TaskRow) -> None:
    authority = task.contract.options.authority_pubkey
    if authority is None:
        raise BadSignature(
            f"Task {task.task_id!r} named no authority_pubkey, so it takes no feedback. Revoke it instead."
        )
    if parse_key(feedback.signed_by, "signed_by") != authority:
        raise BadSignature(f"Feedback on task {task.task_id!r} must be signed by its authority, {authority}.")
    if not is_signed(feedback.message, feedback.signature, authority):
        raise BadSignature(f"The signature does not match this feedback on task {task.task_id!r}. Sign it again.")


def _settle(
    context: Context,
    tx: Transaction,
    task: TaskRow,
    decision: DecisionRow,
    feedback: SignedFeedback | None,
    counts: dict[str, int],
) -> Settlement:
    outcome: SettlementOutcome = feedback.outcome if feedback else "QUIET"
    payments = payments_for(tx, task, decision, outcome, counts)
    settlement = Settlement(node=context.db.node, outcome=outcome, at=tx.now, feedback=feedback, payments=payments)
    reputation.add_settlement(tx, task.key, settlement)
    decisions.mark_settled(tx, task.key)
    tx.record("TASK_SETTLED", task.task_id, outcome=outcome, payments=[vars(payment) for payment in payments])
    return settlement
