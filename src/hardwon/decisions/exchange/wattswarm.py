"""Reads WattSwarm's export into hardwon's records, as far as it goes."""

from collections.abc import Callable, Mapping
from datetime import datetime
from typing import Annotated, Any

from pydantic import BaseModel, BeforeValidator, Json, ValidationError

from hardwon.decisions.checks import Name
from hardwon.decisions.exchange import transfer
from hardwon.decisions.exchange.dossiers import Dossier
from hardwon.decisions.hashing import MILLISECOND, from_ms, hash_of
from hardwon.decisions.options import Contract, Options
from hardwon.decisions.rows import (
    AdvisoryRow,
    AdvisoryStatus,
    Balance,
    DecisionRow,
    LookupRecord,
    Natural,
    Settlement,
    TaskRow,
    Units,
    Withdrawal,
)
from hardwon.errors import InvalidInput
from hardwon.ids import digest
from hardwon.settings import explain

NODE = "wattswarm"
_UNREAD = {
    "evidence_summary": "they do not say which decision they support",
    "runtime_metrics": "hardwon computes metrics from tasks",
    "task_cost_reports": "their costs and latencies are counts of events",
    "unknown_reason_observations": "their verdicts are not in the export",
}
LISTS = ("decision_memory", "task_settlement", "reputation_state", "knowledge_lookups", "advisory_state", *_UNREAD)


def _moment(milliseconds: object) -> datetime:
    if not (isinstance(milliseconds, int) and 0 <= milliseconds < 2**47):
        raise ValueError("not a time in milliseconds")
    return from_ms(milliseconds)


Ms = Annotated[datetime, BeforeValidator(_moment)]


class _Decision(BaseModel):
    task_id: Name
    epoch: Natural
    final_commit_hash: str
    finalized_at: Ms
    winning_candidate_hash: str
    output_digest: str
    result_summary: Json[Any]
    quorum_result_json: Json[dict[str, Any]]
    reason_codes_json: Json[list[int]]
    reason_details: Json[dict[str, Any]]
    task_type: Name
    input_digest: str
    output_schema_digest: str
    policy_id: Name
    policy_params_digest: str
    # These two are in hardwon's own lists, which someone may have cut loose from its records.
    subject: str | None = None
    status: str = "active"


class _Settlement(BaseModel):
    task_id: str
    epoch: int
    window_end_at: Ms
    bad_feedback_exists: bool
    bad_feedback_at: Ms | None = None
    implicit_settled_at: Ms | None = None


class _Reputation(BaseModel):
    runtime_id: str
    profile_id: str
    stability_reputation: Units
    quality_reputation: Units
    last_updated_at: Ms


class _Lookup(BaseModel):
    task_id: Name | None
    task_type: Name
    input_digest: str
    lookup_time: Ms
    exact_hit_count: Natural
    similar_hit_count: Natural
    hits_digest: str
    reuse_applied: bool


class _Advisory(BaseModel):
    advisory_id: Name
    policy_id: Name
    suggested_policy_hash: str
    status: AdvisoryStatus
    created_at: Ms
    approved_by: str | None = None
    approved_at: Ms | None = None
    applied_at: Ms | None = None


def read(document: Mapping[str, Any]) -> tuple[list[dict[str, Any]], list[str]]:
    """The records, and what had to be skipped."""
    skipped = [f"the rows of {name}: {why}" for name, why in _UNREAD.items() if document.get(name)]

    def each(name: str, convert: Callable[[Any], Any]) -> list[Any]:
        rows, converted = document.get(name) or [], []
        if not isinstance(rows, list):
            raise InvalidInput(f"{name} should be a list of rows. Export the file again.")
        for n, row in enumerate(rows, 1):
            try:
                converted.append(convert(row))
            except (ValidationError, InvalidInput) as error:
                skipped.append(f"{name}, row {n}: {explain(error) if isinstance(error, ValidationError) else error}")
        return converted

    # Unlike a row of the other lists, a lost settlement could bring a BAD answer back.
    before = len(skipped)
    settled = {(row.task_id, row.epoch): row for row in each("task_settlement", _Settlement.model_validate)}
    if len(skipped) > before:
        raise InvalidInput(f"{skipped[-1]}. Mend or remove the row.")
    records = [
        *each("decision_memory", lambda row: _dossier(row, settled)),
        *each("reputation_state", lambda row: _balance(_Reputation.model_validate(row))),
        *each("knowledge_lookups", lambda row: _lookup(_Lookup.model_validate(row))),
        *each("advisory_state", lambda row: _advisory(_Advisory.model_validate(row))),
    ]
    return [transfer.dump(record) for record in records], skipped


def _dossier(given: Any, settlements: Mapping[tuple[str, int], _Settlement]) -> Dossier:
    if isinstance(given, Mapping) and not given.get("winning_candidate_hash"):
        raise InvalidInput("the task failed or expired, and has no winner")
    row = _Decision.model_validate(given)
    if hash_of(row.result_summary) != row.output_digest:
        raise InvalidInput("result_summary is not the output that output_digest names")
    if row.status != "active":
        raise InvalidInput(f"the decision is {row.status}")
    settled = settlements.get((row.task_id, row.epoch))
    options = Options(policy=row.policy_id)
    digests = {"output_schema_digest": row.output_schema_digest, "policy_params_digest": row.policy_params_digest}
    task = TaskRow(
        task_id=row.task_id,
        node=NODE,
        task_type=row.task_type,
        subject=row.subject or "",
        input_digest=row.input_digest,
        inputs=None,
        contract=Contract(options=options, panel={}, **digests),
        state="finalized",
        epoch=row.epoch,
        revision=row.epoch,
        started_at=row.finalized_at,
        finished_at=row.finalized_at,
    )
    decision = DecisionRow(
        task_id=row.task_id,
        epoch=row.epoch,
        final_commit_hash=row.final_commit_hash,
        candidate_hash=row.output_digest,
        output=row.result_summary,
        secret=False,
        source=None,
        quorum_result=row.quorum_result_json,
        reason_codes=row.reason_codes_json,
        reason_details=row.reason_details,
        evidence=[],
        finalized_at=row.finalized_at,
        window_end_at=settled.window_end_at if settled else row.finalized_at + options.window_ms * MILLISECOND,
        expires_at=None,
    )
    settlement = _settlement(settled) if settled else None
    bad = [settlement] if settlement and settlement.outcome == "BAD" else []
    withdrawals = [Withdrawal(node=NODE, status="withdrawn", reason="BAD feedback", at=one.at) for one in bad]
    return Dossier(task=task, decision=decision, settlement=settlement, withdrawals=withdrawals)


def _settlement(row: _Settlement) -> Settlement | None:
    """Without payments: the export's reputation already includes them."""
    if row.bad_feedback_exists:
        return Settlement(
            node=NODE, outcome="BAD", at=row.bad_feedback_at or row.window_end_at, feedback=None, payments=[]
        )
    if row.implicit_settled_at:
        return Settlement(node=NODE, outcome="QUIET", at=row.implicit_settled_at, feedback=None, payments=[])
    return None


def _balance(row: _Reputation) -> transfer.Record:
    scores = {"quality": row.quality_reputation, "stability": row.stability_reputation}
    verifier = f"{row.runtime_id}/{row.profile_id}"
    return transfer.BalanceNews(balance=Balance(node=NODE, verifier=verifier, at=row.last_updated_at, **scores))


def _lookup(row: _Lookup) -> transfer.Record:
    same = row.model_dump(exclude={"lookup_time"})
    lookup = LookupRecord(id=digest(row.model_dump()), node=NODE, subject="", at=row.lookup_time, **same)
    return transfer.LookupNews(lookup=lookup)


def _advisory(row: _Advisory) -> transfer.Record:
    advisory = AdvisoryRow(
        **row.model_dump(exclude={"approved_by"}),
        node=NODE,
        task_type=None,
        changes={},
        reason="Imported from WattSwarm, whose export holds neither the reason nor the parameters.",
        author="operator",
        admin_node_id=row.approved_by,
    )
    return transfer.AdvisoryNews(advisory=advisory)
