"""Makes one answer of several agents' outputs, by vote and then by the tie policy."""

import hashlib
import math
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field

from hardwon.decisions.hashing import hash_of

Trouble = Literal["TIE", "EMPTY", "QUORUM_NULL"]
Step = Literal["REEXPLORE", "CONFIDENCE_WEIGHTED", "REPUTATION_WEIGHTED", "STOCHASTIC", "FINALIZE_NULL"]
Round = dict[str, dict[str, Any]]
"""Each agent's output."""

_EVIDENCE_FIELDS = ("evidence", "evidence_refs", "evidence_digests")


class _Strict(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")


class Reexplore(_Strict):
    max_tie_iterations: int = Field(default=1, ge=0)
    no_new_evidence_rounds: int = Field(default=1, ge=1)
    require_new_evidence: bool = True


class ReputationWeighted(_Strict):
    missing_reputation: Literal["SKIP", "UNIFORM"] = "SKIP"


class TiePolicy(_Strict):
    enabled_on: tuple[Trouble, ...] = ("TIE",)
    chain: tuple[Step, ...] = ("STOCHASTIC",)
    reexplore: Reexplore = Reexplore()
    reputation_weighted: ReputationWeighted = ReputationWeighted()


class NullPolicy(_Strict):
    enabled_on: tuple[Trouble, ...] = ("EMPTY", "QUORUM_NULL")
    chain: tuple[Step, ...] = ("REEXPLORE", "FINALIZE_NULL")


class Poll(_Strict):
    run_id: str
    rounds: list[Round]
    quorum: Annotated[int, Field(ge=1)] | None
    tie_policy: TiePolicy
    null_policy: NullPolicy


@dataclass(frozen=True, kw_only=True)
class Resolution:
    """How the vote on one field came out. `value` is None if there is no winner."""

    value: str | None
    path: Literal["WINNER_PATH", "TIE_PATH", "NULL_PATH"]
    trouble: Trouble | None
    resolved_by: Step | None
    votes: dict[str, int]
    reexplore: bool


@dataclass(frozen=True, kw_only=True)
class Aggregate:
    """The result of a vote among several agents, on their `decision` and on their `answer`."""

    decision: Resolution
    answer: Resolution
    reexplore: bool
    """The policy asks for another round: run the agents again, and pass this round among `earlier_rounds`."""
    agent_reputation_units: dict[str, int]


def aggregate(poll: Poll, reputation: Mapping[str, int]) -> Aggregate:
    rules, fresh = poll.tie_policy.reexplore, _with_new_evidence(poll.rounds)
    later = fresh[1:]
    stalled = len(later) >= rules.no_new_evidence_rounds and not any(later[-rules.no_new_evidence_rounds :])
    may_reexplore = len(later) < rules.max_tie_iterations and not stalled
    outputs = fresh[-1] if later and rules.require_new_evidence and fresh[-1] else poll.rounds[-1]
    decision, answer = (_resolve(poll, outputs, field, reputation, may_reexplore) for field in ("decision", "answer"))
    # Agents that fill in only one of the two fields have not failed to answer.
    deciding = [one for one in (decision, answer) if one.trouble != "EMPTY"] or [decision]
    return Aggregate(
        decision=decision,
        answer=answer,
        reexplore=any(one.reexplore for one in deciding),
        agent_reputation_units=dict(reputation),
    )


def _with_new_evidence(rounds: Sequence[Round]) -> list[Round]:
    seen: set[str] = set()
    fresh = []
    for outputs in rounds:
        evidence = {agent: _evidence(output) for agent, output in outputs.items()}
        fresh.append({agent: outputs[agent] for agent, pieces in evidence.items() if pieces - seen})
        seen.update(*evidence.values())
    return fresh


def _evidence(output: Mapping[str, Any]) -> set[str]:
    given = [output[field] for field in _EVIDENCE_FIELDS if output.get(field)]
    return {hash_of(piece) for value in given for piece in (value if isinstance(value, list) else [value])}


def _resolve(poll: Poll, outputs: Round, field: str, reputation: Mapping[str, int], may_reexplore: bool) -> Resolution:
    texts = {agent: output[field] for agent, output in outputs.items() if isinstance(output.get(field), str)}
    ballots = {agent: text.strip().upper() for agent, text in texts.items() if text.strip()}
    votes = dict(Counter(ballots.values()).most_common())
    leaders = _leaders(votes)
    trouble = _trouble(votes, leaders, poll.quorum)
    if trouble is None:
        return Resolution(
            value=leaders[0], path="WINNER_PATH", trouble=None, resolved_by=None, votes=votes, reexplore=False
        )
    chain = next((policy.chain for policy in (poll.tie_policy, poll.null_policy) if trouble in policy.enabled_on), ())
    unknown = int(poll.tie_policy.reputation_weighted.missing_reputation == "UNIFORM")
    weights: dict[Step, dict[str, float]] = {
        "CONFIDENCE_WEIGHTED": {agent: _confidence(outputs[agent], field) for agent in ballots},
        "REPUTATION_WEIGHTED": {agent: reputation.get(agent, unknown) for agent in ballots},
    }
    value, step = _run_chain(chain, leaders, ballots, weights, f"{poll.run_id}:{field}")
    return Resolution(
        value=value,
        path="TIE_PATH" if trouble == "TIE" else "NULL_PATH",
        trouble=trouble,
        resolved_by=step,
        votes=votes,
        reexplore=may_reexplore and "REEXPLORE" in chain,
    )


def _trouble(votes: Mapping[str, int], leaders: Sequence[str], quorum: int | None) -> Trouble | None:
    if not votes:
        return "EMPTY"
    if quorum and votes[leaders[0]] < quorum:
        return "QUORUM_NULL"
    return "TIE" if len(leaders) > 1 else None


def _run_chain(
    chain: Sequence[Step],
    tied: list[str],
    ballots: Mapping[str, str],
    weights: Mapping[Step, Mapping[str, float]],
    seed: str,
) -> tuple[str | None, Step | None]:
    for step in chain:
        if step == "FINALIZE_NULL":
            return None, step
        if step == "STOCHASTIC" and tied:
            draw = int(hashlib.sha256(f"{seed}:{'|'.join(tied)}".encode()).hexdigest()[:16], 16)
            return tied[draw % len(tied)], step
        if step in weights:
            # Rounded, so that 0.1 + 0.2 ties with 0.3.
            sums = {v: round(math.fsum(w for a, w in weights[step].items() if ballots[a] == v), 9) for v in tied}
            if len(heaviest := _leaders(sums)) == 1:
                return heaviest[0], step
    return None, None


def _leaders(totals: Mapping[str, float]) -> list[str]:
    top = max(totals.values(), default=0)
    return sorted(value for value, total in totals.items() if total == top)


def _confidence(output: Mapping[str, Any], field: str) -> float:
    stated = (output.get(name) for name in (f"{field}_confidence", "confidence"))
    return min(1, max(0, next((value for value in stated if type(value) in (int, float) and value is not None), 0.5)))
