"""Finds earlier decisions for a question."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import reduce
from typing import Any

from hardwon.context import Context
from hardwon.db.session import Session
from hardwon.decisions import checks
from hardwon.decisions.deciding import policies, verifiers
from hardwon.decisions.deciding.requests import Stage
from hardwon.decisions.hashing import as_json, hash_of
from hardwon.decisions.memory import bundles
from hardwon.decisions.memory.bundles import SeedBundle, SeedHit
from hardwon.decisions.memory.similarity import closeness, text_of, words_of
from hardwon.decisions.options import Contract, Options, Seat, parse_options
from hardwon.decisions.repository import advisories, blacklist, decisions, lookups, tasks
from hardwon.decisions.repository.decisions import SPACE, Found
from hardwon.decisions.rows import DecisionRow, LookupRecord, bucket, question_key
from hardwon.decisions.secrecy import Scrubber
from hardwon.ids import new_id
from hardwon.search.embedder import Vector

MAX_SIMILAR_HINT = 0.99
"""Only an Exact hit has a hint of 1: two texts can embed alike and still differ."""
_NEAREST = (16, 256)
"""The second, wider search is for when repeats and dead decisions fill the first."""


@dataclass(frozen=True)
class Question:
    task_type: str
    inputs: Any
    subject: str
    input_digest: str
    options: Options
    panel: dict[str, Seat]

    @property
    def key(self) -> str:
        return question_key(self.task_type, self.subject, self.input_digest)


def pose(
    task_type: str, inputs: Any, subject: str | None, panel: verifiers.Panel, keywords: Mapping[str, Any]
) -> Question:
    options = parse_options(keywords)
    policies.validate(options)
    plain = as_json(inputs, "The inputs")
    name = checks.name(task_type, "A task type")
    return Question(name, plain, checks.subject_digest(subject), hash_of(plain), options, verifiers.seats(panel))


def contract_for(session: Session, question: Question) -> Contract:
    tunings = advisories.tunings(session, question.options.policy, question.task_type)
    return Contract.of(reduce(Options.tuned, (changes for _, changes in tunings), question.options), question.panel)


@dataclass(frozen=True)
class Findings:
    contract: Contract
    blacklist: list[str]
    exact: list[Found]
    """Those that fit in the bundle, newest first."""
    bundle: SeedBundle | None
    vector: Vector | None = None

    @property
    def hits(self) -> list[SeedHit]:
        return self.bundle.hits if self.bundle else []

    @property
    def stage(self) -> Stage:
        """The stage of exploring."""
        return "DIVERGE_MODE" if self.blacklist else "EXPLORE"


def find(context: Context, question: Question) -> Findings:
    """Exact hits if there are any, which costs no embedding; else Similar ones."""
    with context.read() as session:
        asked = Contract.of(question.options, question.panel)
        found, maybe_tuned, maybe_barred = decisions.exact(session, question.key, asked, context.now(), _NEAREST[0])
        contract = contract_for(session, question) if maybe_tuned else asked
        if maybe_tuned and contract.terms != asked.terms:
            found = decisions.exact(session, question.key, contract, context.now(), _NEAREST[0]).found
        barred = blacklist.hashes(session, question.key, context.now()) if maybe_barred else []
    newest: dict[str, Found] = {}
    for one in found:
        newest.setdefault(one.decision.candidate_hash, one)
    bundle = _pack(question, contract, [_hit(one.decision, None) for one in newest.values()], barred)
    if bundle is None or not bundle.hits:
        return find_similar(context, question, contract, barred)
    packed = [hit.decision_ref for hit in bundle.hits]
    return Findings(contract, barred, [one for one in newest.values() if one.decision.ref in packed], bundle)


def find_similar(context: Context, question: Question, contract: Contract, barred: list[str]) -> Findings:
    redacted = Scrubber(context.redact).value(question.inputs)
    findings, hits = Findings(contract, barred, [], None, embed(context, redacted)), []
    if findings.vector is not None:
        with context.read() as session:
            near = _near(context, session, question, findings, findings.vector)
            theirs = tasks.inputs_of(session, [one.key for one, _ in near]) if len(near) > 1 else {}
        words = words_of(redacted)
        near.sort(key=lambda pair: closeness(pair[1], words, words_of(theirs.get(pair[0].key))), reverse=True)
        hits = [_hit(one.decision, similarity) for one, similarity in near]
    return replace(findings, bundle=_pack(question, contract, hits, barred))


def embed(context: Context, redacted_inputs: Any) -> Vector | None:
    vectors = context.search.try_embed([text_of(redacted_inputs)])
    return None if vectors is None else vectors[0]


def _near(
    context: Context, session: Session, question: Question, findings: Findings, vector: Vector
) -> list[tuple[Found, float]]:
    """Live decisions above the threshold, newest first, one for each question and answer."""
    exact = (question.key, findings.contract.terms)
    for k in _NEAREST:
        nearest = context.search.nearest(session, SPACE, [bucket(question.task_type, question.subject)], vector, k)
        near = {key: score for key, score in nearest.items() if score >= findings.contract.options.min_similarity}
        live = decisions.reusable_among(session, list(near), context.now()) if near else {}
        distinct: dict[tuple[str, str], Found] = {}
        for one in sorted(live.values(), key=lambda one: (one.decision.finalized_at, one.key), reverse=True):
            answer = one.decision.candidate_hash
            if answer not in findings.blacklist and (one.question, one.terms) != exact:
                distinct.setdefault((one.question, answer), one)
        if len(near) < k or len(distinct) >= bundles.MAX_HITS:
            break
    return [(one, near[one.key]) for one in distinct.values()]


def record(
    context: Context, question: Question, findings: Findings, task_id: str | None = None, reuse_applied: bool = False
) -> None:
    row = LookupRecord(
        id=new_id(),
        node=context.db.node,
        task_id=task_id,
        task_type=question.task_type,
        subject=question.subject,
        input_digest=question.input_digest,
        exact_hit_count=len(findings.exact),
        similar_hit_count=len(findings.hits) - len(findings.exact),
        hits_digest=bundles.hits_digest(findings.hits),
        reuse_applied=reuse_applied,
        at=context.now(),
    )
    with context.append() as session:
        lookups.add(session, row)


def _hit(decision: DecisionRow, similarity: float | None) -> SeedHit:
    return SeedHit(
        hit_type="Exact" if similarity is None else "Similar",
        decision_ref=decision.ref,
        reuse_payload=decision.output,
        evidence_digests=decision.evidence,
        reason_codes_summary={"reason_codes": decision.reason_codes},
        confidence_hint=1.0 if similarity is None else min(round(similarity, 4), MAX_SIMILAR_HINT),
    )


def _pack(question: Question, contract: Contract, hits: list[SeedHit], barred: list[str]) -> SeedBundle | None:
    claims = [f"policy:{contract.options.policy}:{contract.options.policy_version}", f"task_type:{question.task_type}"]
    return bundles.pack(hits, claims, barred)
