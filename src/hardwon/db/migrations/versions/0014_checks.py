"""The form of call that a card may object to, by which a check finds it."""

import sqlalchemy as sa
from alembic import op

revision = "0014"
down_revision = "0013"

TEXT = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")


def upgrade() -> None:
    op.add_column("cards", sa.Column("watches", TEXT, nullable=False, server_default=""))
    op.create_index("cards_by_watched_call", "cards", ["tenant", "watches", "scope"])
