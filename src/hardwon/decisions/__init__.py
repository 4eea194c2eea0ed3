"""Decision memory: work that was verified once is not paid for again, and a wrong answer is not repeated."""

from hardwon.decisions.codes import ReasonCode
from hardwon.decisions.deciding.quorum import Verdict
from hardwon.decisions.deciding.requests import Candidate, ExecuteRequest, InlineEvidence
from hardwon.decisions.deciding.runtime import HttpRuntime
from hardwon.decisions.deciding.verifiers import PolicyVerifier, Verifier
from hardwon.decisions.exceptions import BadSignature, CandidateRefused, ExecutorFailed, NoQuorum, RuntimeFailed
from hardwon.decisions.governance.signing import SigningKey
from hardwon.decisions.memory.bundles import ArtifactRef, SeedBundle, SeedHit
from hardwon.decisions.results import Decision

__all__ = [
    "ArtifactRef",
    "BadSignature",
    "Candidate",
    "CandidateRefused",
    "Decision",
    "ExecuteRequest",
    "ExecutorFailed",
    "HttpRuntime",
    "InlineEvidence",
    "NoQuorum",
    "PolicyVerifier",
    "ReasonCode",
    "RuntimeFailed",
    "SeedBundle",
    "SeedHit",
    "SigningKey",
    "Verdict",
    "Verifier",
]
