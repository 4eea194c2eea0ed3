"""Decision memory: work that was verified once is not paid for again, and a wrong answer is not repeated."""

from hardwon.decisions.bundles import ArtifactRef, SeedBundle, SeedHit
from hardwon.decisions.codes import ReasonCode
from hardwon.decisions.errors import BadSignature, CandidateRefused, ExecutorFailed, NoQuorum, RuntimeFailed
from hardwon.decisions.quorum import Verdict
from hardwon.decisions.requests import Candidate, ExecuteRequest, InlineEvidence
from hardwon.decisions.results import Decision
from hardwon.decisions.runtime import HttpRuntime
from hardwon.decisions.signing import SigningKey
from hardwon.decisions.verifiers import PolicyVerifier, Verifier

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
