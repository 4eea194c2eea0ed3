"""The nodes that a store knows of."""

from dataclasses import dataclass
from datetime import datetime

from sqlalchemy import func, select

from hardwon.context import Context
from hardwon.db.session import TENANT
from hardwon.db.tables.cards import evidence
from hardwon.db.tables.fleet import peers

_RUNS = (
    select(evidence.c.node, func.count(evidence.c.run.distinct()))
    .where(evidence.c.tenant == TENANT)
    .group_by(evidence.c.node)
)
_PUSHES = select(peers.c.node, peers.c.pushed_at).where(peers.c.tenant == TENANT)


@dataclass(frozen=True)
class Node:
    id: str
    is_this_store: bool
    runs: int
    """Those that are evidence for some lesson."""
    pushed_at: datetime | None
    """When it last pushed to this store."""


def known_nodes(context: Context) -> list[Node]:
    with context.read() as session:
        runs, pushes = ({row[0]: row[1] for row in session.run(statement)} for statement in (_RUNS, _PUSHES))
    own = context.db.node
    return [Node(id, id == own, runs.get(id, 0), pushes.get(id)) for id in sorted({own, *runs, *pushes})]
