"""What only the server keeps: tokens, the answers to retried requests, and spans that are not yet a run."""

from sqlalchemy import Column, Index, Integer, LargeBinary, Table

from hardwon.db.columns import Json, Moment, Str
from hardwon.db.tables.core import metadata, tenant_column

tokens = Table(
    "tokens",
    metadata,
    tenant_column(),
    Column("id", Str, primary_key=True),
    Column("digest", Str, nullable=False),  # of the secret, which is never stored
    Column("role", Str, nullable=False),
    Column("name", Str, nullable=False),
    Column("created_at", Moment, nullable=False),
    Column("revoked_at", Moment),
    Index("tokens_by_digest", "digest"),  # the one look-up that has no tenant yet
)

idempotency_keys = Table(
    "idempotency_keys",
    metadata,
    tenant_column(),
    Column("id", Str, primary_key=True),  # a digest of the token and the key
    Column("request", Str, nullable=False),  # a keyed digest
    Column("holder", Str, nullable=False),
    Column("expires_at", Moment, nullable=False),  # of the holder's lease, and then of the answer
    Column("status", Integer),  # none while the request runs
    Column("answer", LargeBinary),  # encrypted: only the same token with the same key can read it
    Index("idempotency_keys_by_expiry", "tenant", "expires_at"),
)

span_traces = Table(
    "span_traces",
    metadata,
    tenant_column(),
    Column("id", Str, primary_key=True),  # the trace's, and so its run's
    Column("subject", Str, nullable=False),  # a digest, or ""
    Column("status", Str, nullable=False),  # waiting, assembled, ignored or parked
    Column("spans", Integer, nullable=False),
    Column("attempts", Integer, nullable=False),
    Column("due_at", Moment, nullable=False),
    Column("leased_by", Str, nullable=False),
    Column("leased_until", Moment, nullable=False),
    Column("last_error", Str, nullable=False),
    Column("root_seen_at", Moment),
    Column("assembled_at", Moment),
    Column("first_seen_at", Moment, nullable=False),
    Column("last_seen_at", Moment, nullable=False),
    Index("span_traces_by_status", "tenant", "status", "due_at"),
)

spans = Table(
    "spans",
    metadata,
    tenant_column(),
    Column("trace_id", Str, primary_key=True),
    Column("span_id", Str, primary_key=True),
    Column("body", Json, nullable=False),  # redacted
)
