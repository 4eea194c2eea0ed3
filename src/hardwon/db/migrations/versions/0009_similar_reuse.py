"""Reuse of Similar hits, answers shared across subjects, and blacklist entries that expire."""

import sqlalchemy as sa
from alembic import op

revision = "0009"
down_revision = "0008"

TEXT = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")


def upgrade() -> None:
    op.add_column("tasks", sa.Column("source_subject", TEXT))
    op.add_column("tasks", sa.Column("guess_candidate_hash", TEXT))
    op.add_column("tasks", sa.Column("guess_series", TEXT))
    op.add_column("tasks", sa.Column("guess_lead", sa.Double()))
    op.add_column("tasks", sa.Column("guess_use", TEXT))
    op.add_column("tasks", sa.Column("guess_gate_open", sa.Boolean()))
    op.add_column("tasks", sa.Column("guess_right", sa.Boolean()))
    op.add_column("tasks", sa.Column("guess_seq", sa.BigInteger()))
    op.create_index("tasks_by_source_subject", "tasks", ["tenant", "source_subject"])
    trials = ["tenant", "guess_series", "guess_seq", "node", "guess_lead", "guess_use", "guess_right"]
    op.create_index("tasks_by_guess", "tasks", trials)
    op.create_index("decisions_by_source", "decisions", ["tenant", "source"])
    op.add_column("blacklist", sa.Column("expires_at", sa.BigInteger()))
