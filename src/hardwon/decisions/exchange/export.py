"""The knowledge export: WattSwarm's nine lists for other tools, and hardwon's own records for a lossless import."""

import hashlib
from collections import Counter
from collections.abc import Sequence
from datetime import date, datetime, timedelta
from decimal import Decimal
from typing import Any

from hardwon.db.session import Session
from hardwon.decisions import codes
from hardwon.decisions.codes import ReasonCode
from hardwon.decisions.deciding import policies
from hardwon.decisions.exchange import dossiers, transfer
from hardwon.decisions.exchange.dossiers import Dossier
from hardwon.decisions.exchange.transfer import AdvisoryNews, BalanceNews, LookupNews
from hardwon.decisions.hashing import compact, hash_of_record, to_ms
from hardwon.decisions.memory import metrics
from hardwon.decisions.memory.withdrawal import status_after
from hardwon.decisions.repository import advisories, lookups, reputation, tasks
from hardwon.decisions.rows import AdvisoryRow, Balance, DecisionRow, LookupRecord
from hardwon.errors import InvalidInput

FORMAT = 1
Row = dict[str, Any]

_FAULTS = {
    "timeout": {ReasonCode.EVIDENCE_TIMEOUT, ReasonCode.TASK_TIMEOUT},
    "crash": {ReasonCode.RUNTIME_CRASH},
    "invalid_output": {ReasonCode.INVALID_OUTPUT},
}


def export(session: Session, task_type: str | None, task_id: str | None) -> dict[str, Any]:
    if (task_type is None) == (task_id is None):
        raise InvalidInput("provide exactly one of task_type or task_id")
    keys = tasks.keys(session, task_type=task_type, task_id=task_id)
    loaded = (dossier for key in keys if (dossier := dossiers.load(session, key)))
    found = sorted(loaded, key=lambda one: (one.task.started_at, one.task.task_id))
    asked = lookups.listed(session, None, task_type=task_type, task_id=task_id)
    advice, balances = [], []
    if task_type is not None:
        advice = [one for one, _ in advisories.listed(session, None) if one.task_type in (None, task_type)]
        balances = reputation.balances_of(session)
    records: list[transfer.Record] = [
        *found,
        *(LookupNews(lookup=one) for one in asked),
        *(AdvisoryNews(advisory=one) for one in advice),
        *(BalanceNews(balance=one) for one in balances),
    ]
    return {
        **({"task_id": task_id} if task_type is None else {"task_type": task_type}),
        "decision_memory": [_decision(one, one.decision) for one in found if one.decision],
        "evidence_summary": _evidence([one.decision for one in found if one.decision]),
        "runtime_metrics": _metrics([one for one in found if one.task.latency_ms is not None]),
        "task_settlement": [_settlement(one, one.decision) for one in found if one.decision],
        "task_cost_reports": [_costs(one) for one in found],
        "reputation_state": _reputation(found, balances),
        "knowledge_lookups": [_lookup(one) for one in asked],
        "advisory_state": [_advisory(one) for one in advice],
        "unknown_reason_observations": [row for one in found for row in _unknown_codes(one)],
        "hardwon": {"format": FORMAT, "records": [transfer.dump(record) for record in records]},
    }


def _text(value: Any) -> str:
    return compact(value).decode()


def _ms(moment: datetime | None) -> int | None:
    return None if moment is None else to_ms(moment)


def _decision(dossier: Dossier, decision: DecisionRow) -> Row:
    task, contract = dossier.task, dossier.task.contract
    return {
        "task_id": task.task_id,
        "epoch": decision.epoch,
        "final_commit_hash": decision.final_commit_hash,
        "finalized_at": to_ms(decision.finalized_at),
        "winning_candidate_hash": decision.candidate_hash,
        "output_digest": decision.candidate_hash,
        "result_summary": _text(decision.output),
        "quorum_result_json": _text(decision.quorum_result),
        "reason_codes_json": _text(decision.reason_codes),
        "reason_details": _text(decision.reason_details),
        "policy_snapshot_digest": hash_of_record(policies.binding(contract.options)),
        "task_type": task.task_type,
        "input_digest": task.input_digest,
        "output_schema_digest": contract.output_schema_digest,
        "policy_id": contract.options.policy,
        "policy_params_digest": contract.policy_params_digest,
        "subject": task.subject or None,
        "status": status_after(dossier.withdrawals),
    }


def _evidence(decisions: Sequence[DecisionRow]) -> list[Row]:
    rows: dict[str, Row] = {}
    for decision in decisions:
        for ref in decision.evidence:
            first = {
                "cid": ref.digest,
                "mime": ref.mime,
                "size_bytes": ref.size_bytes,
                "source_hint_digest": hashlib.sha256(ref.uri.encode()).hexdigest(),
                "added_at": to_ms(decision.finalized_at),
                "availability_confirmations_count": 0,
            }
            rows.setdefault(ref.digest, first)["availability_confirmations_count"] += 1
    return list(reversed(rows.values()))


def _metrics(finished: Sequence[Dossier]) -> list[Row]:
    days: dict[date, list[Dossier]] = {}
    for dossier in finished:
        days.setdefault(dossier.task.started_at.date(), []).append(dossier)
    return [_day(group) for group in reversed(days.values())]


def _day(found: Sequence[Dossier]) -> Row:
    """One UTC day's metrics, under hardwon's names and WattSwarm's. A sample is a task."""
    done = [dossier.task for dossier in found]
    (day,) = metrics.by_window(done, done[0].task_type, timedelta(days=1))
    against = [{code for v in one.verdicts if v.status != "passed" for code in v.reason_codes} for one in found]
    faults = {name: sum(not seen.isdisjoint(kind) for seen in against) for name, kind in _FAULTS.items()}
    costs = [task.cost_units for task in done if task.state == "finalized"]
    return {
        **vars(day),
        "runtime_id": "hardwon",
        "profile_id": "default",
        "window_start": _ms(day.window_start),
        "window_end": _ms(day.window_end),
        "sample_count": day.tasks,
        "finalize_count": day.finalized,
        "finalize_rate": metrics.rate(day.finalized, day.tasks),
        "expired_rate": metrics.rate(day.tasks - day.finalized, day.tasks),
        "median_latency_ms": day.p50_latency_ms,
        "time_to_finality_p50": day.p50_latency_ms,
        "time_to_finality_p95": day.p95_latency_ms,
        **{f"{name}_count": count for name, count in faults.items()},
        **{f"{name}_rate": metrics.rate(count, day.tasks) for name, count in faults.items()},
        "da_fetch_fail_rate": metrics.rate(faults["timeout"], day.tasks),
        "reject_reason_distribution": _text(Counter(str(code) for seen in against for code in seen)),
        "cost_units_per_finalized_task_p50": metrics.nearest_rank(costs, 50),
        "cost_units_per_finalized_task_p95": metrics.nearest_rank(costs, 95),
        "verify_cost_ratio": metrics.rate(sum(task.verify_cost_units for task in done), day.cost_units),
        "invalid_event_reject_count": 0,  # these two are always 0 in WattSwarm's export too
        "fork_prevented_count": 0,
    }


def _settlement(dossier: Dossier, decision: DecisionRow) -> Row:
    settled = dossier.settlement
    bad_at = to_ms(settled.at) if settled and settled.outcome == "BAD" else None
    paid_at = to_ms(settled.at) if settled and settled.outcome != "BAD" else None
    return {
        "task_id": decision.task_id,
        "epoch": decision.epoch,
        "finalized_at": to_ms(decision.finalized_at),
        "window_end_at": to_ms(decision.window_end_at),
        "bad_feedback_exists": int(bad_at is not None),
        "bad_feedback_at": bad_at,
        "implicit_settled": int(paid_at is not None),
        "implicit_settled_at": paid_at,
    }


def _costs(dossier: Dossier) -> Row:
    task = dossier.task
    rest_ms = max(0, (task.latency_ms or 0) - task.explore_ms - task.verify_ms)
    stages = {"explore": task.cost_units - task.verify_cost_units, "verify": task.verify_cost_units, "finalize": 0}
    return {
        "task_id": task.task_id,
        "epoch": task.epoch,
        "cost_units_by_stage_json": _text(stages),
        "latency_by_stage_json": _text(
            {"explore_ms": task.explore_ms, "verify_ms": task.verify_ms, "finalize_ms": rest_ms}
        ),
        "evidence_fetch_bytes": 0,
        "events_emitted_count": None,
        "cache_hit_rate": float(task.reused),
    }


def _reputation(found: Sequence[Dossier], balances: Sequence[Balance]) -> list[Row]:
    """What was earned in the exported tasks, so that nothing of other tasks shows."""
    earnings: list[tuple[Any, datetime]] = [(one, one.at) for one in balances]
    for dossier in found:
        earnings += [(verdict, verdict.at) for verdict in dossier.verdicts]
        if settled := dossier.settlement:
            earnings += [(payment, settled.at) for payment in settled.payments]
    quality, stability, last = Counter[str](), Counter[str](), {}
    for earned, at in sorted(earnings, key=lambda pair: pair[1]):
        quality[earned.verifier] += earned.quality
        stability[earned.verifier] += earned.stability
        last[earned.verifier] = to_ms(at)
    return [
        {
            "runtime_id": name,
            "profile_id": "default",
            **_score("stability_reputation", stability[name]),
            **_score("quality_reputation", quality[name]),
            "last_updated_at": last[name],
        }
        for name in sorted(last)
    ]


def _score(name: str, units: int) -> Row:
    return {name: units, f"{name}_units": units, f"{name}_decimal": f"{Decimal(units).scaleb(-4):.4f}"}


def _lookup(lookup: LookupRecord) -> Row:
    return {
        "task_id": lookup.task_id,
        "task_type": lookup.task_type,
        "input_digest": lookup.input_digest,
        "lookup_time": to_ms(lookup.at),
        "hit_count": lookup.exact_hit_count + lookup.similar_hit_count,
        "exact_hit_count": lookup.exact_hit_count,
        "similar_hit_count": lookup.similar_hit_count,
        "hits_digest": lookup.hits_digest,
        "reuse_applied": int(lookup.reuse_applied),
    }


def _advisory(advisory: AdvisoryRow) -> Row:
    return {
        "advisory_id": advisory.advisory_id,
        "policy_id": advisory.policy_id,
        "suggested_policy_hash": advisory.suggested_policy_hash,
        "status": advisory.status,
        "created_at": to_ms(advisory.created_at),
        "approved_by": advisory.admin_node_id,
        "approved_at": _ms(advisory.approved_at),
        "applied_policy_hash": advisory.suggested_policy_hash if advisory.applied_at else None,
        "applied_at": _ms(advisory.applied_at),
    }


def _unknown_codes(dossier: Dossier) -> list[Row]:
    return [
        {
            "task_id": dossier.task.task_id,
            "unknown_reason_code": code,
            "peer_protocol_version": "0.1.0",
            "local_protocol_version": "0.1.0",
            "author_node_id": verdict.verifier,
            "observed_at": to_ms(verdict.at),
        }
        for verdict in dossier.verdicts
        for code in verdict.reason_codes
        if code not in codes.KNOWN
    ]
