"""Indexes that hold all that the overview adds up, and that find a card's latest evidence or that of one run."""

from alembic import op

revision = "0012"
down_revision = "0011"


def upgrade() -> None:
    op.create_index(
        "traces_for_totals", "traces", ["tenant", "status", "started_at", "errors", "repeat_errors", "outcome"]
    )
    op.create_index(
        "recalls_for_totals",
        "recalls",
        ["tenant", "kind", "randomised", "arm", "success", "inferred", "errors", "steps", "at"],
    )
    op.create_index("evidence_by_arrival", "evidence", ["tenant", "card", "recorded_at"])
    op.drop_index("evidence_by_run", "evidence")
    op.create_index("evidence_by_run", "evidence", ["tenant", "run", "card"])
