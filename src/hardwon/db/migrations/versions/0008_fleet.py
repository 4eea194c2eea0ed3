"""Sync between stores."""

import sqlalchemy as sa
from alembic import op

revision = "0008"
down_revision = "0007"

TEXT = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")


def upgrade() -> None:
    op.create_table(
        "retractions",
        sa.Column("tenant", TEXT, nullable=False),
        sa.Column("id", TEXT, nullable=False),
        sa.Column("node", TEXT, nullable=False),
        sa.Column("action", TEXT, nullable=False),
        sa.Column("kind", TEXT, nullable=False),
        sa.Column("target", TEXT, nullable=False),
        sa.Column("at", sa.BigInteger(), nullable=False),
        sa.Column("seq", sa.BigInteger(), nullable=False),
        sa.Column("reach", TEXT, nullable=False),
        sa.PrimaryKeyConstraint("tenant", "id", "node"),
    )
    op.create_index("retractions_by_reach", "retractions", ["tenant", "reach"])
    op.create_index("retractions_by_seq", "retractions", ["tenant", "seq"])
    op.create_index("retractions_by_target", "retractions", ["tenant", "target"])
    op.create_table(
        "peers",
        sa.Column("tenant", TEXT, nullable=False),
        sa.Column("node", TEXT, nullable=False),
        sa.Column("key_digest", TEXT, nullable=False),
        sa.Column("cursor", TEXT, nullable=False),
        sa.Column("pushed_at", sa.BigInteger(), nullable=True),
        sa.PrimaryKeyConstraint("tenant", "node"),
    )
    op.create_table(
        "uplinks",
        sa.Column("tenant", TEXT, nullable=False),
        sa.Column("key", TEXT, nullable=False),
        sa.Column("cursor", TEXT, nullable=False),
        sa.Column("generation", sa.Integer(), nullable=False),
        sa.Column("joined", sa.BigInteger(), nullable=True),
        sa.Column("received", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("tenant"),
    )
    op.create_table(
        "gates",
        sa.Column("tenant", TEXT, nullable=False),
        sa.Column("card", TEXT, nullable=False),
        sa.Column("waits_for", sa.Integer(), nullable=False),
        sa.PrimaryKeyConstraint("tenant", "card"),
    )
    op.create_index("gates_by_need", "gates", ["tenant", "waits_for"])
