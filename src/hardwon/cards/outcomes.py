"""Scores the cards of a recall by how its run ended."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache

from hardwon.cards import evidence, lineage, recalls, standing
from hardwon.cards.model import CardRow
from hardwon.cards.scoring import usual_rate
from hardwon.context import Context
from hardwon.db.session import Transaction
from hardwon.errors import NotFound
from hardwon.scopes import GENERAL

Judge = Callable[[CardRow, str], bool | None]
"""A card's credit for the stance that was shown: a success, a failure, or None where the run says nothing of it."""


@dataclass(frozen=True)
class Ending:
    """How a run with a trace ended."""

    run: str
    subject: str
    success: bool | None
    inferred: bool
    steps: int
    errors: int


def settle_by_feedback(context: Context, tx: Transaction, recall_id: str, success: bool) -> list[CardRow] | None:
    """The cards that were scored, or None if the recall already had its outcome."""
    recall = recalls.get(tx, recall_id)
    if recall is None:
        raise NotFound(f"There is no recall {recall_id!r}. It may be another tenant's, or past its retention.")
    if not _is_open(recall):
        return None
    recalls.settle(tx, recall_id, success=success, inferred=False)
    scored = _score(
        context,
        tx,
        recall,
        lambda card, stance: None if card["kind"] == "instruction" else success,
        recall["run"] or "",
        "",
        set(),
    )
    if recall["kind"] == "task":
        scopes = [*recall["scopes"], *(row["scope"] for row in scored)]
        recalls.put_result(tx, recall["run"] or recall_id, scopes or [GENERAL], success)
    return scored


def settle_by_trace(context: Context, tx: Transaction, recall_ids: Sequence[str], ending: Ending, judge: Judge) -> None:
    """A card that one run was shown twice, in its prompt and after an error, is scored once."""
    scored: set[str] = set()
    for recall in filter(None, (recalls.get(tx, id) for id in dict.fromkeys(recall_ids))):
        if recall["run"] not in (None, ending.run):
            continue
        facts = {"run": ending.run, "steps": ending.steps, "errors": ending.errors}
        if _is_open(recall):
            recalls.settle(tx, recall["id"], **facts, success=ending.success, inferred=ending.inferred)
            _score(context, tx, recall, judge, ending.run, ending.subject, scored)
        else:
            recalls.settle(tx, recall["id"], **facts, success=recall["success"])
            scored.update(card for card, _, _ in recall["cards"])
        recalls.drop_result(tx, recall["id"])  # the run's own result stands for it


def _is_open(recall: CardRow) -> bool:
    """An outcome counts once, but the critic's guess gives way to a later word."""
    return recall["success"] is None or bool(recall["inferred"])


def _score(
    context: Context, tx: Transaction, recall: CardRow, judge: Judge, run: str, subject: str, done: set[str]
) -> list[CardRow]:
    @cache
    def usual_percent(scope: str) -> int:
        return round(100 * usual_rate(*recalls.recent_results(tx, scope)))

    scored: list[CardRow] = []
    for card, _, stance in recall["cards"] if recall["arm"] == "shown" else ():
        row = None if card in done else lineage.current(tx, card)
        if (
            row
            and (card, stance) != (row["id"], row["stance"])
            and (card, stance) in lineage.of(tx, row["id"]).stances(row["stance"])
        ):
            card, stance = row["id"], row["stance"]  # it was relearned while the run went on
        success = None if row is None else judge(row, stance)
        if row is None or success is None:
            continue
        done.add(card)
        earlier = evidence.outcome(tx, card, recall["id"])
        if earlier and earlier["success"] == success:
            continue
        scope = recall["scopes"][0] if recall["scopes"] and row["scope"] == GENERAL else row["scope"]
        outcome = {"card": card, "recall": recall["id"], "node": context.db.node, "run": run, "subject": subject}
        outcome |= {"stance": stance, "success": success, "usual_percent": usual_percent(scope), "at": tx.now}
        evidence.put_outcome(tx, outcome)
        if (card, stance) == (row["id"], row["stance"]):
            scored.append(_recount(context, tx, row, success, corrects=earlier is not None))
    return scored


def _recount(context: Context, tx: Transaction, old: CardRow, success: bool, *, corrects: bool) -> CardRow:
    row = dict(old)
    row["successes" if success else "failures"] += 1
    row["failures" if success else "successes"] -= corrects
    if success:
        row["confirmed_at"] = max(row["confirmed_at"], tx.now)
    standing.save(context, tx, row)
    return row
