"""Archives cards that do harm, mislead or have gone stale, and drops what is past its retention."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime, timedelta

from hardwon.cards import indexing, recalls, repository, standing
from hardwon.cards.model import Card, CardRow, as_card
from hardwon.cards.scoring import MISLEADING_CONFIDENCE, confidence
from hardwon.context import Context
from hardwon.db import meta
from hardwon.db.session import Transaction
from hardwon.decisions.service import Decisions
from hardwon.holdout import wording
from hardwon.holdout.report import CardEffect, compare
from hardwon.learning import totals
from hardwon.traces import dialogues
from hardwon.traces import repository as traces
from hardwon.upkeep.schedule import LAST_SWEEP


@dataclass(frozen=True)
class SweepReport:
    """The cards that a sweep archived, and how many old runs and recalls it dropped."""

    archived: list[Card]
    """Each with its `reason`."""
    traces_dropped: int
    recalls_dropped: int


def sweep(context: Context) -> SweepReport:
    settings = context.settings
    _, effects = compare(context)  # reads every recall, so not under the tenant's lock
    with context.write() as tx:
        archived = list(_withdraw_harmful(context, tx, effects))
        stale_before = _days_ago(tx, settings.card_ttl_days)
        due = [(row, _reason(row, stale_before)) for row in repository.due_for_archive(tx, stale_before)]
        archived += [standing.mark(context, tx, row, "archived", reason) for row, reason in due if reason]
        old_traces, old_recalls = (
            _days_ago(tx, settings.trace_retention_days),
            _days_ago(tx, settings.recall_retention_days),
        )
        traces_dropped = traces.delete_learned_before(tx, old_traces) if old_traces else 0
        recalls_dropped = recalls.delete_before(tx, old_recalls) if old_recalls else 0
        dialogues.delete_expired(tx)
        meta.put(tx, LAST_SWEEP, tx.now.isoformat())
        tx.record("SWEPT", "", archived=len(archived), traces=traces_dropped, recalls=recalls_dropped)
    totals.count_all(context)
    Decisions(context).sweep()
    indexing.embed_new(context)
    return SweepReport([as_card(row, needs_approval=False) for row in archived], traces_dropped, recalls_dropped)


def _withdraw_harmful(context: Context, tx: Transaction, effects: list[CardEffect]) -> Iterator[CardRow]:
    for effect in effects:
        judged = effect.card
        row = repository.get(tx, judged.id) if effect.harmful and judged.status != "archived" else None
        # A person may have reworded, pinned or archived it since it was judged.
        if row and row["version"] == judged.version and not row["pinned"] and row["status"] != "archived":
            yield standing.mark(context, tx, row, "archived", _harm(effect))


def _harm(effect: CardEffect) -> str:
    reason = f"harmful: {wording.figures(effect.comparison.success)}"
    if effect.travels_with:
        return f"{reason}. The data cannot tell it from {', '.join(effect.travels_with)}, chosen for the same tasks"
    return reason


def _days_ago(tx: Transaction, days: float | None) -> datetime | None:
    return None if days is None else tx.now - timedelta(days=days)


def _reason(row: CardRow, stale_before: datetime | None) -> str:
    if row["status"] == "flagged" and confidence(row["successes"], row["failures"]) <= MISLEADING_CONFIDENCE:
        return f"misleading: {row['reason']}"
    if stale_before and row["confirmed_at"] < stale_before:
        return f"{standing.EXPIRED}: neither updated nor confirmed since {row['confirmed_at']:%Y-%m-%d}"
    return ""
