"""Cards, and the facts that they are computed from: evidence, outcomes, revisions and marks."""

from sqlalchemy import Boolean, Column, Index, Integer, Table

from hardwon.db.columns import Json, Moment, Str
from hardwon.db.memo import MEMOISED
from hardwon.db.tables.core import metadata, tenant_column


def _lesson_key() -> list[Column[str]]:
    """What a card's id is derived from. A fact carries it, since it may reach a node before its card does."""
    return [Column(name, Str, nullable=False) for name in ("scope", "family", "signature")]


# A cache: every column can be computed again from the four tables below.
cards = Table(
    "cards",
    metadata,
    tenant_column(),
    Column("id", Str, primary_key=True),
    *_lesson_key(),
    Column("kind", Str, nullable=False),
    Column("outcome", Str, nullable=False),
    Column("text", Str, nullable=False),
    Column("tally", Str, nullable=False),
    Column("stance", Str, nullable=False),
    Column("facts", Json, nullable=False),
    Column("error_shape", Str, nullable=False),
    Column("retires", Str, nullable=False),
    Column("watches", Str, nullable=False, server_default=""),
    Column("version", Integer, nullable=False),
    Column("revision", Str, nullable=False),
    Column("author", Str, nullable=False),
    Column("learner_version", Integer, nullable=False),
    Column("support", Integer, nullable=False),
    Column("successes", Integer, nullable=False),
    Column("failures", Integer, nullable=False),
    Column("status", Str, nullable=False),
    Column("reason", Str, nullable=False),
    Column("pinned", Boolean, nullable=False),
    Column("approved", Boolean, nullable=False),
    Column("embedder", Str, nullable=False),  # of the current text; "" until it has a vector
    Column("created_at", Moment, nullable=False),
    Column("updated_at", Moment, nullable=False),
    Column("confirmed_at", Moment, nullable=False),
    Index("cards_by_support", "tenant", "scope", "status", "pinned", "support"),
    Index("cards_by_family", "tenant", "scope", "family", "error_shape"),
    Index("cards_by_retired_call", "tenant", "retires", "scope"),
    Index("cards_by_watched_call", "tenant", "watches", "scope"),
    Index("cards_by_embedder", "tenant", "embedder"),
    info={MEMOISED: True},
)

evidence = Table(
    "evidence",
    metadata,
    tenant_column(),
    Column("card", Str, primary_key=True),
    Column("node", Str, primary_key=True),
    Column("run", Str, primary_key=True),
    *_lesson_key(),
    Column("steps", Json, nullable=False),
    Column("detail", Json, nullable=False),
    Column("task", Str, nullable=False),  # a digest
    Column("subject", Str, nullable=False),  # a digest, or ""
    Column("lent_by", Str, nullable=False),  # "" for first-hand evidence: see `Lesson.lent_by`
    Column("started_at", Moment, nullable=False),
    Column("recorded_at", Moment, nullable=False),
    Index("evidence_by_arrival", "tenant", "card", "recorded_at"),
    Index("evidence_by_time", "tenant", "card", "started_at"),
    Index("evidence_by_lender", "tenant", "card", "lent_by", "started_at"),
    Index("evidence_by_run", "tenant", "run", "card"),
    Index("evidence_by_scope", "tenant", "scope", "family", "started_at"),
)

outcomes = Table(
    "outcomes",
    metadata,
    tenant_column(),
    Column("card", Str, primary_key=True),
    Column("recall", Str, primary_key=True),
    Column("node", Str, nullable=False),
    Column("run", Str, nullable=False),  # "" for feedback that came without a trace
    Column("subject", Str, nullable=False),
    Column("stance", Str, nullable=False),
    Column("success", Boolean, nullable=False),
    Column("usual_percent", Integer, nullable=False),  # the scope's success rate at the time
    Column("at", Moment, nullable=False),
    Index("outcomes_by_time", "tenant", "card", "stance", "at"),
    Index("outcomes_by_recall", "tenant", "recall"),
    Index("outcomes_by_run", "tenant", "run"),
)

revisions = Table(
    "revisions",
    metadata,
    tenant_column(),
    Column("card", Str, primary_key=True),
    Column("id", Str, primary_key=True),
    *_lesson_key(),
    Column("parent", Str, nullable=False),
    Column("version", Integer, nullable=False),
    Column("author", Str, nullable=False),
    Column("node", Str, nullable=False),
    Column("kind", Str, nullable=False),
    Column("outcome", Str, nullable=False),
    Column("text", Str, nullable=False),
    Column("stance", Str, nullable=False),
    Column("at", Moment, nullable=False),
    Index("revisions_by_author", "tenant", "card", "author", "version"),
)

# One row for each thing said of a card (the names are in `fleet.facts.Mark`); the later `at` wins.
marks = Table(
    "marks",
    metadata,
    tenant_column(),
    Column("card", Str, primary_key=True),
    Column("name", Str, primary_key=True),
    Column("value", Str, nullable=False),
    Column("at", Moment, nullable=False),
    Index("marks_by_name", "tenant", "name"),
)
