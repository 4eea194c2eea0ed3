"""What a model is asked to review, and what that has cost. Neither table holds users' text."""

from sqlalchemy import BigInteger, Column, Index, Integer, Table

from hardwon.db.columns import Moment, Str
from hardwon.db.tables.core import metadata, tenant_column

# The model's own queue, so that the rules never wait for it. Its verdict is kept in the trace's review.
consultations = Table(
    "consultations",
    metadata,
    tenant_column(),
    Column("run", Str, primary_key=True),
    Column("state", Str, nullable=False),  # waiting, reviewed, skipped or failed
    Column("pattern", Str, nullable=False),  # a digest that like runs share, or "" for a run that stands for no other
    Column("calls", Integer, nullable=False),
    Column("error", Str, nullable=False),
    Column("available_at", Moment, nullable=False),  # when a worker may next claim it
    Column("leased_by", Str, nullable=False),
    Column("updated_at", Moment, nullable=False),
    Index("consultations_by_state", "tenant", "state", "updated_at"),
    Index("consultations_by_pattern", "tenant", "pattern", "state"),
)

model_usage = Table(
    "model_usage",
    metadata,
    tenant_column(),
    Column("day", Str, primary_key=True),  # in UTC
    Column("calls", Integer, nullable=False),
    Column("prompt_tokens", BigInteger, nullable=False),
    Column("completion_tokens", BigInteger, nullable=False),
    Column("reserved_tokens", BigInteger, nullable=False),  # for calls under way, and those whose cost is unknown
)
