"""Moves decision memory between stores, as JSON records that can be applied in any order and any number of times.

A record's `kind` is "task", "advisory", "balance" or "lookup". Its origin is `record[kind]["node"]`; a task or a
lookup names its subject's digest in `record[kind]["subject"]`.
"""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Annotated, Any, Literal

from pydantic import Field, TypeAdapter

from hardwon.context import Context
from hardwon.db.events import Event
from hardwon.db.session import Session
from hardwon.decisions import checks
from hardwon.decisions.exchange import dossiers
from hardwon.decisions.exchange.dossiers import Dossier
from hardwon.decisions.hashing import as_json, hash_of
from hardwon.decisions.memory import withdrawal
from hardwon.decisions.repository import advisories, reputation, tasks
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
    in_effect: bool = False
    """Where it comes from. Only central's word counts for it."""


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
        found.append(AdvisoryNews(advisory=kept.advisory, in_effect=kept.in_effect) if kept else None)
    for verifier in dict.fromkeys(event.ref for event in events if event.kind == "BALANCE_IMPORTED"):
        found += [BalanceNews(balance=balance) for balance in reputation.balances_of(session, verifier)]
    return [dump(record) for record in found if record]


def parse(context: Context, records: Iterable[Mapping[str, Any]]) -> list[Record]:
    """Checked, and redacted by this store's own rules. Feedback is left whole, for its signature to be checked."""
    parsed, scrub = [], Scrubber(context.redact)
    for n, given in enumerate(records, 1):
        with checks.validating(f"Record {n} is malformed"):
            record = _RECORD.validate_python(as_json(given, f"Record {n}"))
        if isinstance(record, Dossier):
            record = _scrubbed(_checked(record), scrub)
        elif isinstance(record, AdvisoryNews):
            record = replace(record, advisory=_scrubbed_advisory(record.advisory, scrub))
        parsed.append(record)
    return parsed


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
    task, decision = dossier.task, dossier.decision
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
    return replace(
        dossier,
        task=replace(task, inputs=inputs, error=scrub.note(task.error)),
        verdicts=[replace(verdict, reason=scrub.note(verdict.reason)) for verdict in dossier.verdicts],
        decision=decision,
        withdrawals=[replace(one, reason=scrub.note(one.reason)) for one in dossier.withdrawals],
    )


def _scrubbed_advisory(advisory: AdvisoryRow, scrub: Scrubber) -> AdvisoryRow:
    rejection = advisory.rejection and scrub.note(advisory.rejection)
    return replace(advisory, reason=scrub.note(advisory.reason), rejection=rejection)
