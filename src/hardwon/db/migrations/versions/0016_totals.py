"""Running totals of runs and recalls. The rows that a store already has are counted by its next sweep."""

import sqlalchemy as sa
from alembic import op

revision = "0016"
down_revision = "0015"

TEXT = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")


def upgrade() -> None:
    op.create_table(
        "totals",
        sa.Column("tenant", TEXT, primary_key=True),
        sa.Column("ledger", TEXT, primary_key=True),
        sa.Column("scope", TEXT, primary_key=True),
        sa.Column("width", sa.BigInteger(), primary_key=True),
        sa.Column("start", sa.BigInteger(), primary_key=True),
        sa.Column("sums", sa.Text(), nullable=False),
        sa.Column("is_split", sa.Boolean(), nullable=False),
    )
    op.add_column("traces", sa.Column("counted", sa.Text()))
    op.add_column("recalls", sa.Column("counted", sa.Text()))
    op.drop_index("recalls_for_totals", "recalls")
    for name, table, columns, where in (
        ("traces_uncounted", "traces", ["tenant", "status", "started_at"], sa.text("counted IS NULL")),
        ("recalls_uncounted", "recalls", ["tenant", "kind", "at"], sa.text("counted IS NULL")),
        ("recalls_counted", "recalls", ["tenant", "kind", "at"], sa.text("counted IS NOT NULL")),
    ):
        op.create_index(name, table, columns, sqlite_where=where, postgresql_where=where)
