"""What a run's errors said, which of them were failures of the work, and which lessons they belong to."""

import sqlalchemy as sa
from alembic import op

revision = "0015"
down_revision = "0014"

TEXT = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")


def upgrade() -> None:
    op.add_column("traces", sa.Column("work_failures", sa.Integer(), nullable=False, server_default="0"))
    op.add_column("traces", sa.Column("error_lines", TEXT, nullable=False, server_default=""))
    op.add_column("traces", sa.Column("met", sa.Text()))
    op.drop_index("traces_for_totals", "traces")
    op.create_index(
        "traces_for_totals",
        "traces",
        ["tenant", "status", "started_at", "errors", "repeat_errors", "outcome", "work_failures"],
    )
