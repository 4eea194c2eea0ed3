"""Tasks, their verdicts and decisions, what became of those, and the advisories that tune policies.

`task` is a digest of the origin node and the task id, so two nodes that chose the same id keep both tasks.
"""

from sqlalchemy import BigInteger, Boolean, Column, Double, Index, Table

from hardwon.db.columns import Json, Moment, Str
from hardwon.db.tables.core import metadata, tenant_column


def _texts(*names: str) -> list[Column[str]]:
    return [Column(name, Str, nullable=False) for name in names]


def _numbers(*names: str) -> list[Column[int]]:
    return [Column(name, BigInteger, nullable=False) for name in names]


tasks = Table(
    "tasks",
    metadata,
    tenant_column(),
    Column("task", Str, primary_key=True),
    *_texts("task_id", "node", "task_type", "subject", "input_digest", "policy_id", "state", "error"),
    *_numbers("epoch", "revision", "exact_hit_count", "similar_hit_count", "reuse_attempts", "reuse_rejections"),
    *_numbers("executor_calls", "cost_units", "verify_cost_units", "explore_ms", "verify_ms"),
    Column("reused", Boolean, nullable=False),
    Column("started_at", Moment, nullable=False),
    Column("finished_at", Moment),
    Column("latency_ms", BigInteger),
    Column("holder", Str, nullable=False),  # who may write to an open task
    Column("held_until", Moment),
    Column("offered", Json, nullable=False),  # candidate hash to the task whose decision may be reused
    Column("contract", Json, nullable=False),
    Column("inputs", Json),  # redacted
    Column("source_subject", Str),  # whose answer it reused, if another subject's
    # What its Similar hits pointed to: the fields of `Guess`, or all NULL.
    Column("guess_candidate_hash", Str),
    Column("guess_series", Str),
    Column("guess_lead", Double),
    Column("guess_use", Str),
    Column("guess_gate_open", Boolean),
    Column("guess_right", Boolean),
    Column("guess_seq", BigInteger),
    Index("tasks_by_source_subject", "tenant", "source_subject"),
    Index("tasks_by_guess", "tenant", "guess_series", "guess_seq", "node", "guess_lead", "guess_use", "guess_right"),
    Index("tasks_by_id", "tenant", "task_id"),
    Index("tasks_by_type", "tenant", "task_type", "started_at"),
    Index("tasks_by_start", "tenant", "started_at"),
    Index("tasks_by_subject", "tenant", "subject"),
    Index("tasks_by_hold", "tenant", "held_until"),
)

verdicts = Table(
    "verdicts",
    metadata,
    tenant_column(),
    Column("task", Str, primary_key=True),
    Column("epoch", BigInteger, primary_key=True, autoincrement=False),
    Column("candidate_hash", Str, primary_key=True),
    Column("verifier", Str, primary_key=True),
    *_texts("status", "reason"),
    Column("score", Double, nullable=False),
    Column("reason_codes", Json, nullable=False),
    *_numbers("quality", "stability"),  # what the verdict earned its verifier
    Column("at", Moment, nullable=False),
)

decisions = Table(
    "decisions",
    metadata,
    tenant_column(),
    Column("task", Str, primary_key=True),
    *_texts("task_id", "final_commit_hash", "candidate_hash"),
    Column("epoch", BigInteger, nullable=False),
    Column("source", Str),  # the task whose decision this one reused
    Column("secret", Boolean, nullable=False),  # the output held one, and is stored redacted
    Column("finalized_at", Moment, nullable=False),
    Column("window_end_at", Moment, nullable=False),
    Column("expires_at", Moment),
    # These six are caches of the task, its withdrawals, its settlement and its vector.
    *_texts("question", "terms", "status", "embedder"),
    Column("reusable", Boolean, nullable=False),
    Column("settled", Boolean, nullable=False),
    Column("quorum_result", Json, nullable=False),
    Column("reason_codes", Json, nullable=False),
    Column("reason_details", Json, nullable=False),
    Column("evidence", Json, nullable=False),
    Column("output", Json),
    Index("decisions_by_question", "tenant", "question", "reusable", "finalized_at"),
    Index("decisions_by_source", "tenant", "source"),
    Index("decisions_by_answer", "tenant", "question", "candidate_hash", "status"),
    Index("decisions_by_time", "tenant", "finalized_at"),
    Index("decisions_by_window", "tenant", "settled", "window_end_at"),
    Index("decisions_by_expiry", "tenant", "status", "expires_at"),
    Index("decisions_by_embedder", "tenant", "reusable", "embedder"),
)

withdrawals = Table(
    "withdrawals",
    metadata,
    tenant_column(),
    Column("task", Str, primary_key=True),
    Column("node", Str, primary_key=True),
    Column("status", Str, primary_key=True),  # withdrawn, revoked or expired
    Column("reason", Str, nullable=False),
    Column("at", Moment, nullable=False),
)

settlements = Table(
    "settlements",
    metadata,
    tenant_column(),
    Column("task", Str, primary_key=True),
    *_texts("node", "outcome"),  # BAD, GOOD or QUIET
    Column("at", Moment, nullable=False),
    Column("feedback", Json),  # as it was signed, but for secrets in its reason
)

payments = Table(
    "payments",
    metadata,
    tenant_column(),
    Column("task", Str, primary_key=True),
    Column("verifier", Str, primary_key=True),
    Column("good", Boolean, nullable=False),
    *_numbers("quality", "stability"),
    Column("at", Moment, nullable=False),
    Index("payments_by_verifier", "tenant", "verifier", "good"),
)

# Reputation that was earned in another system, which gives totals only.
balances = Table(
    "balances",
    metadata,
    tenant_column(),
    Column("node", Str, primary_key=True),
    Column("verifier", Str, primary_key=True),
    *_numbers("quality", "stability"),
    Column("at", Moment, nullable=False),
)

# One row for each rejection. Clearing marks the rows it saw, so it cannot undo a rejection made elsewhere.
blacklist = Table(
    "blacklist",
    metadata,
    tenant_column(),
    Column("task", Str, primary_key=True),
    Column("id", Str, primary_key=True),
    *_texts("node", "candidate_hash", "question"),
    Column("reason_codes", Json, nullable=False),
    Column("at", Moment, nullable=False),
    Column("cleared_at", Moment),
    Column("cleared_by", Str),  # a node
    Column("expires_at", Moment),
    Index("blacklist_by_question", "tenant", "question", "candidate_hash"),
)

lookups = Table(
    "lookups",
    metadata,
    tenant_column(),
    Column("id", Str, primary_key=True),
    *_texts("node", "task_type", "subject", "input_digest", "hits_digest"),
    Column("task_id", Str),
    *_numbers("exact_hit_count", "similar_hit_count"),
    Column("reuse_applied", Boolean, nullable=False),
    Column("at", Moment, nullable=False),
    Index("lookups_by_time", "tenant", "at"),
    Index("lookups_by_task", "tenant", "task_id"),
)

advisories = Table(
    "advisories",
    metadata,
    tenant_column(),
    Column("advisory_id", Str, primary_key=True),
    *_texts("node", "policy_id", "suggested_policy_hash", "reason", "author", "status"),
    Column("task_type", Str),  # NULL stands for every type
    Column("changes", Json, nullable=False),
    Column("created_at", Moment, nullable=False),
    Column("admin_node_id", Str),
    Column("signature", Str),
    Column("approved_at", Moment),
    Column("applied_at", Moment),
    Column("rejected_at", Moment),
    Column("rejection", Str),
    Column("tuned", BigInteger),  # the number of the event that put it into effect here
    Index("advisories_by_policy", "tenant", "policy_id", "tuned"),
)

admins = Table(
    "admins",
    metadata,
    tenant_column(),
    Column("admin_node_id", Str, primary_key=True),  # an Ed25519 public key
    Column("name", Str, nullable=False),
    Column("added_at", Moment, nullable=False),
)
