"""How a store is doing, at a glance."""

from dataclasses import dataclass
from datetime import datetime

from hardwon.cards import repository as cards
from hardwon.context import Context
from hardwon.db import schema
from hardwon.db.totals import RUNS
from hardwon.errors import EmbedderUnavailable
from hardwon.learning.llm.status import ModelStatus, model_status
from hardwon.learning.relearning import is_due
from hardwon.traces import repository as traces
from hardwon.upkeep.schedule import last_sweep


@dataclass(frozen=True)
class StoreStatus:
    """What a store holds, and what work is waiting."""

    location: str
    tenant: str
    node: str
    format: str
    mode: str
    cards: dict[str, int]
    """By status. In `approve` mode, `pending` also counts the unapproved among the others."""
    scopes: int
    traces: dict[str, int]
    oldest_pending_seconds: float | None
    embedder: str | None
    cards_to_reindex: int
    last_sweep: datetime | None
    model: ModelStatus | None = None
    """None unless a model is set, or has been used."""
    relearn_due: bool = False
    """Whether an earlier release's learner read the stored runs. `relearn` replaces what it made."""


def status(context: Context) -> StoreStatus:
    embedder = _embedder(context)
    with context.snapshot() as session:
        by_status = dict.fromkeys(("active", "flagged", "archived"), 0) | cards.count_by(session, "status")
        if context.settings.mode == "approve":
            by_status["pending"] = cards.count_by(session, "approved", served=True).get(False, 0)
        scopes, by_embedder = len(cards.count_by(session, "scope", served=True)), cards.count_by(session, "embedder")
        learned, runs, relearn_due = RUNS.size(session), traces.waiting(session), is_due(session)
    return StoreStatus(
        location=context.db.name,
        tenant=context.tenant,
        node=context.db.node,
        format=schema.LATEST,
        mode=context.settings.mode,
        cards=by_status,
        scopes=scopes,
        traces={"learned": learned, "pending": 0, "parked": 0} | {name: count for name, (count, _) in runs.items()},
        oldest_pending_seconds=(context.now() - runs["pending"][1]).total_seconds() if "pending" in runs else None,
        embedder=embedder,
        cards_to_reindex=sum(count for name, count in by_embedder.items() if name != embedder),
        last_sweep=last_sweep(context),
        model=model_status(context),
        relearn_due=relearn_due,
    )


def _embedder(context: Context) -> str | None:
    try:
        return context.search.embedder_name
    except EmbedderUnavailable:
        return None
