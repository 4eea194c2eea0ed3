"""Deciding one step at a time, for callers that run their own loop."""

from typing import Any

from hardwon.context import Context
from hardwon.decisions import checks
from hardwon.decisions.deciding import claims, ledger
from hardwon.decisions.deciding.claims import BY_STEPS
from hardwon.decisions.deciding.quorum import Tally, Verdict
from hardwon.decisions.deciding.requests import Candidate, as_candidate
from hardwon.decisions.deciding.verifiers import as_verdict
from hardwon.decisions.hashing import ms_between
from hardwon.decisions.memory import lookup, neighbours
from hardwon.decisions.memory.bundles import SeedHit
from hardwon.decisions.memory.lookup import Matches
from hardwon.decisions.memory.questions import Question
from hardwon.decisions.repository import tasks
from hardwon.decisions.results import Decision, OpenTask
from hardwon.decisions.rows import TaskRow, task_key
from hardwon.decisions.secrecy import Scrubber
from hardwon.errors import Conflict, InvalidInput


def begin(context: Context, task_id: str, question: Question) -> OpenTask:
    started_at, matches = context.now(), lookup.find(context, question, task_id)
    draft = claims.draft(context, task_id, question, matches, started_at)
    with context.write() as tx:
        if done := claims.decided(tx, context.db.node, task_id, question):
            decision, quorum = ledger.decision_of(context, tx, done), done.contract.quorum
            return OpenTask(
                task_id=task_id, stage="DECIDE", seed_bundle=None, quorum_threshold=quorum, decision=decision
            )
        claims.claim(tx, question, draft, BY_STEPS)
        task, hold = tasks.get_with_hold(tx, draft.key)
    if task is None or hold.holder != BY_STEPS:
        raise Conflict(f"Task {task_id!r} is being decided elsewhere. Ask again when that is done.")
    offered = _still_offered(task, matches)
    lookup.record(context, question, matches, task_id, bool(offered))
    if matches.exact and not offered:
        matches = lookup.find_similar(context, question, matches.contract, matches.blacklist)
    return _opened(task, matches, offered)


def _still_offered(task: TaskRow, matches: Matches) -> list[SeedHit]:
    """A repeated `begin` finds the task open, with the offers that it had then."""
    refs = [one.decision.ref for one in matches.exact or matches.offers if one.decision.candidate_hash in task.offered]
    return [hit for hit in matches.hits if hit.decision_ref in refs]


def _opened(task: TaskRow, matches: Matches, offered: list[SeedHit]) -> OpenTask:
    bundle = matches.bundle
    if bundle and offered:
        bundle = bundle.model_copy(update={"hits": offered})
    stage = "DECIDE" if offered else matches.stage
    return OpenTask(
        task_id=task.task_id, stage=stage, seed_bundle=bundle, quorum_threshold=task.contract.quorum, decision=None
    )


def record_verdict(context: Context, task_id: str, output: Any, verifier: str, answer: bool | Verdict) -> Tally:
    candidate, verdict = as_candidate(output), as_verdict(answer)
    answer_hash = candidate.candidate_hash
    with claims.holding(context, task_id, BY_STEPS) as (tx, task):
        if verifier not in task.contract.panel:
            raise InvalidInput(f"Task {task_id!r} has no verifier {verifier!r}, only {', '.join(task.contract.panel)}.")
        if not tasks.verdicts_on(tx, task, answer_hash):
            ledger.admit(tx, task, candidate, tx.now)
            task.reuse_attempts += answer_hash in task.offered
            task.executor_calls += answer_hash not in task.offered
        heard = ledger.record_verdicts(tx, task, answer_hash, {verifier: verdict}, Scrubber(context.redact))
        return ledger.count(task, heard)


def finalize(context: Context, task_id: str, output: Any) -> Decision:
    candidate = as_candidate(output)
    with context.read() as session:
        known = tasks.get(session, task_key(context.db.node, task_id))
    wanted = known and known.state == "open" and not _is_reuse(context, known, candidate)
    probe = neighbours.probe(context, known.task_type, known.pool, known.inputs) if known and wanted else None
    vector = probe.to_store if probe else None
    try:
        with claims.holding(context, task_id, BY_STEPS) as (tx, task):
            reused, scrub = _is_reuse(context, task, candidate), Scrubber(context.redact)
            return ledger.finalize(context, tx, task, candidate, reused=reused, vector=vector, scrub=scrub)
    except claims.NotHeld:
        with context.read() as session:
            task = tasks.require(session, task_id, context.db.node)
            decision = ledger.decision_of(context, session, task) if task.state == "finalized" else None
        if decision and decision.candidate_hash == candidate.candidate_hash:
            return decision
        raise


def abandon(context: Context, task_id: str, reason: str) -> None:
    error = Scrubber(context.redact).note(checks.reason(reason))
    with claims.holding(context, task_id, BY_STEPS) as (tx, task):
        claims.fail(tx, task, error or "abandoned")


def _is_reuse(context: Context, task: TaskRow, candidate: Candidate) -> bool:
    in_time = ms_between(task.started_at, context.now()) <= task.contract.options.reuse_verify_time_ms
    return in_time and candidate.candidate_hash in task.offered
