"""Cards and their evidence."""

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"

TEXT = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")


def upgrade() -> None:
    op.create_table(
        "cards",
        sa.Column("tenant", TEXT, nullable=False),
        sa.Column("id", TEXT, nullable=False),
        sa.Column("scope", TEXT, nullable=False),
        sa.Column("family", TEXT, nullable=False),
        sa.Column("signature", TEXT, nullable=False),
        sa.Column("kind", TEXT, nullable=False),
        sa.Column("outcome", TEXT, nullable=False),
        sa.Column("text", TEXT, nullable=False),
        sa.Column("tally", TEXT, nullable=False),
        sa.Column("stance", TEXT, nullable=False),
        sa.Column("facts", sa.Text(), nullable=False),
        sa.Column("error_shape", TEXT, nullable=False),
        sa.Column("retires", TEXT, nullable=False),
        sa.Column("version", sa.Integer(), nullable=False),
        sa.Column("revision", TEXT, nullable=False),
        sa.Column("author", TEXT, nullable=False),
        sa.Column("learner_version", sa.Integer(), nullable=False),
        sa.Column("support", sa.Integer(), nullable=False),
        sa.Column("successes", sa.Integer(), nullable=False),
        sa.Column("failures", sa.Integer(), nullable=False),
        sa.Column("status", TEXT, nullable=False),
        sa.Column("reason", TEXT, nullable=False),
        sa.Column("pinned", sa.Boolean(), nullable=False),
        sa.Column("approved", sa.Boolean(), nullable=False),
        sa.Column("embedder", TEXT, nullable=False),
        sa.Column("created_at", sa.BigInteger(), nullable=False),
        sa.Column("updated_at", sa.BigInteger(), nullable=False),
        sa.Column("confirmed_at", sa.BigInteger(), nullable=False),
        sa.PrimaryKeyConstraint("tenant", "id"),
    )
    op.create_index("cards_by_embedder", "cards", ["tenant", "embedder"])
    op.create_index("cards_by_family", "cards", ["tenant", "scope", "family", "error_shape"])
    op.create_index("cards_by_retired_call", "cards", ["tenant", "retires", "scope"])
    op.create_index("cards_by_support", "cards", ["tenant", "scope", "status", "pinned", "support"])
    op.create_table(
        "evidence",
        sa.Column("tenant", TEXT, nullable=False),
        sa.Column("card", TEXT, nullable=False),
        sa.Column("node", TEXT, nullable=False),
        sa.Column("run", TEXT, nullable=False),
        sa.Column("scope", TEXT, nullable=False),
        sa.Column("family", TEXT, nullable=False),
        sa.Column("signature", TEXT, nullable=False),
        sa.Column("steps", sa.Text(), nullable=False),
        sa.Column("detail", sa.Text(), nullable=False),
        sa.Column("task", TEXT, nullable=False),
        sa.Column("subject", TEXT, nullable=False),
        sa.Column("lent_by", TEXT, nullable=False),
        sa.Column("started_at", sa.BigInteger(), nullable=False),
        sa.Column("recorded_at", sa.BigInteger(), nullable=False),
        sa.PrimaryKeyConstraint("tenant", "card", "node", "run"),
    )
    op.create_index("evidence_by_lender", "evidence", ["tenant", "card", "lent_by", "started_at"])
    op.create_index("evidence_by_run", "evidence", ["tenant", "run"])
    op.create_index("evidence_by_time", "evidence", ["tenant", "card", "started_at"])
    op.create_table(
        "outcomes",
        sa.Column("tenant", TEXT, nullable=False),
        sa.Column("card", TEXT, nullable=False),
        sa.Column("recall", TEXT, nullable=False),
        sa.Column("node", TEXT, nullable=False),
        sa.Column("run", TEXT, nullable=False),
        sa.Column("subject", TEXT, nullable=False),
        sa.Column("stance", TEXT, nullable=False),
        sa.Column("success", sa.Boolean(), nullable=False),
        sa.Column("usual_percent", sa.Integer(), nullable=False),
        sa.Column("at", sa.BigInteger(), nullable=False),
        sa.PrimaryKeyConstraint("tenant", "card", "recall"),
    )
    op.create_index("outcomes_by_recall", "outcomes", ["tenant", "recall"])
    op.create_index("outcomes_by_run", "outcomes", ["tenant", "run"])
    op.create_index("outcomes_by_time", "outcomes", ["tenant", "card", "stance", "at"])
    op.create_table(
        "revisions",
        sa.Column("tenant", TEXT, nullable=False),
        sa.Column("card", TEXT, nullable=False),
        sa.Column("id", TEXT, nullable=False),
        sa.Column("scope", TEXT, nullable=False),
        sa.Column("family", TEXT, nullable=False),
        sa.Column("signature", TEXT, nullable=False),
        sa.Column("parent", TEXT, nullable=False),
        sa.Column("version", sa.Integer(), nullable=False),
        sa.Column("author", TEXT, nullable=False),
        sa.Column("node", TEXT, nullable=False),
        sa.Column("kind", TEXT, nullable=False),
        sa.Column("outcome", TEXT, nullable=False),
        sa.Column("text", TEXT, nullable=False),
        sa.Column("stance", TEXT, nullable=False),
        sa.Column("at", sa.BigInteger(), nullable=False),
        sa.PrimaryKeyConstraint("tenant", "card", "id"),
    )
    op.create_index("revisions_by_author", "revisions", ["tenant", "card", "author", "version"])
    op.create_table(
        "marks",
        sa.Column("tenant", TEXT, nullable=False),
        sa.Column("card", TEXT, nullable=False),
        sa.Column("name", TEXT, nullable=False),
        sa.Column("value", TEXT, nullable=False),
        sa.Column("at", sa.BigInteger(), nullable=False),
        sa.PrimaryKeyConstraint("tenant", "card", "name"),
    )
