"""Embeddings."""

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"

TEXT = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")


def upgrade() -> None:
    op.create_table(
        "vectors",
        sa.Column("tenant", TEXT, nullable=False),
        sa.Column("space", TEXT, nullable=False),
        sa.Column("id", TEXT, nullable=False),
        sa.Column("bucket", TEXT, nullable=False),
        sa.Column("embedder", TEXT, nullable=False),
        sa.Column("changed", sa.BigInteger(), nullable=False),
        sa.Column("embedding", sa.LargeBinary(), nullable=True),
        sa.PrimaryKeyConstraint("tenant", "space", "id"),
    )
    op.create_index("vectors_by_bucket", "vectors", ["tenant", "space", "bucket", "changed"])
