"""The seed bundle, in WattSwarm's shape and within its size caps."""

from collections.abc import Sequence
from itertools import islice
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field

from hardwon.decisions.checks import is_none
from hardwon.decisions.hashing import compact, hash_of

MAX_HITS = 5
MAX_PAYLOAD_BYTES = 32_768
MAX_INPUTS_BYTES = 8_192
MAX_SUMMARY_BYTES = 4_096
MAX_CONSTRAINTS_BYTES = 8_192
MAX_BUNDLE_BYTES = 65_536
_MOST_HASHES = MAX_CONSTRAINTS_BYTES // 64


class Wire(BaseModel):
    model_config = ConfigDict(frozen=True)

    def to_wire(self) -> dict[str, Any]:
        return self.model_dump(mode="json")


class ArtifactRef(Wire):
    """Points to a piece of evidence that is kept elsewhere."""

    uri: str
    digest: str = Field(min_length=1)
    size_bytes: int = Field(default=0, ge=0)
    mime: str = "application/octet-stream"
    created_at: int = 0
    producer: str = ""


class DecisionRef(Wire):
    """Identifies one decision."""

    task_id: str
    epoch: int
    final_commit_hash: str


class SeedHit(Wire):
    """One earlier decision in a bundle. `reuse_payload` is its answer."""

    hit_type: Literal["Exact", "Similar"]
    decision_ref: DecisionRef
    reuse_payload: Any
    evidence_digests: list[ArtifactRef]
    reason_codes_summary: dict[str, list[int]]
    confidence_hint: float
    inputs: Any = Field(default=None, exclude_if=is_none)
    """Under `seed_inputs`: what the answer was decided for, redacted."""
    note: str | None = Field(default=None, exclude_if=is_none)
    """Why a decision on the very same inputs is not an Exact hit."""


class Constraints(Wire):
    """What a new answer should heed: claims to consider, and the hashes of blacklisted answers."""

    must_consider_claims: list[str]
    must_avoid_blacklist_candidate_hashes: list[str]


class SeedBundle(Wire):
    """What a lookup found: earlier answers as `hits`, the best first, and what a new answer should heed."""

    seed_type: Literal["SIMILAR_HITS_V1"] = "SIMILAR_HITS_V1"
    hits: list[SeedHit]
    constraints: Constraints


def fits(hit: SeedHit) -> bool:
    return (
        len(compact(hit.reuse_payload)) <= MAX_PAYLOAD_BYTES
        and len(compact(hit.reason_codes_summary)) <= MAX_SUMMARY_BYTES
    )


def pack(hits: Sequence[SeedHit], claims: Sequence[str], blacklist: Sequence[str]) -> SeedBundle | None:
    """The best hits that fit, trimmed from the end. A blacklist is sent even when no hit is."""
    kept = [_with_inputs_that_fit(hit) for hit in islice(filter(fits, hits), MAX_HITS)]
    limits = Constraints(
        must_consider_claims=list(claims), must_avoid_blacklist_candidate_hashes=list(blacklist[:_MOST_HASHES])
    )
    while _size(limits) > MAX_CONSTRAINTS_BYTES:
        if (smaller := _trimmed(limits)) is None:
            return None
        limits = smaller
    shrinking: Constraints | None = limits
    while kept and shrinking:
        bundle = SeedBundle(hits=kept, constraints=shrinking)
        if _size(bundle) <= MAX_BUNDLE_BYTES:
            return bundle
        if len(kept) > 1:
            kept.pop()
        else:
            shrinking = _trimmed(shrinking)
    return SeedBundle(hits=[], constraints=limits) if limits.must_avoid_blacklist_candidate_hashes else None


def hits_digest(hits: Sequence[SeedHit]) -> str:
    refs = ((hit.decision_ref, hit.hit_type) for hit in hits)
    return hash_of([f"{ref.task_id}:{ref.epoch}:{ref.final_commit_hash}:{kind}" for ref, kind in refs])


def _with_inputs_that_fit(hit: SeedHit) -> SeedHit:
    too_long = hit.inputs is not None and len(compact(hit.inputs)) > MAX_INPUTS_BYTES
    return hit.model_copy(update={"inputs": None}) if too_long else hit


def _trimmed(limits: Constraints) -> Constraints | None:
    if hashes := limits.must_avoid_blacklist_candidate_hashes:
        return limits.model_copy(update={"must_avoid_blacklist_candidate_hashes": hashes[:-1]})
    if len(limits.must_consider_claims) > 1:
        return limits.model_copy(update={"must_consider_claims": limits.must_consider_claims[:-1]})
    return None


def _size(part: Wire) -> int:
    return len(compact(part.model_dump()))
