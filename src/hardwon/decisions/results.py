"""What the calls return. A `subject` is always a digest."""

from dataclasses import dataclass, field, replace
from datetime import datetime
from typing import Any, Literal, Self

from hardwon.decisions.deciding.requests import Stage
from hardwon.decisions.memory.bundles import ArtifactRef, SeedBundle
from hardwon.decisions.output_models import OutputModel, typed
from hardwon.decisions.rows import Settlement, TaskState, VerdictRecord, Withdrawal

DecisionStatus = Literal["active", "withdrawn", "revoked", "expired"]


@dataclass(frozen=True, kw_only=True)
class Decision:
    """An answer that a quorum of verifiers approved. `output` is the answer itself."""

    task_id: str
    output: Any
    candidate_hash: str
    reused: bool
    reused_from: str | None
    """The id of the task whose answer this one reused."""
    task_type: str
    subject: str | None
    inputs: Any
    """The task's inputs, with secrets redacted."""
    input_digest: str
    policy_id: str
    status: DecisionStatus
    reusable: bool
    """Whether it can be an Exact hit. For a decision that reused another, only that other one can."""
    secret: bool
    """The output held a secret. Only the call that decided gets it whole; the store keeps it redacted."""
    epoch: int
    final_commit_hash: str
    quorum_result: dict[str, Any]
    reason_codes: list[int]
    reason_details: dict[str, Any]
    evidence: list[ArtifactRef]
    finalized_at: datetime
    window_end_at: datetime
    expires_at: datetime | None
    node: str
    tenant: str = field(default="", compare=False)
    reused_similar: bool = False
    """The reused answer was decided for other inputs, under `max_wrong_reuse`."""

    def typed(self, model: OutputModel) -> Self:
        """A copy whose `output` is an instance of the pydantic model."""
        return self if model is None else replace(self, output=typed(model, self.output))


@dataclass(frozen=True, kw_only=True)
class OpenTask:
    """A task whose caller runs the loop. At stage DECIDE, the bundle's hits may go straight to the verifiers."""

    task_id: str
    stage: Stage
    seed_bundle: SeedBundle | None
    quorum_threshold: int
    decision: Decision | None
    """Set when the task had been decided already, and nothing is left to do."""

    def typed(self, model: OutputModel) -> Self:
        """With the output of its decision, if it has one, as an instance of the pydantic model."""
        return replace(self, decision=self.decision and self.decision.typed(model))


@dataclass(frozen=True, kw_only=True)
class TaskRecord:
    """How one task went, and what it cost."""

    task_id: str
    task_type: str
    subject: str | None
    state: TaskState
    error: str
    epoch: int
    exact_hit_count: int
    similar_hit_count: int
    reuse_attempts: int
    reuse_rejections: int
    reused: bool
    executor_calls: int
    cost_units: int
    """As declared by the executor and the verifiers."""
    verify_cost_units: int
    latency_ms: int | None
    explore_ms: int
    verify_ms: int
    started_at: datetime
    finished_at: datetime | None
    node: str


@dataclass(frozen=True, kw_only=True)
class TaskDetail(TaskRecord):
    """A task's record, with its inputs, verdicts, decision and settlement."""

    inputs: Any
    decision: Decision | None
    verdicts: list[VerdictRecord]
    withdrawals: list[Withdrawal]
    settlement: Settlement | None


@dataclass(frozen=True, kw_only=True)
class TaskType:
    """How many tasks of one type there were, and how many were decided or reused an answer."""

    task_type: str
    tasks: int
    decisions: int
    reused: int
    last_started_at: datetime


@dataclass(frozen=True, kw_only=True)
class BlacklistEntry:
    """An answer that must not be given again for certain inputs."""

    id: str
    task_type: str
    subject: str | None
    input_digest: str
    candidate_hash: str
    task_id: str
    """The task in which the answer was rejected."""
    reason_codes: list[int]
    at: datetime
    cleared_at: datetime | None
    expires_at: datetime | None = None


@dataclass(frozen=True, kw_only=True)
class Reputation:
    """How a verifier has fared: `quality` for its verdicts, `stability` for its reliability. 10,000 units make 1.0."""

    verifier: str
    quality: int
    stability: int
    verdicts: int
    last_updated_at: datetime


@dataclass(frozen=True, kw_only=True)
class Admin:
    """Someone who may approve advisories. `admin_node_id` is their public key."""

    admin_node_id: str
    name: str
    added_at: datetime
