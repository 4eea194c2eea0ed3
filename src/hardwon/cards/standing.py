"""Whether a card is served, flagged or archived: a function of its marks and outcomes."""

from datetime import datetime
from typing import Any

from hardwon.cards import evidence, lineage, repository
from hardwon.cards.lineage import Lineage
from hardwon.cards.model import CardRow
from hardwon.cards.scoring import MIN_OUTCOMES, RECENT, review_reason
from hardwon.context import Context
from hardwon.db.session import Transaction
from hardwon.ids import digest

EXPIRED = "expired"
UNDONE = "undone:"
"""Starts the name of a mark by which an approval or a restoring before it no longer vouches for the card."""


def approval_of(text: str) -> str:
    """An approval is of one wording: what the learner says next waits for a person again."""
    return digest(text)


def mark(context: Context, tx: Transaction, row: CardRow, name: str, value: str) -> CardRow:
    """Archives, pins or approves a card; an empty value takes that back."""
    inherited = lineage.of(tx, row["id"]).marks.get(name)
    repository.mark(tx, row["id"], name, value, after=inherited["at"] if inherited else None)
    marked = dict(row)
    save(context, tx, marked)
    return marked


def save(context: Context, tx: Transaction, row: dict[str, Any], family: Lineage | None = None) -> None:
    """Completes the row's standing, and stores it."""
    family = family or lineage.of(tx, row["id"])
    marks = family.marks
    archived, approved = marks.get("archived"), marks.get("approved")
    row["pinned"] = bool(marks.get("pinned", {}).get("value"))
    row["approved"] = row["author"] == "person" or bool(
        approved and approved["value"] in family.wordings(approval_of(row["text"]))
    )
    vouching = filter(None, (approved, None if archived and archived["value"] else archived))
    vouched = [mark["at"] for mark in vouching if mark["at"] >= marks.get(UNDONE + mark["name"], mark)["at"]]
    row["confirmed_at"] = max([row["confirmed_at"], *vouched])
    if archived and _stays_archived(archived, row):
        row["status"], row["reason"] = "archived", archived["value"]
    elif (held := row["facts"].get("held")) and not row["approved"]:
        row["status"], row["reason"] = "pending", held
    else:
        row["reason"] = _doubt(context, tx, row, family, max(vouched, default=None))
        row["status"] = "flagged" if row["reason"] else "active"
    repository.save(tx, row)


def is_in_force(row: CardRow) -> bool:
    return bool(row["status"] == "active")


def _stays_archived(archived: CardRow, row: CardRow) -> bool:
    """A card that only went stale returns when a run shows it again. Any other stays archived until restored."""
    revived = archived["value"].startswith(EXPIRED) and row["confirmed_at"] > archived["at"]
    return bool(archived["value"]) and not revived


def _doubt(context: Context, tx: Transaction, row: CardRow, family: Lineage, vouched_at: datetime | None) -> str:
    if row["failures"] < MIN_OUTCOMES - 1:
        return ""
    recent = evidence.recent_outcomes(tx, family.stances(row["stance"]))
    if vouched_at and sum(outcome["at"] > vouched_at for outcome in recent) < RECENT // 2:
        return ""  # a person has looked at it, and little has happened since
    usual = sum(outcome["usual_percent"] for outcome in recent) / len(recent) / 100
    results = [outcome["success"] for outcome in recent]
    return review_reason(row["successes"], row["failures"], results, usual, context.settings.review_below_confidence)
