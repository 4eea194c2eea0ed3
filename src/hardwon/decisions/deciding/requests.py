"""What executors and verifiers are asked, and what an executor may answer."""

import hashlib
from dataclasses import KW_ONLY, dataclass
from datetime import datetime
from typing import Any, Literal

from pydantic import TypeAdapter, field_validator

from hardwon.decisions import checks
from hardwon.decisions.deciding import policies
from hardwon.decisions.hashing import as_json, compact, hash_of, to_ms
from hardwon.decisions.memory.bundles import ArtifactRef, SeedBundle, SeedHit, Wire
from hardwon.decisions.options import Contract, Options
from hardwon.decisions.output_models import OutputModel

Stage = Literal["EXPLORE", "DECIDE", "DIVERGE_MODE"]
InlineMime = Literal["application/json", "text/plain", "text/markdown", "text/csv"]

MAX_INLINE_BYTES = 65_536


class InlineEvidence(Wire):
    """Evidence that travels to the verifiers with the candidate. The store keeps only its digest."""

    mime: InlineMime = "text/plain"
    content: str

    @field_validator("content")
    @classmethod
    def _short_enough(cls, content: str) -> str:
        if len(content.encode()) > MAX_INLINE_BYTES:
            raise ValueError(f"inline evidence holds at most {MAX_INLINE_BYTES:,} bytes; send a reference")
        return content


_INLINE = TypeAdapter(tuple[InlineEvidence, ...])
_REFS = TypeAdapter(tuple[ArtifactRef, ...])


@dataclass(frozen=True)
class Candidate:
    """An output with its evidence. An executor that has no evidence returns the bare output."""

    output: Any
    _: KW_ONLY
    evidence_inline: tuple[InlineEvidence, ...] = ()
    evidence_refs: tuple[ArtifactRef, ...] = ()

    def __post_init__(self) -> None:
        object.__setattr__(self, "output", as_json(self.output, "An output"))
        with checks.validating("Bad evidence"):
            object.__setattr__(self, "evidence_inline", _INLINE.validate_python(self.evidence_inline))
            object.__setattr__(self, "evidence_refs", _REFS.validate_python(self.evidence_refs))

    @property
    def candidate_hash(self) -> str:
        """A hash of the output alone, so that a blacklisted answer cannot return under a new id."""
        return hash_of(self.output)


def as_candidate(answer: Any) -> Candidate:
    return answer if isinstance(answer, Candidate) else Candidate(answer)


def reference_to(content: bytes, mime: str, at: datetime, producer: str) -> ArtifactRef:
    digest = f"sha256:{hashlib.sha256(content).hexdigest()}"
    return ArtifactRef(
        uri=f"urn:{digest}", digest=digest, size_bytes=len(content), mime=mime, created_at=to_ms(at), producer=producer
    )


@dataclass(frozen=True)
class Rejection:
    """A candidate of this task that did not get through, and why."""

    output: Any
    candidate_hash: str
    reason: str


@dataclass(frozen=True)
class ExecuteRequest:
    """What an executor is given: the task, earlier answers to learn from, and this task's rejected candidates."""

    task_id: str
    execution_id: str
    task_type: str
    inputs: Any
    """As they were passed, unredacted."""
    stage: Stage
    """`EXPLORE`; `DIVERGE_MODE` if answers are blacklisted for these inputs; `DECIDE` under `reuse_via_executor`."""
    attempt: int
    """The number of this call within the task, from 1."""
    seed_bundle: SeedBundle | None
    rejections: tuple[Rejection, ...]
    """Each candidate that has failed in this task, with the reason."""
    task_contract: dict[str, Any]

    @property
    def hits(self) -> list[SeedHit]:
        """The earlier answers in `seed_bundle`, the best first."""
        return self.seed_bundle.hits if self.seed_bundle else []

    def to_wire(self, *, profile: str = "default") -> dict[str, Any]:
        """The body of POST /execute."""
        return {
            "task_id": self.task_id,
            "execution_id": self.execution_id,
            "task_type": self.task_type,
            "inputs": self.inputs,
            "profile": profile,
            "task_contract": self.task_contract,
            "stage": self.stage,
            "attempt_id": self.execution_id,
            "seed_bundle": self.seed_bundle and self.seed_bundle.to_wire(),
        }


@dataclass(frozen=True)
class VerifyRequest:
    execution_id: str
    inputs: Any
    candidate: Candidate
    options: Options
    node: str
    at: datetime
    output_model: OutputModel = None

    def to_wire(self) -> dict[str, Any]:
        """The body of POST /verify. The protocol has no place for the inputs; they ride along as an extra field."""
        output = self.candidate.output
        return {
            "candidate": {
                "candidate_id": f"cand-{self.execution_id}",
                "execution_id": self.execution_id,
                "output_ref": reference_to(compact(output), "application/json", self.at, self.node).to_wire(),
                "output": output,
                "evidence_inline": [piece.to_wire() for piece in self.candidate.evidence_inline],
                "evidence_refs": [ref.to_wire() for ref in self.candidate.evidence_refs],
            },
            "output_schema": self.options.output_schema,
            "policy": policies.binding(self.options),
            "inputs": self.inputs,
        }


def wire_contract(task_id: str, task_type: str, inputs: Any, contract: Contract, now: datetime) -> dict[str, Any]:
    """WattSwarm's task contract. What only a swarm needs has the values of its stock contract."""
    options = contract.options
    time_ms = max(30_000, options.reuse_verify_time_ms)
    return {
        "protocol_version": "v0.1",
        "task_id": task_id,
        "task_type": task_type,
        "inputs": inputs,
        "output_schema": options.output_schema,
        "task_mode": "ONE_SHOT",
        "expiry_ms": to_ms(now) + max(120_000, time_ms),
        "budget": {
            "time_ms": time_ms,
            "max_steps": 10,
            "cost_units": max(1000, options.reuse_verify_cost_units),
            "mode": "LIFETIME",
            "explore_cost_units": 350,
            "verify_cost_units": 450,
            "finalize_cost_units": 200,
            "reuse_max_attempts": options.reuse_max_attempts,
            "reuse_verify_time_ms": options.reuse_verify_time_ms,
            "reuse_verify_cost_units": options.reuse_verify_cost_units,
        },
        "assignment": {
            "mode": "CLAIM",
            "claim": {"lease_ms": options.lease_ms, "max_concurrency": {"propose": 1, "verify": len(contract.panel)}},
            "explore": {"max_proposers": 1, "topk": options.topk, "stop": {"no_new_evidence_rounds": 3}},
            "verify": {"max_verifiers": len(contract.panel)},
            "finalize": {"max_finalizers": 1},
        },
        "acceptance": {
            "quorum_threshold": contract.quorum,
            "da_quorum_threshold": 1,
            "verifier_policy": policies.binding(options),
            "vote": {"commit_reveal": True, "reveal_deadline_ms": 10_000},
            "settlement": {
                "window_ms": options.window_ms,
                "implicit_weight": options.implicit_weight,
                "implicit_diminishing_returns": {"W": options.diminishing_w, "K": options.diminishing_k},
                "bad_penalty": {"P": options.bad_penalty},
                "feedback": {"mode": "CAPABILITY", "authority_pubkey": options.authority_pubkey or "none"},
            },
        },
        "evidence_policy": {
            "max_inline_evidence_bytes": MAX_INLINE_BYTES,
            "max_inline_media_bytes": 0,
            "inline_mime_allowlist": ["application/json", "text/plain", "text/markdown", "text/csv"],
            "max_snippet_bytes": 8192,
            "max_snippet_tokens": 2048,
        },
    }
