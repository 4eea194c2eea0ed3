"""Calls to a model."""

import sqlalchemy as sa
from alembic import op

revision = "0006"
down_revision = "0005"

TEXT = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")


def upgrade() -> None:
    op.create_table(
        "consultations",
        sa.Column("tenant", TEXT, nullable=False),
        sa.Column("run", TEXT, nullable=False),
        sa.Column("state", TEXT, nullable=False),
        sa.Column("pattern", TEXT, nullable=False),
        sa.Column("calls", sa.Integer(), nullable=False),
        sa.Column("error", TEXT, nullable=False),
        sa.Column("available_at", sa.BigInteger(), nullable=False),
        sa.Column("leased_by", TEXT, nullable=False),
        sa.Column("updated_at", sa.BigInteger(), nullable=False),
        sa.PrimaryKeyConstraint("tenant", "run"),
    )
    op.create_index("consultations_by_pattern", "consultations", ["tenant", "pattern", "state"])
    op.create_index("consultations_by_state", "consultations", ["tenant", "state", "updated_at"])
    op.create_table(
        "model_usage",
        sa.Column("tenant", TEXT, nullable=False),
        sa.Column("day", TEXT, nullable=False),
        sa.Column("calls", sa.Integer(), nullable=False),
        sa.Column("prompt_tokens", sa.BigInteger(), nullable=False),
        sa.Column("completion_tokens", sa.BigInteger(), nullable=False),
        sa.Column("reserved_tokens", sa.BigInteger(), nullable=False),
        sa.PrimaryKeyConstraint("tenant", "day"),
    )
