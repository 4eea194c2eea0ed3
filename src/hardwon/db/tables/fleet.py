"""What sync keeps: how far each side has read the other's log, which cards may travel, and what was taken back."""

from sqlalchemy import BigInteger, Column, Index, Integer, Table

from hardwon.db.columns import Json, Moment, Str
from hardwon.db.tables.core import metadata, tenant_column

# Tombstones. They hold no id of a run, a task or a subject.
retractions = Table(
    "retractions",
    metadata,
    tenant_column(),
    Column("id", Str, primary_key=True),
    Column("node", Str, primary_key=True),  # whose facts it takes back; "" for every node's
    Column("action", Str, nullable=False),  # erase or retract
    Column("kind", Str, nullable=False),  # run, task, subject or all
    Column("target", Str, nullable=False),  # a hash; "" for all
    Column("at", Moment, nullable=False),
    Column("seq", BigInteger, nullable=False),  # of its event; 0 for one that never leaves this store
    Column("reach", Str, nullable=False),  # unsent, fleet, or local when central did not take all of it
    Index("retractions_by_target", "tenant", "target"),
    Index("retractions_by_reach", "tenant", "reach"),
    Index("retractions_by_seq", "tenant", "seq"),
)

# At central: one row for each sidecar. The cursor commits with the facts that it covers.
peers = Table(
    "peers",
    metadata,
    tenant_column(),
    Column("node", Str, primary_key=True),
    Column("key_digest", Str, nullable=False),
    Column("cursor", Str, nullable=False),
    Column("pushed_at", Moment),
    Column("version", Str),  # at its last sync; none for the first release
)

# At a sidecar: one row for each tenant that syncs.
uplinks = Table(
    "uplinks",
    metadata,
    tenant_column(),
    Column("key", Str, nullable=False),  # proves to central that a request is this node's
    Column("cursor", Str, nullable=False),
    Column("generation", Integer, nullable=False),  # rises when central has lost what it had
    Column("joined", BigInteger),  # the length of central's log at the first contact
    Column("received", Json, nullable=False),  # [first, last] of the events that only echo central
    Column("version", Str),  # this store's, when it began to read central's log
    Column("central_version", Str),  # central's, when it began to read this store's
    Column("role", Str),  # what central then took from this store's token
)

# At central, when cards need the support of several nodes.
gates = Table(
    "gates",
    metadata,
    tenant_column(),
    Column("card", Str, primary_key=True),
    Column("waits_for", Integer, nullable=False),  # the number of nodes; 0 once the card is distributed
    Index("gates_by_need", "tenant", "waits_for"),
)
