"""Finds earlier decisions for a question."""

from dataclasses import dataclass, field, replace
from typing import Any

from hardwon.context import Context
from hardwon.decisions.deciding.requests import Stage
from hardwon.decisions.memory import bundles, guessing, neighbours
from hardwon.decisions.memory.bundles import SeedBundle, SeedHit
from hardwon.decisions.memory.neighbours import Neighbour, Probe
from hardwon.decisions.memory.questions import Question, contract_for
from hardwon.decisions.memory.similarity import closeness, words_of
from hardwon.decisions.options import Contract
from hardwon.decisions.repository import blacklist, decisions, lookups, tasks
from hardwon.decisions.repository.decisions import Precedent
from hardwon.decisions.rows import DecisionRow, LookupRecord, SimilarAnswer
from hardwon.decisions.secrecy import Scrubber
from hardwon.ids import new_id

MAX_SIMILAR_HINT = 0.99
"""Only an Exact hit has a hint of 1: two texts can embed alike and still differ."""
_MOST_EXACT = 16


@dataclass(frozen=True)
class Matches:
    contract: Contract
    blacklist: list[str]
    bundle: SeedBundle | None = None
    exact: list[Precedent] = field(default_factory=list)
    """Those that fit in the bundle, newest first."""
    offers: list[Precedent] = field(default_factory=list)
    """What goes straight to the verifiers. These are the bundle's first hits."""
    probe: Probe | None = None
    guess: SimilarAnswer | None = None

    @property
    def hits(self) -> list[SeedHit]:
        return self.bundle.hits if self.bundle else []

    @property
    def stage(self) -> Stage:
        """The stage of exploring."""
        return "DIVERGE_MODE" if self.blacklist else "EXPLORE"


def find(context: Context, question: Question, task_id: str | None = None) -> Matches:
    """Exact hits if there are any, which costs no embedding; else Similar ones, and for a task, perhaps a guess."""
    with context.read() as session:
        asked, now = Contract.of(question.options, question.panel), context.now()
        found, maybe_tuned, maybe_barred = decisions.exact(session, question.key, asked, now, _MOST_EXACT)
        contract = contract_for(session, question) if maybe_tuned else asked
        if maybe_tuned and contract.terms != asked.terms:
            found = decisions.exact(session, question.key, contract, now, _MOST_EXACT).found
        barred = blacklist.hashes(session, question.key, now) if maybe_barred else []
    newest: dict[str, Precedent] = {}
    for one in found:
        newest.setdefault(one.decision.candidate_hash, one)
    inputs = Scrubber(context.redact).value(question.inputs) if found and contract.options.seed_inputs else None
    bundle = _pack(question, contract, [_hit(one.decision, None, inputs) for one in newest.values()], barred)
    if bundle is None or not bundle.hits:
        return find_similar(context, question, contract, barred, task_id)
    packed = [hit.decision_ref for hit in bundle.hits]
    exact = [one for one in newest.values() if one.decision.ref in packed]
    return Matches(contract, barred, bundle, exact, exact[: contract.reuse_allowance])


def find_similar(
    context: Context, question: Question, contract: Contract, barred: list[str], task_id: str | None = None
) -> Matches:
    options, exact = contract.options, (question.key, contract.terms)
    redacted = Scrubber(context.redact).value(question.inputs)
    probe = neighbours.probe(context, question.task_type, question.pool, redacted)
    if probe is None:
        return Matches(contract, barred, _pack(question, contract, [], barred))

    def admits(one: Precedent) -> bool:
        return one.decision.candidate_hash not in barred and (one.question, one.terms) != exact

    guesses = task_id is not None and bool(options.max_wrong_reuse) and not barred
    wanted, words = guessing.NEIGHBOURS if guesses else bundles.MAX_HITS, words_of(probe.text)
    near = neighbours.around(context, probe, options.min_similarity, wanted, admits)
    near.sort(key=lambda one: closeness(one.similarity, words, words_of(one.text)), reverse=True)
    matches = Matches(contract, barred, probe=probe)
    if guesses and task_id:
        matches = _with_guess(context, question, matches, near, task_id)
        near.sort(key=lambda one: one.precedent not in matches.offers)
    bundle = _pack(question, contract, [_similar_hit(context, question, contract, one) for one in near], barred)
    packed = [hit.decision_ref for hit in bundle.hits] if bundle else []
    return replace(matches, bundle=bundle, offers=[one for one in matches.offers if one.decision.ref in packed])


def _with_guess(context: Context, question: Question, matches: Matches, near: list[Neighbour], task_id: str) -> Matches:
    assert matches.probe
    contract = matches.contract
    alike = [one for one in near if one.precedent.terms == contract.terms]
    favourite = guessing.favourite_among(alike, matches.probe.text, contract.options.min_similarity)
    if favourite is None or (guess := guessing.guess(context, question, contract, favourite, task_id)) is None:
        return matches
    return replace(matches, guess=guess, offers=[favourite.nearest.precedent] if guess.use == "offered" else [])


def record(
    context: Context, question: Question, matches: Matches, task_id: str | None = None, reuse_applied: bool = False
) -> None:
    row = LookupRecord(
        id=new_id(),
        node=context.db.node,
        task_id=task_id,
        task_type=question.task_type,
        subject=question.subject,
        input_digest=question.input_digest,
        exact_hit_count=len(matches.exact),
        similar_hit_count=len(matches.hits) - len(matches.exact),
        hits_digest=bundles.hits_digest(matches.hits),
        reuse_applied=reuse_applied,
        at=context.now(),
    )
    with context.append() as session:
        lookups.add(session, row)


def _similar_hit(context: Context, question: Question, contract: Contract, neighbour: Neighbour) -> SeedHit:
    """A subject that shares its answers does not share its inputs."""
    one = neighbour.precedent
    inputs = one.inputs if contract.options.seed_inputs and one.subject in ("", question.subject) else None
    note = _why_not_exact(context, question, contract, one) if one.question == question.key else None
    return _hit(one.decision, neighbour.similarity, inputs, note)


def _why_not_exact(context: Context, question: Question, contract: Contract, precedent: Precedent) -> str | None:
    with context.read() as session:
        earlier = tasks.get(session, precedent.key)
    if earlier is None:
        return None
    note = f"The same inputs were decided with {' and '.join(earlier.contract.differences(contract))}."
    context.warn_once(f"A {question.task_type!r} decision is a Similar hit, not an Exact one. {note}")
    return note


def _hit(decision: DecisionRow, similarity: float | None, inputs: Any, note: str | None = None) -> SeedHit:
    return SeedHit(
        hit_type="Exact" if similarity is None else "Similar",
        decision_ref=decision.ref,
        reuse_payload=decision.output,
        evidence_digests=decision.evidence,
        reason_codes_summary={"reason_codes": decision.reason_codes},
        confidence_hint=1.0 if similarity is None else min(round(similarity, 4), MAX_SIMILAR_HINT),
        inputs=inputs,
        note=note,
    )


def _pack(question: Question, contract: Contract, hits: list[SeedHit], barred: list[str]) -> SeedBundle | None:
    claims = [f"policy:{contract.options.policy}:{contract.options.policy_version}", f"task_type:{question.task_type}"]
    return bundles.pack(hits, claims, barred)
