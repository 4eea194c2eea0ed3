"""Moves decision memory between stores, as JSON records that can be applied in any order and any number of times.

A record's `kind` is "task", "advisory", "balance" or "lookup". Its origin is `record[kind]["node"]`; a task or a
lookup names its subject's digest in `record[kind]["subject"]`. Applying embeds nothing: once the transaction is over,
`upkeep.embed_missing` makes the new decisions findable as Similar.
"""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Annotated, Any, Literal

from pydantic import Field, TypeAdapter
from pydantic_core import to_json

from hardwon.context import Context
from hardwon.db.events import Event
from hardwon.db.session import Session, Transaction
from hardwon.decisions import checks
from hardwon.decisions.exchange import dossiers
from hardwon.decisions.exchange.dossiers import Dossier
from hardwon.decisions.governance import advisories as governance
from hardwon.decisions.hashing import as_json, hash_of
from hardwon.decisions.memory import withdrawal
from hardwon.decisions.repository import advisories, lookups, reputation, tasks
from hardwon.decisions.rows import AdvisoryRow, Balance, LookupRecord
from hardwon.decisions.secrecy import Scrubber
from hardwon.errors import InvalidInput

TASK_EVENTS = frozenset(
    {
        "TASK_FAILED",
        "TASK_FEEDBACK_REPORTED",
        "TASK_SETTLED",
        "TASK_IMPORTED",
        "DECISION_FINALIZED",
        "REUSE_REJECT_RECORDED",
        "BLACKLIST_ADDED",
        "BLACKLIST_CLEARED",
        *withdrawal.EVENTS.values(),
    }
)
"""TASK_CREATED and VERIFIER_RESULT_SUBMITTED are left out: a task travels, verdicts and all, when it has a result."""
ADVISORY_EVENTS = frozenset(f"ADVISORY_{step}" for step in ("CREATED", "APPROVED", "APPLIED", "REJECTED", "IMPORTED"))


@dataclass(frozen=True, kw_only=True)
class AdvisoryNews:
    kind: Literal["advisory"] = "advisory"
    advisory: AdvisoryRow


@dataclass(frozen=True, kw_only=True)
class BalanceNews:
    kind: Literal["balance"] = "balance"
    balance: Balance


@dataclass(frozen=True, kw_only=True)
class LookupNews:
    kind: Literal["lookup"] = "lookup"
    lookup: LookupRecord


Record = Dossier | AdvisoryNews | BalanceNews | LookupNews
_RECORD: TypeAdapter[Record] = TypeAdapter(Annotated[Record, Field(discriminator="kind")])


def dump(record: Record) -> dict[str, Any]:
    return dict(_RECORD.dump_python(record, mode="json"))


def records_behind(session: Session, events: Iterable[Event]) -> list[dict[str, Any]]:
    """The present state of whatever these events changed. Other parts' events, and erased tasks, give nothing."""
    events = list(events)
    found: list[Record | None] = []
    for task_id in dict.fromkeys(event.ref for event in events if event.kind in TASK_EVENTS):
        found += [dossiers.load(session, key) for key in tasks.keys(session, task_id=task_id)]
    for advisory_id in dict.fromkeys(event.ref for event in events if event.kind in ADVISORY_EVENTS):
        kept = advisories.get(session, advisory_id)
        found.append(AdvisoryNews(advisory=kept.advisory) if kept else None)
    for verifier in dict.fromkeys(event.ref for event in events if event.kind == "BALANCE_IMPORTED"):
        found += [BalanceNews(balance=balance) for balance in reputation.balances_of(session, verifier)]
    return [dump(record) for record in found if record]


def apply(context: Context, tx: Transaction, records: Iterable[Mapping[str, Any]]) -> int:
    """Returns how many of the records changed something. Raises InvalidInput for one that is malformed."""
    return sum(apply_one(context, tx, record) for record in parse(context, records))


def parse(context: Context, records: Iterable[Mapping[str, Any]]) -> list[Record]:
    """Checked, and redacted by this store's own rules."""
    parsed, scrub = [], Scrubber(context.redact)
    for n, given in enumerate(records, 1):
        with checks.validating(f"Record {n} is malformed"):
            record = _RECORD.validate_python(as_json(given, f"Record {n}"))
        if isinstance(record, Dossier):
            record = _scrubbed(_checked(record), scrub)
        elif isinstance(record, AdvisoryNews):
            record = AdvisoryNews(advisory=_scrubbed_advisory(record.advisory, scrub))
        parsed.append(record)
    return parsed


def apply_one(context: Context, tx: Transaction, record: Record) -> bool:
    match record:
        case Dossier():
            return _apply_dossier(context, tx, record)
        case AdvisoryNews():
            return _apply_advisory(tx, record.advisory)
        case BalanceNews():
            return _apply_balance(tx, record.balance)
        case LookupNews():
            return lookups.add_if_new(tx, record.lookup)


def _checked(dossier: Dossier) -> Dossier:
    task, decision = dossier.task, dossier.decision
    faults = {
        "its state and its decision disagree": (task.state == "finalized") != (decision is not None),
        "its decision is another task's": decision and decision.task_id != task.task_id,
        "its output does not match its hash": decision
        and not decision.secret
        and hash_of(decision.output) != decision.candidate_hash,
        "it is settled or withdrawn but not decided": not decision and (dossier.settlement or dossier.withdrawals),
    }
    for fault, found in faults.items():
        if found:
            raise InvalidInput(f"The record of task {task.task_id!r} is damaged: {fault}. Export it again.")
    return dossier


def _scrubbed(dossier: Dossier, plain: Scrubber) -> Dossier:
    task, decision, settlement = dossier.task, dossier.decision, dossier.settlement
    inputs = plain.value(task.inputs)
    scrub = plain if inputs == task.inputs else replace(plain, inputs=task.inputs)
    if decision:
        output, secret = scrub.output(decision.output)
        decision = replace(
            decision,
            output=output,
            secret=decision.secret or secret,
            evidence=[scrub.reference(ref) for ref in decision.evidence],
            reason_details=scrub.value(decision.reason_details),
        )
    if settlement and (feedback := settlement.feedback):
        settlement = replace(settlement, feedback=feedback.model_copy(update={"reason": scrub.value(feedback.reason)}))
    return replace(
        dossier,
        task=replace(task, inputs=inputs, error=scrub.note(task.error)),
        verdicts=[replace(verdict, reason=scrub.note(verdict.reason)) for verdict in dossier.verdicts],
        decision=decision,
        withdrawals=[replace(one, reason=scrub.note(one.reason)) for one in dossier.withdrawals],
        settlement=settlement,
    )


def _scrubbed_advisory(advisory: AdvisoryRow, scrub: Scrubber) -> AdvisoryRow:
    rejection = advisory.rejection and scrub.note(advisory.rejection)
    return replace(advisory, reason=scrub.note(advisory.reason), rejection=rejection)


def _apply_dossier(context: Context, tx: Transaction, theirs: Dossier) -> bool:
    ours = dossiers.load(tx, theirs.task.key)
    merged = dossiers.merge(ours or theirs, theirs)
    if merged == ours:
        return False
    dossiers.store(context, tx, merged, ours)
    tx.record("TASK_IMPORTED", merged.task.task_id, origin=merged.task.node)
    return True


def _advisory_progress(advisory: AdvisoryRow) -> tuple[int, bytes]:
    return ("created", "approved", "rejected", "applied").index(advisory.status), to_json(advisory)


def _apply_advisory(tx: Transaction, theirs: AdvisoryRow) -> bool:
    """History is taken on trust. It changes this store's policy only on the signature of one of its own admins."""
    kept = advisories.get(tx, theirs.advisory_id)
    if kept and (kept.in_effect or kept.advisory.suggested_policy_hash != theirs.suggested_policy_hash):
        return False
    if kept and (kept.advisory.status == "rejected" or _advisory_progress(kept.advisory) >= _advisory_progress(theirs)):
        return False
    advisories.put(tx, theirs)
    tx.record("ADVISORY_IMPORTED", theirs.advisory_id, origin=theirs.node, status=theirs.status)
    if theirs.status == "applied" and theirs.applied_at and _is_approved_here(tx, theirs):
        governance.tune(tx, theirs)
    return True


def _is_approved_here(tx: Transaction, advisory: AdvisoryRow) -> bool:
    try:
        governance.check_approval(tx, advisory)
    except InvalidInput:
        return False
    return True


def _apply_balance(tx: Transaction, theirs: Balance) -> bool:
    ours = [balance for balance in reputation.balances_of(tx, theirs.verifier) if balance.node == theirs.node]
    if any((one.at, one.quality, one.stability) >= (theirs.at, theirs.quality, theirs.stability) for one in ours):
        return False
    reputation.put_balance(tx, theirs)
    tx.record("BALANCE_IMPORTED", theirs.verifier, origin=theirs.node)
    return True
