"""The versions that a sidecar and central last synced under, and indexes for what has been withdrawn."""

import sqlalchemy as sa
from alembic import op

revision = "0010"
down_revision = "0009"

TEXT = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")


def upgrade() -> None:
    op.add_column("peers", sa.Column("version", TEXT))
    for name in ("version", "central_version", "role"):
        op.add_column("uplinks", sa.Column(name, TEXT))
    withdrawn = sa.text("kind IN ('EVIDENCE_WITHDRAWN', 'OUTCOME_WITHDRAWN')")
    op.create_index(
        "events_of_withdrawals", "events", ["tenant", "ref", "kind"], sqlite_where=withdrawn, postgresql_where=withdrawn
    )
    op.create_index("decisions_by_answer", "decisions", ["tenant", "question", "candidate_hash", "status"])
