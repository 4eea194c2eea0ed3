"""Decisions, reputation and governance."""

import sqlalchemy as sa
from alembic import op

revision = "0005"
down_revision = "0004"

TEXT = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")


def upgrade() -> None:
    op.create_table(
        "tasks",
        sa.Column("tenant", TEXT, nullable=False),
        sa.Column("task", TEXT, nullable=False),
        sa.Column("task_id", TEXT, nullable=False),
        sa.Column("node", TEXT, nullable=False),
        sa.Column("task_type", TEXT, nullable=False),
        sa.Column("subject", TEXT, nullable=False),
        sa.Column("input_digest", TEXT, nullable=False),
        sa.Column("policy_id", TEXT, nullable=False),
        sa.Column("state", TEXT, nullable=False),
        sa.Column("error", TEXT, nullable=False),
        sa.Column("epoch", sa.BigInteger(), nullable=False),
        sa.Column("revision", sa.BigInteger(), nullable=False),
        sa.Column("exact_hit_count", sa.BigInteger(), nullable=False),
        sa.Column("similar_hit_count", sa.BigInteger(), nullable=False),
        sa.Column("reuse_attempts", sa.BigInteger(), nullable=False),
        sa.Column("reuse_rejections", sa.BigInteger(), nullable=False),
        sa.Column("executor_calls", sa.BigInteger(), nullable=False),
        sa.Column("cost_units", sa.BigInteger(), nullable=False),
        sa.Column("verify_cost_units", sa.BigInteger(), nullable=False),
        sa.Column("explore_ms", sa.BigInteger(), nullable=False),
        sa.Column("verify_ms", sa.BigInteger(), nullable=False),
        sa.Column("reused", sa.Boolean(), nullable=False),
        sa.Column("started_at", sa.BigInteger(), nullable=False),
        sa.Column("finished_at", sa.BigInteger(), nullable=True),
        sa.Column("latency_ms", sa.BigInteger(), nullable=True),
        sa.Column("holder", TEXT, nullable=False),
        sa.Column("held_until", sa.BigInteger(), nullable=True),
        sa.Column("offered", sa.Text(), nullable=False),
        sa.Column("contract", sa.Text(), nullable=False),
        sa.Column("inputs", sa.Text(), nullable=True),
        sa.PrimaryKeyConstraint("tenant", "task"),
    )
    op.create_index("tasks_by_hold", "tasks", ["tenant", "held_until"])
    op.create_index("tasks_by_id", "tasks", ["tenant", "task_id"])
    op.create_index("tasks_by_start", "tasks", ["tenant", "started_at"])
    op.create_index("tasks_by_subject", "tasks", ["tenant", "subject"])
    op.create_index("tasks_by_type", "tasks", ["tenant", "task_type", "started_at"])
    op.create_table(
        "verdicts",
        sa.Column("tenant", TEXT, nullable=False),
        sa.Column("task", TEXT, nullable=False),
        sa.Column("epoch", sa.BigInteger(), autoincrement=False, nullable=False),
        sa.Column("candidate_hash", TEXT, nullable=False),
        sa.Column("verifier", TEXT, nullable=False),
        sa.Column("status", TEXT, nullable=False),
        sa.Column("reason", TEXT, nullable=False),
        sa.Column("score", sa.Double(), nullable=False),
        sa.Column("reason_codes", sa.Text(), nullable=False),
        sa.Column("quality", sa.BigInteger(), nullable=False),
        sa.Column("stability", sa.BigInteger(), nullable=False),
        sa.Column("at", sa.BigInteger(), nullable=False),
        sa.PrimaryKeyConstraint("tenant", "task", "epoch", "candidate_hash", "verifier"),
    )
    op.create_table(
        "decisions",
        sa.Column("tenant", TEXT, nullable=False),
        sa.Column("task", TEXT, nullable=False),
        sa.Column("task_id", TEXT, nullable=False),
        sa.Column("final_commit_hash", TEXT, nullable=False),
        sa.Column("candidate_hash", TEXT, nullable=False),
        sa.Column("epoch", sa.BigInteger(), nullable=False),
        sa.Column("source", TEXT, nullable=True),
        sa.Column("secret", sa.Boolean(), nullable=False),
        sa.Column("finalized_at", sa.BigInteger(), nullable=False),
        sa.Column("window_end_at", sa.BigInteger(), nullable=False),
        sa.Column("expires_at", sa.BigInteger(), nullable=True),
        sa.Column("question", TEXT, nullable=False),
        sa.Column("terms", TEXT, nullable=False),
        sa.Column("status", TEXT, nullable=False),
        sa.Column("embedder", TEXT, nullable=False),
        sa.Column("reusable", sa.Boolean(), nullable=False),
        sa.Column("settled", sa.Boolean(), nullable=False),
        sa.Column("quorum_result", sa.Text(), nullable=False),
        sa.Column("reason_codes", sa.Text(), nullable=False),
        sa.Column("reason_details", sa.Text(), nullable=False),
        sa.Column("evidence", sa.Text(), nullable=False),
        sa.Column("output", sa.Text(), nullable=True),
        sa.PrimaryKeyConstraint("tenant", "task"),
    )
    op.create_index("decisions_by_embedder", "decisions", ["tenant", "reusable", "embedder"])
    op.create_index("decisions_by_expiry", "decisions", ["tenant", "status", "expires_at"])
    op.create_index("decisions_by_question", "decisions", ["tenant", "question", "reusable", "finalized_at"])
    op.create_index("decisions_by_time", "decisions", ["tenant", "finalized_at"])
    op.create_index("decisions_by_window", "decisions", ["tenant", "settled", "window_end_at"])
    op.create_table(
        "withdrawals",
        sa.Column("tenant", TEXT, nullable=False),
        sa.Column("task", TEXT, nullable=False),
        sa.Column("node", TEXT, nullable=False),
        sa.Column("status", TEXT, nullable=False),
        sa.Column("reason", TEXT, nullable=False),
        sa.Column("at", sa.BigInteger(), nullable=False),
        sa.PrimaryKeyConstraint("tenant", "task", "node", "status"),
    )
    op.create_table(
        "settlements",
        sa.Column("tenant", TEXT, nullable=False),
        sa.Column("task", TEXT, nullable=False),
        sa.Column("node", TEXT, nullable=False),
        sa.Column("outcome", TEXT, nullable=False),
        sa.Column("at", sa.BigInteger(), nullable=False),
        sa.Column("feedback", sa.Text(), nullable=True),
        sa.PrimaryKeyConstraint("tenant", "task"),
    )
    op.create_table(
        "payments",
        sa.Column("tenant", TEXT, nullable=False),
        sa.Column("task", TEXT, nullable=False),
        sa.Column("verifier", TEXT, nullable=False),
        sa.Column("good", sa.Boolean(), nullable=False),
        sa.Column("quality", sa.BigInteger(), nullable=False),
        sa.Column("stability", sa.BigInteger(), nullable=False),
        sa.Column("at", sa.BigInteger(), nullable=False),
        sa.PrimaryKeyConstraint("tenant", "task", "verifier"),
    )
    op.create_index("payments_by_verifier", "payments", ["tenant", "verifier", "good"])
    op.create_table(
        "balances",
        sa.Column("tenant", TEXT, nullable=False),
        sa.Column("node", TEXT, nullable=False),
        sa.Column("verifier", TEXT, nullable=False),
        sa.Column("quality", sa.BigInteger(), nullable=False),
        sa.Column("stability", sa.BigInteger(), nullable=False),
        sa.Column("at", sa.BigInteger(), nullable=False),
        sa.PrimaryKeyConstraint("tenant", "node", "verifier"),
    )
    op.create_table(
        "blacklist",
        sa.Column("tenant", TEXT, nullable=False),
        sa.Column("task", TEXT, nullable=False),
        sa.Column("id", TEXT, nullable=False),
        sa.Column("node", TEXT, nullable=False),
        sa.Column("candidate_hash", TEXT, nullable=False),
        sa.Column("question", TEXT, nullable=False),
        sa.Column("reason_codes", sa.Text(), nullable=False),
        sa.Column("at", sa.BigInteger(), nullable=False),
        sa.Column("cleared_at", sa.BigInteger(), nullable=True),
        sa.Column("cleared_by", TEXT, nullable=True),
        sa.PrimaryKeyConstraint("tenant", "task", "id"),
    )
    op.create_index("blacklist_by_question", "blacklist", ["tenant", "question", "candidate_hash"])
    op.create_table(
        "lookups",
        sa.Column("tenant", TEXT, nullable=False),
        sa.Column("id", TEXT, nullable=False),
        sa.Column("node", TEXT, nullable=False),
        sa.Column("task_type", TEXT, nullable=False),
        sa.Column("subject", TEXT, nullable=False),
        sa.Column("input_digest", TEXT, nullable=False),
        sa.Column("hits_digest", TEXT, nullable=False),
        sa.Column("task_id", TEXT, nullable=True),
        sa.Column("exact_hit_count", sa.BigInteger(), nullable=False),
        sa.Column("similar_hit_count", sa.BigInteger(), nullable=False),
        sa.Column("reuse_applied", sa.Boolean(), nullable=False),
        sa.Column("at", sa.BigInteger(), nullable=False),
        sa.PrimaryKeyConstraint("tenant", "id"),
    )
    op.create_index("lookups_by_task", "lookups", ["tenant", "task_id"])
    op.create_index("lookups_by_time", "lookups", ["tenant", "at"])
    op.create_table(
        "advisories",
        sa.Column("tenant", TEXT, nullable=False),
        sa.Column("advisory_id", TEXT, nullable=False),
        sa.Column("node", TEXT, nullable=False),
        sa.Column("policy_id", TEXT, nullable=False),
        sa.Column("suggested_policy_hash", TEXT, nullable=False),
        sa.Column("reason", TEXT, nullable=False),
        sa.Column("author", TEXT, nullable=False),
        sa.Column("status", TEXT, nullable=False),
        sa.Column("task_type", TEXT, nullable=True),
        sa.Column("changes", sa.Text(), nullable=False),
        sa.Column("created_at", sa.BigInteger(), nullable=False),
        sa.Column("admin_node_id", TEXT, nullable=True),
        sa.Column("signature", TEXT, nullable=True),
        sa.Column("approved_at", sa.BigInteger(), nullable=True),
        sa.Column("applied_at", sa.BigInteger(), nullable=True),
        sa.Column("rejected_at", sa.BigInteger(), nullable=True),
        sa.Column("rejection", TEXT, nullable=True),
        sa.Column("tuned", sa.BigInteger(), nullable=True),
        sa.PrimaryKeyConstraint("tenant", "advisory_id"),
    )
    op.create_index("advisories_by_policy", "advisories", ["tenant", "policy_id", "tuned"])
    op.create_table(
        "admins",
        sa.Column("tenant", TEXT, nullable=False),
        sa.Column("admin_node_id", TEXT, nullable=False),
        sa.Column("name", TEXT, nullable=False),
        sa.Column("added_at", sa.BigInteger(), nullable=False),
        sa.PrimaryKeyConstraint("tenant", "admin_node_id"),
    )
