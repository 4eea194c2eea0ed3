"""The nodes that a store knows of."""

from dataclasses import dataclass
from datetime import datetime

from sqlalchemy import func, select

from hardwon.context import Context
from hardwon.db.session import TENANT
from hardwon.db.tables.cards import evidence
from hardwon.db.tables.fleet import peers
from hardwon.fleet import version

_RUNS = (
    select(evidence.c.node, func.count(evidence.c.run.distinct()))
    .where(evidence.c.tenant == TENANT)
    .group_by(evidence.c.node)
)
_PUSHES = select(peers.c.node, peers.c.pushed_at, peers.c.version).where(peers.c.tenant == TENANT)


@dataclass(frozen=True)
class Node:
    id: str
    is_this_store: bool
    runs: int
    """Those that are evidence for some lesson."""
    pushed_at: datetime | None
    """When it last pushed to this store."""
    version: str | None = None
    """Of its sync, if it syncs with this store and is newer than the first release."""


def known_nodes(context: Context) -> list[Node]:
    with context.read() as session:
        runs = {row[0]: row[1] for row in session.run(_RUNS)}
        pushes = {row[0]: (row[1], row[2] or None) for row in session.run(_PUSHES)}
    own = context.db.node
    pushes[own] = (None, version.current())
    return [Node(id, id == own, runs.get(id, 0), *pushes.get(id, (None, None))) for id in sorted({*runs, *pushes})]
