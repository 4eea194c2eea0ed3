"""Tenants, their event logs, and small facts about the store."""

from sqlalchemy import BigInteger, Column, Index, MetaData, Table, text

from hardwon.db.columns import Json, Moment, Str

metadata = MetaData()
"""Only migrations create indexes. A partial one notes its condition in `info`: `postgresql_where` is slow to import."""

IS_WITHDRAWAL = text("kind IN ('EVIDENCE_WITHDRAWN', 'OUTCOME_WITHDRAWN')")
"""A query must repeat this for the index of withdrawals to be used."""


def tenant_column() -> Column[str]:
    """Leads every key, so that no look-up crosses tenants and Citus can shard by it."""
    return Column("tenant", Str, primary_key=True)


tenants = Table(
    "tenants",
    metadata,
    tenant_column(),
    Column("seq", BigInteger, nullable=False),  # of the tenant's latest event
)

events = Table(
    "events",
    metadata,
    tenant_column(),
    Column("seq", BigInteger, primary_key=True, autoincrement=False),
    Column("kind", Str, nullable=False),
    Column("ref", Str, nullable=False),  # the id of what changed
    Column("data", Json, nullable=False),  # ids, hashes and numbers; never users' text
    Column("at", Moment, nullable=False),
    Index("events_by_ref", "tenant", "ref"),
    Index("events_of_withdrawals", "tenant", "ref", "kind", info={"where": IS_WITHDRAWAL}),
)

# Facts about the whole store stand under the empty tenant, a name that no user can take.
meta = Table(
    "meta",
    metadata,
    tenant_column(),
    Column("key", Str, primary_key=True),
    Column("value", Json, nullable=False),
)
