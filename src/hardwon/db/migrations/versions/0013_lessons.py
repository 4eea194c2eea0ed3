"""Evidence by scope, marks by name, and a note that the stored runs were read by the first learner."""

from alembic import op

revision = "0013"
down_revision = "0012"


def upgrade() -> None:
    op.create_index("evidence_by_scope", "evidence", ["tenant", "scope", "family", "started_at"])
    op.create_index("marks_by_name", "marks", ["tenant", "name"])
    op.execute(
        "INSERT INTO meta (tenant, key, value) SELECT tenant, 'relearn_due', '1' FROM tenants "
        "WHERE EXISTS (SELECT 1 FROM traces WHERE traces.tenant = tenants.tenant AND traces.status = 'learned') "
        "OR EXISTS (SELECT 1 FROM evidence WHERE evidence.tenant = tenants.tenant)"
    )
