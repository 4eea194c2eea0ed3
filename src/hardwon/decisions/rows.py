"""The rows of the tables, less their caches. The annotations are enforced on records from other stores."""

from dataclasses import dataclass, field
from typing import Annotated, Any, Literal

from pydantic import AwareDatetime, Field

from hardwon.decisions.checks import Name
from hardwon.decisions.deciding.quorum import VerdictStatus
from hardwon.decisions.governance.signing import SignedFeedback
from hardwon.decisions.memory.bundles import ArtifactRef, DecisionRef
from hardwon.decisions.options import Contract, Options
from hardwon.ids import digest

Natural = Annotated[int, Field(ge=0, lt=2**53)]
Units = Annotated[int, Field(gt=-(2**53), lt=2**53)]
TaskState = Literal["open", "finalized", "failed"]
Ending = Literal["withdrawn", "revoked", "expired"]
SettlementOutcome = Literal["BAD", "GOOD", "QUIET"]
GuessUse = Literal["watched", "checked", "offered"]
"""Too unsure to reuse; sure enough, but drawn for a check; sent to the verifiers."""
AdvisoryStatus = Literal["created", "approved", "rejected", "applied"]


def task_key(node: str, task_id: str) -> str:
    return digest(node, task_id, length=32)


def pool_of(subject: str, options: Options) -> str:
    """Hits and the blacklist stay within a pool: a subject's own, or "", the common one."""
    return "" if options.share_across_subjects else subject


def question_key(task_type: str, pool: str, input_digest: str) -> str:
    return digest(task_type, pool, input_digest, length=32)


def bucket(task_type: str, pool: str) -> str:
    return digest(task_type, pool, length=32)


@dataclass(frozen=True, kw_only=True)
class SimilarAnswer:
    """The answer that the Similar hits of a task pointed to, what was done with it, and how it turned out."""

    candidate_hash: str
    series: str
    """Guesses that can be compared have the same: one task type, set of terms, embedder and threshold."""
    lead: Annotated[float, Field(ge=-1, le=1)]
    use: GuessUse
    gate_open: bool
    """Whether any guess of the series could be reused at the time."""
    right: bool | None = None
    """Whether the executor's approved answer was the same. None if it gave none."""
    seq: Natural | None = None
    """The origin's event that told."""


@dataclass(kw_only=True)
class TaskRow:
    task_id: Name
    node: Name
    task_type: Name
    subject: str
    input_digest: str
    inputs: Any
    contract: Contract
    started_at: AwareDatetime
    state: TaskState = "open"
    error: str = ""
    epoch: Natural = 1
    revision: Natural = 0
    """Counts the origin's writes, so that another store can tell the later of two copies."""
    offered: dict[str, str] = field(default_factory=dict)
    exact_hit_count: Natural = 0
    similar_hit_count: Natural = 0
    reuse_attempts: Natural = 0
    reuse_rejections: Natural = 0
    reused: bool = False
    executor_calls: Natural = 0
    cost_units: Natural = 0
    verify_cost_units: Natural = 0
    explore_ms: Natural = 0
    verify_ms: Natural = 0
    finished_at: AwareDatetime | None = None
    latency_ms: Natural | None = None
    source_subject: str = ""
    """Whose answer the task reused, if another subject's. Erasing either subject erases the task."""
    guess: SimilarAnswer | None = None

    @property
    def key(self) -> str:
        return task_key(self.node, self.task_id)

    @property
    def guess_use(self) -> GuessUse | None:
        """Named as its column, so that metrics read a task and a sample of its row alike."""
        return self.guess.use if self.guess else None

    @property
    def guess_right(self) -> bool | None:
        return self.guess.right if self.guess else None

    @property
    def guess_gate_open(self) -> bool | None:
        return self.guess.gate_open if self.guess else None

    @property
    def pool(self) -> str:
        return pool_of(self.subject, self.contract.options)

    @property
    def question(self) -> str:
        return question_key(self.task_type, self.pool, self.input_digest)

    @property
    def bucket(self) -> str:
        return bucket(self.task_type, self.pool)


@dataclass(frozen=True, kw_only=True)
class VerdictRecord:
    """One verifier's verdict on one candidate, and the reputation that it earned."""

    epoch: Natural
    candidate_hash: str
    verifier: Name
    status: VerdictStatus
    score: Annotated[float, Field(ge=0, le=1)]
    reason_codes: list[int]
    reason: str
    quality: Units
    stability: Units
    at: AwareDatetime


@dataclass(frozen=True, kw_only=True)
class DecisionRow:
    task_id: Name
    epoch: Natural
    final_commit_hash: str
    candidate_hash: str
    output: Any
    secret: bool
    source: str | None
    quorum_result: dict[str, Any]
    reason_codes: list[int]
    reason_details: dict[str, Any]
    evidence: list[ArtifactRef]
    finalized_at: AwareDatetime
    window_end_at: AwareDatetime
    expires_at: AwareDatetime | None

    @property
    def ref(self) -> DecisionRef:
        return DecisionRef(task_id=self.task_id, epoch=self.epoch, final_commit_hash=self.final_commit_hash)


@dataclass(frozen=True, kw_only=True)
class Withdrawal:
    """When, where and why a decision stopped being offered."""

    node: Name
    status: Ending
    reason: str
    at: AwareDatetime


@dataclass(frozen=True, kw_only=True)
class Payment:
    """What a settlement added to one verifier's reputation, or took from it."""

    verifier: Name
    quality: Units
    stability: Units


@dataclass(frozen=True, kw_only=True)
class Settlement:
    """How a decision's feedback window ended, and what that did to those who had approved."""

    node: Name
    outcome: SettlementOutcome
    at: AwareDatetime
    feedback: SignedFeedback | None
    payments: list[Payment]


@dataclass(frozen=True, kw_only=True)
class BlacklistRow:
    id: Name
    node: Name
    candidate_hash: str
    reason_codes: list[int]
    at: AwareDatetime
    cleared_at: AwareDatetime | None = None
    cleared_by: Name | None = None
    expires_at: AwareDatetime | None = None


@dataclass(frozen=True, kw_only=True)
class LookupRecord:
    """One search for earlier decisions, and how many it found."""

    id: Name
    node: Name
    task_id: Name | None
    task_type: Name
    subject: str
    input_digest: str
    exact_hit_count: Natural
    similar_hit_count: Natural
    hits_digest: str
    reuse_applied: bool
    at: AwareDatetime


@dataclass(frozen=True, kw_only=True)
class Balance:
    node: Name
    verifier: Name
    quality: Units
    stability: Units
    at: AwareDatetime


@dataclass(frozen=True, kw_only=True)
class AdvisoryRow:
    advisory_id: Name
    node: Name
    policy_id: Name
    task_type: Name | None
    changes: dict[str, Any]
    suggested_policy_hash: str
    reason: str
    author: Literal["operator", "store"]
    status: AdvisoryStatus
    created_at: AwareDatetime
    admin_node_id: str | None = None
    signature: str | None = None
    approved_at: AwareDatetime | None = None
    applied_at: AwareDatetime | None = None
    rejected_at: AwareDatetime | None = None
    rejection: str | None = None
