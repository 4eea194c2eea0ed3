"""Runs: their traces, which double as the learning queue, their recalls, and how they ended."""

from sqlalchemy import BigInteger, Boolean, Column, Index, Integer, Table, text

from hardwon.db.columns import Json, Moment, Str
from hardwon.db.tables.core import metadata, tenant_column

_HAS_RUN = text("run IS NOT NULL")
_COUNTED, _UNCOUNTED = text("counted IS NOT NULL"), text("counted IS NULL")

traces = Table(
    "traces",
    metadata,
    tenant_column(),
    Column("id", Str, primary_key=True),
    Column("digest", Str, nullable=False),  # of the body
    Column("title", Str, nullable=False),
    Column("scopes", Json, nullable=False),
    Column("subject", Str, nullable=False),  # a digest, or ""
    Column("steps", Integer, nullable=False),
    Column("errors", Integer, nullable=False),
    Column("repeat_errors", Integer, nullable=False),  # errors that an earlier run had met
    Column("outcome", Str),  # as given, else the critic's
    Column("review", Json),
    Column("status", Str, nullable=False),  # pending, learned or parked
    Column("attempts", Integer, nullable=False),
    Column("available_at", Moment, nullable=False),  # when a worker may next claim it
    Column("leased_by", Str, nullable=False),
    Column("last_error", Str, nullable=False),
    Column("started_at", Moment, nullable=False),
    Column("submitted_at", Moment, nullable=False),
    Column("body", Json, nullable=False),  # redacted; SQLite reads the columns above without it
    Column("work_failures", Integer, nullable=False, server_default="0"),  # among `errors`, such as failing tests
    Column("error_lines", Str, nullable=False, server_default=""),  # as they were printed, one to a line
    Column("met", Json),  # see `learning.repeats.Met`
    Column("counted", Json),  # what it has added to `totals`
    Index("traces_by_status", "tenant", "status", "submitted_at"),
    Index("traces_by_start", "tenant", "started_at"),
    Index("traces_for_totals", "tenant", "status", "started_at", "errors", "repeat_errors", "outcome", "work_failures"),
    Index("traces_uncounted", "tenant", "status", "started_at", info={"where": _UNCOUNTED}),
)

recalls = Table(
    "recalls",
    metadata,
    tenant_column(),
    Column("id", Str, primary_key=True),
    Column("kind", Str, nullable=False),  # task, error, or check for an objection to a call
    Column("arm", Str, nullable=False),  # shown, holdout or shadow
    Column("randomised", Boolean, nullable=False),  # whether chance chose the arm
    Column("scopes", Json, nullable=False),
    Column("cards", Json, nullable=False),  # [id, version, stance] of each, shown or withheld
    Column("at", Moment, nullable=False),
    Column("run", Str),
    Column("success", Boolean),
    Column("inferred", Boolean),  # the critic's guess, which a given outcome replaces
    Column("steps", Integer),
    Column("errors", Integer),
    Column("counted", Json),  # what it has added to `totals`
    # Partial, so that recording a recall does not pay for it.
    Index("recalls_by_run", "tenant", "run", info={"where": _HAS_RUN}),
    Index("recalls_counted", "tenant", "kind", "at", info={"where": _COUNTED}),
    Index("recalls_uncounted", "tenant", "kind", "at", info={"where": _UNCOUNTED}),
)

# A cache of sums over the two tables above: see `db.totals`.
totals = Table(
    "totals",
    metadata,
    tenant_column(),
    Column("ledger", Str, primary_key=True),  # the table
    Column("scope", Str, primary_key=True),  # "" for all
    Column("width", BigInteger, primary_key=True),  # of a span of time, in microseconds
    Column("start", BigInteger, primary_key=True),
    Column("sums", Json, nullable=False),
    Column("is_split", Boolean, nullable=False),  # on the row for all scopes: whether shorter spans are kept too
)

# The usual success rate of a scope, which a card's own is held against.
results = Table(
    "results",
    metadata,
    tenant_column(),
    Column("run", Str, primary_key=True),  # a run's id, or a recall's for feedback without a trace
    Column("scope", Str, primary_key=True),
    Column("success", Boolean, nullable=False),
    Column("at", Moment, nullable=False),
    Index("results_by_scope", "tenant", "scope", "at"),
)

# What a conversation through an adapter carries from one turn to the next. It stays on its node.
dialogues = Table(
    "dialogues",
    metadata,
    tenant_column(),
    Column("key", Str, primary_key=True),  # a digest of something that the next turn will know of this one
    Column("run", Str, nullable=False),
    Column("open_at_step", Integer),  # the run's length, if the next turn is to carry it on
    Column("expires_at", Moment, nullable=False),
    Column("objected", Json, nullable=False),  # digests of the calls that were stopped once
    Column("shown", Json, nullable=False),  # the prompt, word for word, with its cards and arm
)
