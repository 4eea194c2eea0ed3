"""Decision memory: work that was verified once is not paid for again, and a wrong answer is not repeated."""

from hardwon.decisions.advisories import Advisories, Advisory
from hardwon.decisions.aggregation import Aggregate, NullPolicy, Reexplore, ReputationWeighted, Resolution, TiePolicy
from hardwon.decisions.blacklist import Blacklist
from hardwon.decisions.bundles import ArtifactRef, Constraints, DecisionRef, SeedBundle, SeedHit
from hardwon.decisions.codes import ReasonCode
from hardwon.decisions.errors import BadSignature, CandidateRefused, ExecutorFailed, NoQuorum, RuntimeFailed
from hardwon.decisions.importing import ImportReport
from hardwon.decisions.metrics import Metrics
from hardwon.decisions.options import Options
from hardwon.decisions.quorum import Tally, Verdict
from hardwon.decisions.requests import Candidate, ExecuteRequest, InlineEvidence, Rejection
from hardwon.decisions.results import (
    Admin,
    BlacklistEntry,
    Decision,
    OpenTask,
    Reputation,
    TaskDetail,
    TaskRecord,
    TaskType,
)
from hardwon.decisions.rows import LookupRecord, Payment, Settlement, VerdictRecord, Withdrawal
from hardwon.decisions.runtime import Capabilities, HttpRuntime
from hardwon.decisions.service import Decisions
from hardwon.decisions.signing import Feedback, SigningKey
from hardwon.decisions.upkeep import DecisionSweep
from hardwon.decisions.verifiers import PolicyVerifier, Verifier

__all__ = [
    "Admin",
    "Advisories",
    "Advisory",
    "Aggregate",
    "ArtifactRef",
    "BadSignature",
    "Blacklist",
    "BlacklistEntry",
    "Candidate",
    "CandidateRefused",
    "Capabilities",
    "Constraints",
    "Decision",
    "DecisionRef",
    "DecisionSweep",
    "Decisions",
    "ExecuteRequest",
    "ExecutorFailed",
    "Feedback",
    "HttpRuntime",
    "ImportReport",
    "InlineEvidence",
    "LookupRecord",
    "Metrics",
    "NoQuorum",
    "NullPolicy",
    "OpenTask",
    "Options",
    "Payment",
    "PolicyVerifier",
    "ReasonCode",
    "Reexplore",
    "Rejection",
    "Reputation",
    "ReputationWeighted",
    "Resolution",
    "RuntimeFailed",
    "SeedBundle",
    "SeedHit",
    "Settlement",
    "SigningKey",
    "Tally",
    "TaskDetail",
    "TaskRecord",
    "TaskType",
    "TiePolicy",
    "Verdict",
    "VerdictRecord",
    "Verifier",
    "Withdrawal",
]
