"""Writes down verdicts and decisions, each inside the transaction of an open task."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from datetime import datetime
from typing import Any

from hardwon.context import Context
from hardwon.db.session import Session, Transaction
from hardwon.decisions.deciding import claims, policies
from hardwon.decisions.deciding.quorum import Tally, Verdict, VerdictStatus, quality_earned, stability_earned, tally
from hardwon.decisions.deciding.requests import Candidate, reference_to
from hardwon.decisions.exceptions import CandidateRefused, NoQuorum
from hardwon.decisions.hashing import MILLISECOND, after, hash_of, to_ms
from hardwon.decisions.memory.bundles import ArtifactRef
from hardwon.decisions.repository import blacklist, decisions, tasks
from hardwon.decisions.repository.decisions import SPACE
from hardwon.decisions.repository.ends import known_against
from hardwon.decisions.results import Decision
from hardwon.decisions.rows import BlacklistRow, DecisionRow, TaskRow, VerdictRecord
from hardwon.decisions.secrecy import Scrubber
from hardwon.errors import Conflict, NotFound
from hardwon.ids import new_id
from hardwon.search.embedder import Vector
from hardwon.search.service import Entry


def admit(session: Session, task: TaskRow, candidate: Candidate, now: datetime) -> None:
    if candidate.candidate_hash in blacklist.hashes(session, task.question, now):
        raise CandidateRefused("The answer is blacklisted for these inputs. `hardwon blacklist list` shows since when.")
    verdict = policies.check(task.contract.options, candidate.output)
    if not verdict.passed:
        raise CandidateRefused(f"The answer fails {task.contract.options.policy}: {verdict.reason}.")


def count(task: TaskRow, heard: Mapping[str, VerdictRecord]) -> Tally:
    return _tally(task, {name: record.status for name, record in heard.items()})


def is_settled(task: TaskRow, heard: Mapping[str, VerdictRecord], asked: list[str], new: Mapping[str, Verdict]) -> bool:
    """Whether the outcome is the same whatever those who were asked and have not answered may say."""
    known = {name: record.status for name, record in heard.items() if name not in asked}
    known |= {name: policies.held_to_min_score(task.contract.options, given).status for name, given in new.items()}
    extremes: tuple[VerdictStatus, ...] = ("passed", "failed")
    return len({_tally(task, dict.fromkeys(asked, rest) | known).outcome for rest in extremes}) == 1


def _tally(task: TaskRow, statuses: Mapping[str, VerdictStatus]) -> Tally:
    contract = task.contract
    required = [statuses.get(name) for name in contract.required]
    return tally(statuses.values(), contract.quorum, len(contract.panel), required)


def record_verdicts(
    tx: Transaction, task: TaskRow, candidate_hash: str, verdicts: Mapping[str, Verdict], scrub: Scrubber
) -> dict[str, VerdictRecord]:
    """Returns all verdicts on the candidate. Only an inconclusive one can be replaced, and only while undecided."""
    heard = tasks.verdicts_on(tx, task, candidate_hash)
    before = count(task, heard).outcome
    for name, given in verdicts.items():
        verdict, earlier = policies.held_to_min_score(task.contract.options, given), heard.get(name)
        if earlier and (earlier.status != "inconclusive" or before != "undecided"):
            if earlier.status == verdict.status:
                continue
            raise Conflict(f"{name!r} has already judged this answer in task {task.task_id!r}: {earlier.status}.")
        heard[name] = VerdictRecord(
            epoch=task.epoch,
            candidate_hash=candidate_hash,
            verifier=name,
            status=verdict.status,
            score=float(bool(verdict.passed) if verdict.score is None else verdict.score),
            reason_codes=list(verdict.reason_codes),
            reason=scrub.note(verdict.reason),
            quality=0,
            stability=stability_earned(verdict.reason_codes) + (earlier.stability if earlier else 0),
            at=tx.now,
        )
        task.cost_units += task.contract.panel[name].cost_units
        task.verify_cost_units += task.contract.panel[name].cost_units
        said = {"verifier": name, "status": verdict.status, "reason_codes": verdict.reason_codes}
        tx.record("VERIFIER_RESULT_SUBMITTED", task.task_id, epoch=task.epoch, candidate_hash=candidate_hash, **said)
    outcome = count(task, heard).outcome
    heard = {name: replace(record, quality=quality_earned(record.status, outcome)) for name, record in heard.items()}
    tasks.put_verdicts(tx, task.key, list(heard.values()))
    if outcome == "rejected" and before != "rejected" and candidate_hash in task.offered:
        _reject_reuse(tx, task, candidate_hash, [record for record in heard.values() if record.status == "failed"])
    return heard


def _reject_reuse(tx: Transaction, task: TaskRow, candidate_hash: str, against: list[VerdictRecord]) -> None:
    codes = _codes(against)
    entry = BlacklistRow(
        id=new_id(),
        node=task.node,
        candidate_hash=candidate_hash,
        reason_codes=codes,
        at=tx.now,
        expires_at=after(tx.now, task.contract.options.blacklist_ttl_ms),
    )
    blacklist.add(tx, task, entry)
    task.reuse_rejections += 1
    source = decisions.get(tx, task.offered[candidate_hash])
    tx.record(
        "REUSE_REJECT_RECORDED",
        task.task_id,
        decision_ref=source and source.ref.to_wire(),
        candidate_hash=candidate_hash,
        reject_quorum_proof=sorted(f"reject-vote:{record.verifier}" for record in against),
        reason_codes=codes,
    )


def describe(task: TaskRow, heard: Mapping[str, VerdictRecord]) -> str:
    result = count(task, heard)
    others = [record for _, record in sorted(heard.items()) if record.status != "passed"]
    said = "".join(f"; {r.verifier} {r.status}" + (f" ({r.reason})" if r.reason else "") for r in others)
    lacking = [name for name in task.contract.required if name not in heard or heard[name].status != "passed"]
    vetoed = f", and no pass from the required {', '.join(lacking)}" if lacking else ""
    return f"{result.approvals} of the {result.quorum_threshold} approvals needed{vetoed}{said}"


def finalize(
    context: Context,
    tx: Transaction,
    task: TaskRow,
    candidate: Candidate,
    *,
    reused: bool,
    vector: Vector | None,
    scrub: Scrubber,
) -> Decision:
    admit(tx, task, candidate, tx.now)
    heard = tasks.verdicts_on(tx, task, candidate.candidate_hash)
    if count(task, heard).outcome != "approved":
        raise NoQuorum(f"Task {task.task_id!r} has no quorum for this answer: {describe(task, heard)}.")
    source, evidence = None, _evidence(tx, task, candidate, scrub)
    if reused:
        source = task.offered[candidate.candidate_hash]
        earlier = decisions.reusable_among(tx, [source], tx.now).get(source)
        if earlier is None:
            raise CandidateRefused("The decision was withdrawn while it was being verified. Explore instead.")
        evidence = evidence or earlier.decision.evidence
        task.source_subject = "" if earlier.subject == task.subject else earlier.subject
    row = _decision_row(tx, task, candidate, heard, source, evidence, scrub)
    embedder = "" if vector is None else context.search.embedder_name
    if decisions.put(tx, task, row, embedder=embedder) and vector is not None:
        context.search.put(tx, SPACE, [Entry(task.key, task.bucket, vector)])
    task.reused = reused
    claims.finish(task, "finalized", tx.now)
    seq = tx.record(
        "DECISION_FINALIZED",
        task.task_id,
        epoch=task.epoch,
        final_commit_hash=row.final_commit_hash,
        winning_candidate_hash=row.candidate_hash,
        quorum_result_json=row.quorum_result,
        reason_codes=row.reason_codes,
        evidence_digests=[ref.digest for ref in evidence],
        reused=reused,
    )
    # An offered guess reaches the executor only if the verifiers turn it down, which would be no fair trial.
    if task.guess and task.guess.use != "offered":
        task.guess = replace(task.guess, right=task.guess.candidate_hash == row.candidate_hash, seq=seq)
    return replace(decision_of(context, tx, task), output=candidate.output)


def decision_of(context: Context, session: Session, task: TaskRow) -> Decision:
    if decision := decisions.shown(session, task.key, context.now()):
        return decision
    raise NotFound(f"Task {task.task_id!r} has no decision: it is {task.state}.")


def _decision_row(
    tx: Transaction,
    task: TaskRow,
    candidate: Candidate,
    heard: Mapping[str, VerdictRecord],
    source: str | None,
    evidence: list[ArtifactRef],
    scrub: Scrubber,
) -> DecisionRow:
    options, result = task.contract.options, count(task, heard)
    kept, secret = scrub.output(candidate.output)
    details: dict[str, Any] = {
        name: {"status": r.status, "score": r.score, "reason_codes": r.reason_codes, "reason": r.reason}
        for name, r in sorted(heard.items())
    }
    return DecisionRow(
        task_id=task.task_id,
        epoch=task.epoch,
        final_commit_hash=hash_of([task.key, task.epoch, task.question, candidate.candidate_hash, to_ms(tx.now)]),
        candidate_hash=candidate.candidate_hash,
        output=kept,
        secret=secret,
        source=source,
        quorum_result={
            "approvals": result.approvals,
            "rejects": result.rejects,
            "inconclusive": result.inconclusive,
            "quorum_threshold": result.quorum_threshold,
            "reveal_voter_count": result.approvals + result.rejects,
        },
        reason_codes=_codes(record for record in heard.values() if record.status == "passed"),
        reason_details={
            "status": "FINALIZED",
            "verdicts": details,
            **known_against(tx, task.question, candidate.candidate_hash),
        },
        evidence=evidence,
        finalized_at=tx.now,
        window_end_at=tx.now + options.window_ms * MILLISECOND,
        expires_at=after(tx.now, options.ttl_ms),
    )


def _evidence(tx: Transaction, task: TaskRow, candidate: Candidate, scrub: Scrubber) -> list[ArtifactRef]:
    inline = [reference_to(e.content.encode(), e.mime, tx.now, task.node) for e in candidate.evidence_inline]
    return [*(scrub.reference(ref) for ref in candidate.evidence_refs), *inline]


def _codes(records: Iterable[VerdictRecord]) -> list[int]:
    return sorted({code for record in records for code in record.reason_codes})
